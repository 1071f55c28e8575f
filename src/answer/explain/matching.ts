import { plural } from '../../core/inflect.ts';
import { entityOf } from '../../sql/keys.ts';
import { type Condition, outerFieldsOf, pathTo, requiredOf, rowsOf } from '../../sql/query/grain.ts';
import { isOptional } from '../../sql/query/scope.ts';
import type { Source } from '../../sql/query/tree.ts';
import { rowsLabel } from '../labels.ts';
import { seriesOf } from './series.ts';
import {
  absenceTestOf,
  isKeptUnmatched,
  type Link,
  leavesOf,
  linkOf,
  linksOf,
  mayBeMissing,
  nameOf,
  needsMatch,
  pairedBy,
  thingsIn,
  thingsOf,
  touches,
  valuesOf,
} from './things.ts';
import { listed, Unexplainable, unique, type Voice, valueWords, which } from './voice.ts';
import { groupLabels } from './words/ranking.ts';

// How a scope's tables are matched, and who is left out or kept for lack of a match.

/** What has been found so far about the joins of one scope. */
interface Matching {
  voice: Voice;
  /** "counts" or "includes". */
  verb: string;
  links: Link[];
  /** The conditions that no sentence has said yet. */
  unsaid: Set<Condition>;
  sentences: string[];
  /** The rows that inner joins drop and that outer joins keep, as in "customers with no order". */
  lost: string[];
  kept: string[];
}

/** The sentences for a scope's joins, and those of its conditions that are left to be said as filters. */
export function matchingSentences(conditions: Condition[], voice: Voice, verb: string) {
  const things = thingsIn(voice.scope);
  const links = linksOf(voice.scope, voice.story.schema).filter(
    ({ from, to }) => things.includes(from.leaf) && things.includes(to.leaf),
  );
  const unsaid = new Set(conditions.filter((condition) => !links.some((link) => link.condition === condition)));
  const matching: Matching = { voice, verb, links, unsaid, sentences: [], lost: [], kept: [] };
  const { sentences, lost, kept } = matching;
  for (const leaf of things) addLeaf(leaf, matching);
  for (const [source, own] of Map.groupBy([...unsaid], (condition) => condition.matching)) {
    if (source?.join !== 'semi' && source?.join !== 'anti') continue;
    sentences.push(semiJoinSentence(source, own, voice, verb));
    for (const condition of own) unsaid.delete(condition);
  }
  const matches = matchWords(links, voice);
  if (matches.length > 0) sentences.push(`matches ${listed(matches)}`);
  if (lost.length > 0) sentences.push(`leaves out ${listed(unique(lost))}`);
  if (kept.length > 0) sentences.push(`also includes ${listed(unique(kept))}`);
  return { sentences, unsaid: [...unsaid].map(({ expression }) => expression) };
}

function addLeaf(leaf: Source, matching: Matching): void {
  const { voice, links, unsaid, sentences } = matching;
  const things = thingsIn(voice.scope);
  if (leaf.modifier) sentences.push(`takes only a sample of ${thingsOf(leaf, voice)}`);
  if (leaf.call)
    sentences.push(`goes through ${valueWords(leaf.call, voice).replace(/^(?!each |every )/, 'each item of ')}`);
  if (leaf.join === 'asof') sentences.push(`takes only the nearest ${nameOf(leaf, voice.story)} in time`);

  const otherEnd = ({ from, to }: Link) => (from.leaf === leaf ? to.leaf : from.leaf);
  const touching = links.filter((link) => touches(link, leaf));
  const earlier = touching.filter((link) => things.indexOf(otherEnd(link)) < things.indexOf(leaf));
  // Two tables within one optional subquery are still joined to each other as that subquery says.
  const isOuter = (link: Link) =>
    pathTo(leaf, voice.scope).some((one) => isOptional(one) && !pathTo(otherEnd(link), voice.scope).includes(one));
  const backward = earlier.find(isOuter) ?? earlier[0];
  const link = backward ?? touching.find(isOuter) ?? touching[0];
  const partner = link ? otherEnd(link) : things.find((other) => other !== leaf);
  if (!partner) return;
  if (isKeptUnmatched(leaf, voice.scope) && (!link || isOuter(link))) addOuterJoin(leaf, partner, matching);
  else if (backward) addInnerJoin(leaf, partner, backward, matching);
  else if (leaf.query && outerFieldsOf(leaf.query).length > 0)
    matching.lost.push(`${thingsOf(partner, voice)} with no ${matchNoun(leaf, voice)}`);
  else if (!link && leaf !== things[0] && (!leaf.call || seriesOf(leaf.call))) {
    const reads = [...unsaid].map(({ expression }) => leavesOf(expression));
    const isTied = reads.some((read) => read.length > 1 && read.includes(leaf));
    const partners = thingsOf(partner, voice).replace(/^(?!the |those )/, 'the ');
    sentences.push(`pairs each of ${partners} with every ${nameOf(leaf, voice.story)}${isTied ? ' that fits' : ''}`);
  }
}

/** What a row lacks if it has no match in a leaf. A table of pairs stands for what is on its far side. */
function matchNoun(leaf: Source, { scope, story }: Voice): string {
  if (leaf.query) {
    const { subject, title, sentences } = story.tell(leaf.query);
    // A step that sums up each customer's orders, and drops no customer, lacks just those with no order.
    const [link, another] = linksOf(scope, story.schema).filter((one) => touches(one, leaf));
    const isWhole = link?.followsKey && !another && !link.to.leaf.query && !/keeps /.test(sentences.join());
    return `${subject && isWhole && link.from.origin?.source === subject ? nameOf(subject, story) : 'match'} in ${title}`;
  }
  const things = thingsIn(scope);
  return nameOf(pairedBy(leaf, scope).find((other) => things.indexOf(other) > things.indexOf(leaf)) ?? leaf, story);
}

