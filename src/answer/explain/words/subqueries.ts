import { plural } from '../../../core/inflect.ts';
import { entityOf } from '../../../sql/keys.ts';
import { outerFieldsOf, requiredOf, rowsOf } from '../../../sql/query/grain.ts';
import { isSameValue, mayBeNull, originOf, unwrapped } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Comparison, Expression, Scope, Source } from '../../../sql/query/tree.ts';
import { essence, isBlankTest } from '../essence.ts';
import {
  finestOf,
  identifiedBy,
  isOwnId,
  type Link,
  leavesOf,
  linksOf,
  mayBeMissing,
  nameOf,
  thingsIn,
  thingsOf,
  valuesOf,
} from '../things.ts';
import { listed, relative, type Test, type Voice, valueWords, withoutThe } from '../voice.ts';
import { subjectOfAggregate } from './aggregates.ts';
import { groupLabels, orderWords } from './ranking.ts';

// A subquery that only filters rows is said in passing, within its sentence. Any other gets a step of its own.

/** A total whose conditions take more characters than this gets a step too. */
const LONG = 70;

/** The rows of a subquery. */
interface Rows {
  voice: Voice;
  /** The leaf of the enclosing query to which they belong by a key. */
  owner?: Source;
  /** Their conditions, as they follow a noun, with a space first. */
  which: string;
}

function isSimple(scope: Scope): boolean {
  const { kind, groups, having, qualify, distinctOn, limit } = scope;
  const { leaves, conditions } = rowsOf(scope);
  const isPlain =
    leaves.every((leaf) => !leaf.modifier && !leaf.call && !mayBeMissing(leaf, scope)) &&
    conditions.every(({ matching }) => !matching);
  return kind === 'select' && isPlain && groups.length + distinctOn.length === 0 && !having && !qualify && !limit;
}

/** `implied` is a condition that goes without saying. */
function rowsIn(scope: Scope, outer: Voice, wanted?: Source, implied?: Expression): Rows {
  const links = linksOf(scope, outer.story.schema);
  const isInner = ({ scope: home }: Source) => isWithin(home, scope);
  const outward = links.filter(({ from, to }) => isInner(from.leaf) !== isInner(to.leaf));
  const ends = ({ from, to }: Link) => (isInner(from.leaf) ? ([from, to] as const) : ([to, from] as const));
  const owning = outward.find(({ followsKey }) => followsKey);
  const subject = wanted ?? (owning && ends(owning)[0].leaf) ?? thingsIn(scope)[0];
  const voice = { ...outer, scope, subject };
  const shared = outward.filter(
    (link) => link !== owning && link.from.origin && link.from.origin.column.name === link.to.origin?.column.name,
  );
  const said = links.filter((link) =>
    outward.includes(link) ? link === owning || shared.includes(link) : link.isObvious,
  );
  const rest = requiredOf(scope).filter(
    (condition) => condition !== implied && !said.some((link) => link.condition.expression === condition),
  );
  const sharedValues = shared.map((link) => ends(link)[0].value);
  const same = shared.length > 0 ? ` with the same ${listed(groupLabels(sharedValues, voice))}` : '';
  // Other tables that no condition mentions still have to have a row.
  const mentioned = rest.flatMap(leavesOf);
  const needed = thingsIn(scope).filter(
    (leaf) =>
      leaf !== subject &&
      mentioned.every((one) => one === subject || !isInner(one)) &&
      links.some(({ from, to }) => from.leaf === leaf && to.leaf === subject) &&
      !(owning && ends(owning)[0].leaf === leaf),
  );
  const having = scope.isGrouped ? [] : needed.map((leaf) => `that have ${thingsOf(leaf, voice)}`);
  const tests = listed([...(rest.length > 0 ? [relative(rest, voice)] : []), ...having]);
  const role = owning && roleIn(owning, outer);
  return {
    voice,
    owner: owning && ends(owning)[1].leaf,
    which: `${role ?? ''}${same}${tests && ` ${tests}`}`,
  };
}

/** Says which key a link follows, where it is not the one that the name of the table suggests. */
function roleIn({ from, to }: Link, { story }: Voice): string | undefined {
  const role = identifiedBy(from.value, story);
  return role && to.leaf.table && role !== nameOf(to.leaf, story) ? ` with them as ${role}` : undefined;
}

/** Tells a subquery in a step of its own, and gives the words that point to its result. */
function toldWords(scope: Scope, outer: Voice): string {
  const step = outer.story.tell(scope);
  const own = { ...outer, scope, subject: step.subject };
  const label = (value: Expression) => identifiedBy(value, outer.story) ?? withoutThe(valueWords(value, own));
  return `the ${scope.kind === 'select' ? listed(valuesOf(scope).map(label)) : 'result'} from ${step.title}`;
}

