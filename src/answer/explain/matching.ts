import { entityOf } from '../../sql/keys.ts';
import { isCall, literalOf } from '../../sql/query/expression.ts';
import { type Condition, pathTo, requiredOf, rowsOf } from '../../sql/query/grain.ts';
import { isSameValue, resolved } from '../../sql/query/lineage.ts';
import { expressionsOf, isWithin } from '../../sql/query/scope.ts';
import type { Expression, Scope, Source } from '../../sql/query/tree.ts';
import { rowsLabel } from '../labels.ts';
import { leftOutBy } from './conditions.ts';
import { groupLabels, keptByRank } from './ranking.ts';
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
  pairedBy,
  thingsIn,
  thingsOf,
} from './things.ts';
import { datesWords, periodsIn, periodWords } from './times.ts';
import { listed, relative, Unexplainable, unique, type Voice, valueWords, withoutThe } from './voice.ts';

// Which rows a scope takes: its periods and filters, how its tables are matched, and who is left out for lack of a match.

/** Whether the ON clause of an outer join decides which rows of a leaf are used. That of a RIGHT JOIN is about those before it. */
function decidesMatch(joined: Source, leaf: Source): boolean {
  const [own] = pathTo(leaf, joined.scope);
  const { sources } = joined.scope;
  if (own === joined) return joined.join !== 'right';
  return own !== undefined && /right|full/.test(joined.join) && sources.indexOf(own) < sources.indexOf(joined);
}

/** Whether a condition applies only after a rank, a running total or the like has been worked out. */
function followsWindow(condition: Expression, scope: Scope): boolean {
  if (condition.kind === 'comparison' && isCall(resolved(condition.left), 'row_number', 'rank', 'dense_rank'))
    return true;
  const between = thingsIn(scope).flatMap((leaf) => pathTo(leaf, scope).map((source) => source.scope));
  const hasWindow = (inner: Scope) => expressionsOf(inner).some((part) => part.kind === 'call' && part.window);
  return unique(between).some(
    (inner) => inner !== condition.scope && isWithin(inner, condition.scope) && hasWindow(inner),
  );
}

/** The sentences for conditions that rows must meet. `verb` is "counts" or "includes". */
function filterSentences(conditions: Expression[], voice: Voice, verb: string): string[] {
  const things = thingsOf(voice.subject, voice);
  const periods = periodsIn(conditions, voice);
  const sentences = periods.map((period) => {
    const dates = datesWords(period.subject, voice);
    const bounds = periodWords(period, voice);
    return dates
      ? `covers ${dates} ${bounds}`
      : `covers ${things} whose ${withoutThe(valueWords(period.subject, voice))} is ${bounds}`;
  });
  const plain: Expression[] = [];
  const others: string[] = [];
  const eithers: string[] = [];
  for (const condition of conditions.filter(
    (one) => !periods.some((period) => period.conditions.some((own) => own === one)),
  )) {
    const leftOut = leftOutBy(condition, voice);
    const choices = condition.kind === 'or' ? condition.operands : [];
    if (leftOut) others.push(`leaves out ${things} ${leftOut}`);
    else if (choices.some(({ kind }) => kind === 'and'))
      eithers.push(choices.map((choice) => relative([choice], voice)).join(', and also all those '));
    else plain.push(condition);
  }
  const together = plain.length > 0 ? relative(plain, voice) : '';
  const isLong =
    plain.length > 1 &&
    (together.length > 130 || together.includes('(whose') || plain.some(({ kind }) => kind === 'exists'));
  const clauses = isLong ? plain.map((condition) => relative([condition], voice)) : together ? [together] : [];
  return [
    ...sentences,
    ...[...clauses, ...eithers].map((clause, at) =>
      at === 0 ? `only ${verb} ${things} ${clause}` : `of these, only ${verb} those ${clause}`,
    ),
    ...others,
  ];
}

