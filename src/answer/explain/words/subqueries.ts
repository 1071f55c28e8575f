import { entityOf, identityOf } from '../../../sql/keys.ts';
import { isNull } from '../../../sql/query/expression.ts';
import { outerFieldsOf, requiredOf, rowsOf } from '../../../sql/query/grain.ts';
import { isSameValue, mayBeNull, originOf, unwrapped } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Comparison, Expression, Scope, Source } from '../../../sql/query/tree.ts';
import { plural } from '../../labels.ts';
import { essence } from '../essence.ts';
import {
  finestOf,
  identifiedBy,
  type Link,
  leavesOf,
  linksOf,
  mayBeMissing,
  nameOf,
  thingsIn,
  thingsOf,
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
  const said = [
    ...links.filter((link) => link.isObvious && !outward.includes(link)),
    ...shared,
    ...(owning ? [owning] : []),
  ];
  const rest = requiredOf(scope).filter(
    (condition) => condition !== implied && !said.some((link) => link.condition.expression === condition),
  );
  const same =
    shared.length > 0
      ? ` with the same ${listed(
          groupLabels(
            shared.map((link) => ends(link)[0].value),
            voice,
          ),
        )}`
      : '';
  // Other tables that no condition mentions still have to have a row.
  const mentioned = rest.flatMap(leavesOf);
  const needed = thingsIn(scope).filter(
    (leaf) =>
      leaf !== subject &&
      mentioned.every((one) => one === subject || !isInner(one)) &&
      links.some(({ from, to }) => from.leaf === leaf && to.leaf === subject) &&
      !(owning && ends(owning)[0].leaf === leaf),
  );
  const having =
    needed.length > 0 && !scope.isGrouped ? ` with ${listed(needed.map((leaf) => thingsOf(leaf, voice)))}` : '';
  const role = owning && roleIn(owning, outer);
  return {
    voice,
    owner: owning && ends(owning)[1].leaf,
    which: `${role ?? ''}${same}${having}${rest.length > 0 ? ` ${relative(rest, voice)}` : ''}`,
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
  const words =
    scope.kind === 'select'
      ? scope.outputs.map(
          ({ expression }) => identifiedBy(expression, outer.story) ?? withoutThe(valueWords(expression, own)),
        )
      : ['result'];
  return `the ${listed(words)} from ${step.title}`;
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
  const { voice, owner, which } = rowsIn(
    scope,
    outer,
    aggregate ? subjectOfAggregate(aggregate) : finestOf(leavesOf(value), scope),
  );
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
  return `${words} of the first of ${whose}${things}${which} (${orderWords(scope.order, voice)})`;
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
  const isFilled = (one: Expression) =>
    requiredOf(scope).some(
      (condition) =>
        condition.kind === 'comparison' &&
        isSameValue(condition.left, one) &&
        (condition.isNegated || !isNull(condition.right[0])),
    );
  const origin = originOf(value);
  const mayBeBlank =
    value && mayBeNull(value) && !isFilled(value) && !(origin && identityOf(origin.table) === origin.column);
  const blanks = isNegated && mayBeBlank ? ' (if even one of those is blank, nothing passes)' : '';
  const own = originOf(left);
  const entity = own && entityOf(story.schema, own);
  const isByKey = own && origin && entity && entity === entityOf(story.schema, origin);
  const identified = isByKey ? identifiedBy(left, story) : undefined;
  const is = isNegated ? 'is not' : 'is';
  if (
    value &&
    own &&
    origin &&
    identified &&
    isSimple(scope) &&
    !scope.isGrouped &&
    essence(value).kind === 'column' &&
    leavesOf(value)[0] === origin.source
  ) {
    const rows = rowsIn(
      scope,
      outer,
      origin.source,
      requiredOf(scope).find(
        (test) =>
          test.kind === 'comparison' && test.isNegated && isNull(test.right[0]) && isSameValue(test.left, value),
      ),
    );
    const isOwn = identityOf(own.table) === own.column;
    const of = isOwn && own.source === outer.subject ? undefined : `the ${identified}`;
    if (!rows.owner && origin.table === entity && identityOf(entity) === origin.column)
      return { of, says: `${is} among the ${plural(nameOf(origin.source, story))}${rows.which}` };
    const role = identifiedBy(value, story);
    const test = hasTest(own.source, rows, outer, isNegated);
    const unless = blanks && ` (if even one ${nameOf(origin.source, story)} has no ${role}, nothing passes)`;
    if (!rows.owner) return { of, says: `${test.says}${role === identified ? '' : ` with them as ${role}`}${unless}` };
  }
  const isItself = identified && own?.source === outer.subject && own && identityOf(own.table) === own.column;
  const words = subqueryWords(scope, outer);
  const among = words.replace(/^the ([^"]+?)(?= (of|from) )/, (_, noun) => `the ${plural(noun)}`);
  return {
    of: isItself ? undefined : identified ? `the ${identified}` : valueWords(left, outer),
    says: `${is} among ${among}${blanks}`,
  };
}