function addOuterJoin(leaf: Source, partner: Source, { voice, verb, unsaid, sentences, kept }: Matching): void {
  const own = [...unsaid].filter(({ matching }) => matching && decidesMatch(matching, leaf));
  const absence = absenceTestOf(leaf, voice.scope);
  for (const condition of unsaid)
    if (own.includes(condition) || condition.expression === absence) unsaid.delete(condition);
  const tests = own.map(({ expression }) => expression);
  const such = which(tests, { ...voice, subject: leaf });
  const [things, partners, noun] = [thingsOf(leaf, voice), thingsOf(partner, voice), matchNoun(leaf, voice)];
  if (absence) sentences.push(`only ${verb} ${partners} that have no ${leaf.query ? noun : things}${such}`);
  else if (such) sentences.push(`only uses ${things}${such}, but keeps ${partners} that have none`);
  else kept.push(`${partners} with no ${noun}`);
}

/** An inner join drops rows on both sides. That is said where a reader could expect to find those rows. */
function addInnerJoin(leaf: Source, partner: Source, link: Link, { voice, unsaid, lost }: Matching): void {
  const { scope, subject } = voice;
  const { followsKey, isObvious, from, to } = link;
  const shown = [...valuesOf(scope), ...scope.groups].flatMap(leavesOf);
  const { origin } = from;
  const isCertain = origin?.column.notNull || origin?.table.primaryKey.includes(origin.column.name);

  function isFiltered(match: Source, side: Source): boolean {
    const tested = [match, ...pairedBy(match, scope).filter((other) => other !== side)];
    return [...unsaid].some(({ expression }) => tested.some((one) => needsMatch(expression, one)));
  }

  function mayLose(side: Source, match: Source): boolean {
    // A filter that needs a match already says that there has to be one, unless it undoes an outer join.
    if (isFiltered(match, side)) return side === partner && mayBeMissing(match, scope) && shown.includes(side);
    if (match === subject && (match.query || !scope.isGrouped) && !shown.includes(side)) return false;
    // The rows that are looked up for an earlier step are called "those", which says as much.
    if (match.query)
      return side === partner || (match !== subject && !(side === subject && followsKey && to.leaf === side));
    if (followsKey && from.leaf === side) return !isCertain || (side === partner && mayBeMissing(side, scope));
    return side === partner && shown.includes(side);
  }

  for (const side of [partner, leaf]) {
    const match = side === leaf ? partner : leaf;
    if (!mayLose(side, match)) continue;
    const isLookUp = side.query && origin && followsKey && from.leaf === side && !match.query;
    const things = isLookUp ? rowsLabel(origin.table) : plural(nameOf(side, voice.story));
    const kind = match.query ? '' : isFiltered(match, side) ? 'such ' : isObvious ? '' : 'matching ';
    lost.push(`${things} with no ${kind}${matchNoun(match, voice)}`);
  }
}

/** Whether the ON clause of an outer join decides which rows of a leaf are used. That of a RIGHT JOIN is about those before it. */
function decidesMatch(joined: Source, leaf: Source): boolean {
  const [own] = pathTo(leaf, joined.scope);
  const { sources } = joined.scope;
  if (own === joined) return joined.join !== 'right';
  return own !== undefined && /right|full/.test(joined.join) && sources.indexOf(own) < sources.indexOf(joined);
}

function matchWords(links: Link[], voice: Voice): string[] {
  const things = thingsIn(voice.scope);
  const unusual = links.filter((link) => !link.isObvious);
  const pairs = Map.groupBy(unusual, (link) => things.map((leaf) => touches(link, leaf)).join());
  return [...pairs.values()].map((own) => {
    const [a, b] = things.filter((leaf) => own.some((link) => touches(link, leaf)));
    const by = own.map(({ from, to }) => {
      const ends = from.leaf === a ? [from, to] : [to, from];
      const [left, right] = ends.map(({ value, leaf }) => groupLabels([value], { ...voice, subject: leaf })[0]);
      const isSame = left === right || (from.origin && from.origin.column.name === to.origin?.column.name);
      const entities = unique(ends.map(({ origin }) => origin && entityOf(voice.story.schema, origin)));
      const odd = entities.length === 2 && entities.every(Boolean) ? ', though these identify different things' : '';
      const sides = ends.map(({ value }) => valueWords(value, { ...voice, subject: undefined }));
      return isSame && !odd ? `by ${left}` : `where ${sides.join(' equals ')}${odd}`;
    });
    return `${thingsOf(a, voice)} to ${thingsOf(b, voice)} ${listed(by)}`;
  });
}

function semiJoinSentence(source: Source, conditions: Condition[], voice: Voice, verb: string): string {
  const [leaf = source, another] = source.query && !source.query.isGrouped ? rowsOf(source.query).leaves : [];
  if (another) throw new Unexplainable();
  const own = conditions.flatMap((one) => (linkOf(one, voice.story.schema)?.followsKey ? [] : one.expression));
  const all = [...own, ...(source.query && leaf !== source ? requiredOf(source.query) : [])];
  const matches = `${source.join === 'anti' ? 'no' : 'some'} ${thingsOf(leaf, voice)}`;
  return `only ${verb} ${thingsOf(voice.subject, voice)} that have ${matches}${which(all, { ...voice, subject: leaf })}`;
}