/** A link goes without saying if it follows a key, or if it brings back what an earlier step found for the same thing. */
function isObvious({ from, to, followsKey }: Link, { story: { schema } }: Voice): boolean {
  const entity = from.origin && entityOf(schema, from.origin);
  return (
    followsKey ||
    Boolean(
      [from, to].some(
        ({ leaf }) =>
          leaf.query ||
          (leaf.table?.primaryKey.length === 2 &&
            from.origin?.table !== to.origin?.table &&
            leaf.table.foreignKeys.length === 2),
      ) &&
        entity &&
        to.origin &&
        entity === entityOf(schema, to.origin),
    )
  );
}

function matchWords(links: Link[], voice: Voice): string[] {
  const pairs = Map.groupBy(links, ({ from, to }) =>
    [from, to]
      .map(({ leaf }) => thingsIn(voice.scope).indexOf(leaf))
      .sort()
      .join(),
  );
  return [...pairs.values()].map((own) => {
    const [a, b] = thingsIn(voice.scope).filter((leaf) =>
      own.some(({ from, to }) => from.leaf === leaf || to.leaf === leaf),
    );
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

/** The sentences that say which rows a scope takes, before and after any figures that compare rows with each other. */
export function rowSentences(voice: Voice, verb: string): { before: string[]; after: string[] } {
  const { scope, story } = voice;
  const things = thingsIn(scope);
  const links = linksOf(scope, story.schema).filter(
    ({ from, to }) => things.includes(from.leaf) && things.includes(to.leaf),
  );
  const isTrivial = (test: Expression) =>
    literalOf(test)?.value === 'true' ||
    (test.kind === 'comparison' &&
      test.operator === '=' &&
      !test.isNegated &&
      literalOf(test.left) &&
      test.right.every((value) => isSameValue(value, test.left)));
  const open = rowsOf(scope).conditions.filter(
    (condition) => !isTrivial(condition.expression) && !links.some((link) => link.condition === condition),
  );
  const said = new Set<Expression>();
  const kept: string[] = [];
  const lost: string[] = [];
  const sentences: string[] = [];
  const shown = [...scope.outputs.map(({ expression }) => expression), ...scope.groups].flatMap(leavesOf);
  const noun = (leaf: Source) =>
    leaf.query
      ? `match in ${story.tell(leaf.query).title}`
      : nameOf(pairedBy(leaf, scope).find((other) => things.indexOf(other) > things.indexOf(leaf)) ?? leaf, story);

  things.forEach((leaf, place) => {
    if (leaf.modifier) sentences.push(`takes only a sample of ${thingsOf(leaf, voice)}`);
    if (leaf.call)
      sentences.push(`goes through ${valueWords(leaf.call, voice).replace(/^(?!each |every )/, 'each item of ')}`);
    const isEarlier = (other: Source) => things.indexOf(other) < place && things.includes(other);
    const touching = links.filter(({ from, to }) => from.leaf === leaf || to.leaf === leaf);
    const link = touching.find(({ from, to }) => isEarlier(from.leaf) || isEarlier(to.leaf)) ?? touching[0];
    const partner = link
      ? link.from.leaf === leaf
        ? link.to.leaf
        : link.from.leaf
      : things.find((other) => other !== leaf);
    if (!partner) return;
    const partners = thingsOf(partner, voice);

    if (isKeptUnmatched(leaf, scope)) {
      const own = open
        .filter(({ expression, matching }) => matching && !said.has(expression) && decidesMatch(matching, leaf))
        .map(({ expression }) => expression);
      const absence = absenceTestOf(leaf, scope);
      for (const condition of absence ? [absence, ...own] : own) said.add(condition);
      const which = own.length > 0 ? ` ${relative(own, { ...voice, subject: leaf })}` : '';
      if (absence)
        sentences.push(
          `only ${verb} ${partners} that have no ${leaf.query ? noun(leaf) : thingsOf(leaf, voice)}${which}`,
        );
      else if (which)
        sentences.push(`only uses ${thingsOf(leaf, voice)}${which}, but keeps ${partners} that have none`);
      else if (
        !isKeptUnmatched(partner, scope) ||
        leaf.join === 'full' ||
        place === 0 ||
        !link?.followsKey ||
        link.to.leaf === leaf
      )
        kept.push(`${partners} with no ${noun(leaf)}`);
      return;
    }
    const mentions = ({ expression }: Condition) => leavesOf(expression).includes(leaf);
    if (place === 0 || (leaf.call && !seriesOf(leaf.call))) return;
    if (!link) {
      const isTied = open.some((condition) => mentions(condition) && leavesOf(condition.expression).length > 1);
      sentences.push(
        `pairs each of ${partners.replace(/^(?!th(e|ose) )/, 'the ')} with every ${nameOf(leaf, story)}${isTied ? ' that fits' : ''}`,
      );
      return;
    }
    if (leaf.join === 'asof') sentences.push(`takes only the nearest ${nameOf(leaf, story)} in time`);
    // A filter on a leaf already says that there has to be one.
    const isFiltered = open.some((condition) =>
      [leaf, ...pairedBy(leaf, scope).filter((other) => other !== partner)].some((one) =>
        leavesOf(condition.expression).includes(one),
      ),
    );
    if (!isEarlier(partner) || isKeptUnmatched(partner, scope) || isFiltered) return;
    if (leaf === voice.subject && !scope.isGrouped && !shown.includes(partner)) return;
    const { origin } = link.from;
    if (link.followsKey && link.to.leaf === leaf && !leaf.query) {
      if (
        origin &&
        (mayBeMissing(partner, scope) ||
          !(origin.column.notNull || origin.table.primaryKey.includes(origin.column.name)))
      )
        lost.push(`${partner.query ? rowsLabel(origin.table) : partners} with no ${noun(leaf)}`);
    } else if (shown.includes(partner) || leaf.query)
      lost.push(`${partners} with no ${link.followsKey || leaf.query ? '' : 'matching '}${noun(leaf)}`);
  });

  const rest = open.filter(({ expression }) => !said.has(expression));
  if (rest.some(({ matching }) => matching && /semi|anti/.test(matching.join))) {
    for (const [source, own] of Map.groupBy(rest, ({ matching }) => matching)) {
      if (source && /semi|anti/.test(source.join)) sentences.push(semiJoinSentence(source, own, voice, verb));
    }
  }
  const required = rest
    .filter(({ matching }) => !matching || !/semi|anti/.test(matching.join))
    .map(({ expression }) => expression);
  const late = required.filter((condition) => followsWindow(condition, scope));
  const matches = matchWords(
    links.filter((link) => !isObvious(link, voice)),
    voice,
  );
  return {
    before: [
      ...filterSentences(
        required.filter((condition) => !late.includes(condition)),
        voice,
        verb,
      ),
      ...sentences,
      ...(matches.length > 0 ? [`matches ${listed(matches)}`] : []),
      ...(lost.length > 0 ? [`leaves out ${listed(unique(lost))}`] : []),
      ...(kept.length > 0 ? [`also includes ${listed(unique(kept))}`] : []),
    ],
    after: laterSentences(late, voice),
  };
}

/** The sentences for conditions that apply once figures have been worked out. */
export function laterSentences(conditions: Expression[], voice: Voice): string[] {
  const ranked = conditions.map((condition) => keptByRank(condition, voice));
  const rest = conditions.filter((_, at) => !ranked[at]);
  return [
    ...ranked.filter((one) => one !== undefined),
    ...(rest.length > 0 ? [`after that, keeps only those ${relative(rest, voice)}`] : []),
  ];
}

function semiJoinSentence(source: Source, conditions: Condition[], voice: Voice, verb: string): string {
  const [leaf = source, another] = source.query && !source.query.isGrouped ? rowsOf(source.query).leaves : [];
  if (another) throw new Unexplainable();
  const all = [
    ...conditions
      .filter((condition) => !linkOf(condition, voice.story.schema)?.followsKey)
      .map(({ expression }) => expression),
    ...(source.query && leaf !== source ? requiredOf(source.query) : []),
  ];
  return `only ${verb} ${thingsOf(voice.subject, voice)} that have ${source.join === 'anti' ? 'no' : 'some'} ${thingsOf(leaf, voice)}${all.length > 0 ? ` ${relative(all, { ...voice, subject: leaf })}` : ''}`;
}