/** The value or values that a subquery gives, as in "the highest length of all films". */
export function subqueryWords(query: Scope, outer: Voice): string {
  const scope = unwrapped(query);
  const value = scope.outputs[0]?.expression;
  const picksOne = scope.limit?.count === 1 && !scope.limit.offset && scope.order.length > 0 && !scope.isGrouped;
  const [aggregate, second] = scope.aggregates;
  if (!value || scope.outputs.length > 1 || second || !isSimple(picksOne ? { ...scope, limit: undefined } : scope)) {
    return toldWords(scope, outer);
  }
  const subject = aggregate ? subjectOfAggregate(aggregate) : finestOf(leavesOf(value), scope);
  const { voice, owner, which } = rowsIn(scope, outer, subject);
  if (aggregate && which.length > LONG && outerFieldsOf(scope).length === 0) return toldWords(scope, outer);
  const words = valueWords(value, voice);
  if (!voice.subject) return words;
  const things = thingsOf(voice.subject, voice);
  const whose = owner ? `that ${nameOf(owner, outer.story)}'s ` : which || voice.subject.query ? '' : 'all ';
  if (aggregate) {
    const at = words.lastIndexOf(` ${things}`);
    if (at < 0) return `${words}, among ${whose}${things}${which}`;
    return `${words.slice(0, at)} ${whose}${things}${which}${words.slice(at + things.length + 1)}`;
  }
  if (!picksOne) return `${words} of ${whose}${things}${which}`;
  const ties = scope.order.some(({ expression }) => isSameValue(expression, value)) ? '' : ', even if others tie';
  return `${words} of the first of ${whose}${things}${which} (${orderWords(scope.order, voice)}${ties})`;
}

function hasTest(owner: Source, rows: Rows, outer: Voice, isNegated: boolean): Test {
  const { subject, story } = rows.voice;
  const one = subject ? nameOf(subject, story) : 'match';
  const thing = subject?.query ? `match in ${story.tell(subject.query).title}` : one;
  return {
    of: owner === outer.subject ? undefined : `the ${nameOf(owner, story)}`,
    says: `has ${isNegated ? 'no' : 'at least one'} ${thing}${inSingular(rows.which)}`,
  };
}

const inSingular = (which: string) =>
  which.replace(/"[^"]*"|\bthat (are|have)\b/g, (all, verb) => (verb ? `that ${verb === 'are' ? 'is' : 'has'}` : all));

export function existenceTest(query: Scope, outer: Voice, isNegated: boolean): Test {
  const scope = unwrapped(query);
  if (!isSimple(scope) || scope.isGrouped)
    return { of: 'there', says: `is ${isNegated ? 'no' : 'a'} match in ${outer.story.tell(scope).title}` };
  const rows = rowsIn(scope, outer);
  const owner = rows.owner ?? outer.subject;
  if (owner && (rows.owner || rows.which.startsWith(' with the same'))) return hasTest(owner, rows, outer, isNegated);
  return { of: 'there', says: `are ${isNegated ? 'no ' : ''}${thingsOf(rows.voice.subject, rows.voice)}${rows.which}` };
}

/** `a IN (SELECT b …)`. */
export function membershipTest({ left, isNegated }: Comparison, query: Scope, outer: Voice): Test {
  const { story } = outer;
  const scope = unwrapped(query);
  const value = scope.outputs[0]?.expression;
  const [own, origin] = [left, value].map(originOf);
  const tests = requiredOf(scope).filter(
    (test) => test.kind === 'comparison' && value && isSameValue(test.left, value),
  );
  // Any comparison but IS fails for a blank.
  const isFilled = tests.some((test) =>
    isBlankTest(test) ? test.isNegated : test.kind === 'comparison' && test.operator !== 'is',
  );
  const mayFail = isNegated && value && mayBeNull(value) && !isFilled && !isOwnId(origin);
  const entity = own && entityOf(story.schema, own);
  const identified = origin && entity && entity === entityOf(story.schema, origin) && identifiedBy(left, story);
  const isItself = isOwnId(own) && own?.source === outer.subject;
  const of = identified ? (isItself ? undefined : `the ${identified}`) : valueWords(left, outer);
  const is = isNegated ? 'is not' : 'is';
  const isStored = value && essence(value).kind === 'column' && leavesOf(value)[0] === origin?.source;
  if (isStored && own && origin && identified && isSimple(scope) && !scope.isGrouped) {
    const implied = tests.find((test) => isBlankTest(test) && test.isNegated);
    const rows = rowsIn(scope, outer, origin.source, implied);
    const [thing, role] = [nameOf(origin.source, story), identifiedBy(value, story)];
    const such = of && rows.which ? `one${inSingular(rows.which)}` : `among the ${plural(thing)}${rows.which}`;
    if (!rows.owner && origin.table === entity && isOwnId(origin)) return { of, says: `${is} ${such}` };
    const as = role === identified ? '' : ` with them as ${role}`;
    const unless = mayFail ? ` (if even one ${thing} has no ${role}, nothing passes)` : '';
    if (!rows.owner) return { of, says: `${hasTest(own.source, rows, outer, isNegated).says}${as}${unless}` };
  }
  const among = subqueryWords(scope, outer).replace(/^the ([^"]+?)(?= (of|from) )/, (_, noun) => `the ${plural(noun)}`);
  return { of, says: `${is} among ${among}${mayFail ? ' (if even one of those is blank, nothing passes)' : ''}` };
}
