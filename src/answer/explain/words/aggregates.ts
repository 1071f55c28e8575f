import { plural } from '../../../core/inflect.ts';
import { isNull, literalOf, numberOf } from '../../../sql/query/expression.ts';
import { isSameValue, mayBeNull, originOf } from '../../../sql/query/lineage.ts';
import type { Call, Expression, Source } from '../../../sql/query/tree.ts';
import { plainName } from '../../labels.ts';
import { essence, productOf } from '../essence.ts';
import {
  countedIn,
  finestOf,
  identifiedBy,
  isKeptUnmatched,
  isOwnId,
  isSingleRow,
  leavesOf,
  linksOf,
  mayBeMissing,
  nameOf,
  needsMatch,
  repeatersOf,
  thingsIn,
  thingsOf,
} from '../things.ts';
import { listed, ordinal, quoted, type Voice, valueWords, which, withArticle, withoutThe } from '../voice.ts';
import { ENDS, kindOf, orderWords } from './ranking.ts';

/** An aggregate in a normal form, in which `sum(CASE WHEN c THEN 1 ELSE 0 END)` is a count with a condition. */
interface Aggregate {
  name: string;
  /** There is none in a count of rows. */
  value?: Expression;
  conditions: Expression[];
  /** Rows that do not meet the conditions count as zero. */
  hasZeros: boolean;
}

function aggregateOf({ name, args, filter, order }: Call): Aggregate {
  const written = /^percentile_|^mode$/.test(name) && order[0] ? order[0].expression : args[0];
  const value = written && essence(written, true);
  const aggregate: Aggregate = { name, value, conditions: filter ? [filter] : [], hasZeros: false };
  const [branch, second] = value?.kind === 'case' ? value.branches : [];
  if (value?.kind === 'case' && branch && !second) {
    aggregate.hasZeros = numberOf(value.otherwise) === 0 && /^(sum|total|avg)$/.test(name);
    if (aggregate.hasZeros || !value.otherwise || isNull(value.otherwise)) {
      aggregate.conditions.push(branch.when);
      aggregate.value = essence(branch.result, true);
    }
  } else if (value && (/^count_?if$/.test(name) || (value.type === 'boolean' && /^(sum|avg)$/.test(name)))) {
    return { name: name === 'avg' ? name : 'count', conditions: [...aggregate.conditions, value], hasZeros: true };
  }
  const isOne = numberOf(aggregate.value) === 1 && (name === 'sum' || (name === 'avg' && aggregate.hasZeros));
  const isAnyRow = name === 'count' && (aggregate.value?.kind === 'row' || literalOf(aggregate.value));
  return isOne || isAnyRow ? { ...aggregate, name: name === 'avg' ? name : 'count', value: undefined } : aggregate;
}

/** The leaf whose rows an aggregate is about. */
export function subjectOfAggregate(call: Call): Source | undefined {
  const { value } = aggregateOf(call);
  // A value with a stand-in for blanks is also there for the rows that have no match.
  const own = value
    ? leavesOf(value).filter((leaf) => !isKeptUnmatched(leaf, call.scope) || needsMatch(value, leaf))
    : [];
  return finestOf(own, call.scope) ?? countedIn(call.scope);
}

/** What a count counts, before its own conditions. */
function countedWords(call: Call, voice: Voice): string {
  const { value } = aggregateOf(call);
  const { subject, story } = voice;
  const things = thingsOf(subject, voice);
  if (!value) return things;
  const label = withoutThe(valueWords(value, voice));
  const origin = originOf(value);
  const identified = identifiedBy(value, story);
  if (call.isDistinct || call.name === 'approx_count_distinct') {
    if (isOwnId(origin) && identified) return `different ${plural(identified)}`;
    return `different ${identified || value.kind === 'column' ? plural(identified ?? label) : `values of ${label}`} among ${things}`;
  }
  const isMatched = linksOf(call.scope, story.schema).some(({ from, to, condition }) =>
    [from, to].some(
      (end) => isSameValue(end.value, value) && (!condition.matching || mayBeMissing(end.leaf, call.scope)),
    ),
  );
  const isItself = subject?.query && identified === nameOf(subject, story);
  const isAlwaysThere = isOwnId(origin) || isItself || isMatched || !mayBeNull(value) || origin?.column.notNull;
  return isAlwaysThere ? things : `${things} that have ${withArticle(identified ?? label)}`;
}

/** Says where a row is taken more than once, or where a row with no match is counted all the same. */
function repeatWords(call: Call, voice: Voice): string {
  const { name, value, conditions } = aggregateOf(call);
  const { subject, story } = voice;
  if (!subject || call.isDistinct || /^(min|max|any_value|bool_|every|arg|approx_count)|_by$/.test(name)) return '';
  const repeaters = repeatersOf([subject, ...(value ? leavesOf(value) : [])], call.scope);
  const matches = listed(repeaters.map((leaf) => nameOf(leaf, story)));
  const notes = matches ? [`each ${nameOf(subject, story)} counts once for every matching ${matches}`] : [];
  const other = thingsIn(call.scope).find((leaf) => leaf !== subject);
  const takesBlanks = !value || (name !== 'sum' && !needsMatch(value, subject));
  if (takesBlanks && conditions.length === 0 && other && isKeptUnmatched(subject, call.scope))
    notes.push(`${withArticle(nameOf(other, story))} with ${subject.query ? 'no match' : 'none'} still counts as one`);
  return notes.length > 0 ? ` (${notes.join('; ')})` : '';
}

const ADJECTIVES: [RegExp, string][] = [
  [/^(sum|total)$/, 'total'],
  [/^(avg|mean)$/, 'average'],
  [/^median$/, 'median'],
  [/^mode$/, 'most common'],
  [/^std/, 'standard deviation of the'],
  [/^var/, 'variance of the'],
  [/concat$|agg$|^list$|_group_/, 'list of every'],
  [/^(any_value|first|last)$/, 'sample'],
];

/** How an aggregate is said before its value, as "highest" is. */
export function adjectiveOf({ name, args }: Call, value: Expression | undefined): string | undefined {
  if (value && /^(min|max)$/.test(name)) return ENDS[kindOf(value)][Number(name === 'max')];
  const [fraction] = /percentile|quantile/.test(name) ? args.flatMap((arg) => numberOf(arg) ?? []) : [];
  if (fraction !== undefined)
    return fraction === 0.5 ? 'median' : `${ordinal(Number((fraction * 100).toFixed(4)))} percentile of the`;
  return ADJECTIVES.find(([names]) => names.test(name))?.[1];
}

/** An aggregate as a noun phrase, and as what a step does: "the number of films" and "counts films". */
export function aggregateWords(call: Call, outer: Voice): { noun: string; action: string } {
  const voice = { ...outer, scope: call.scope, subject: subjectOfAggregate(call), isExact: true };
  const { name, value, conditions, hasZeros } = aggregateOf(call);
  const only = which(conditions, voice);
  const repeats = repeatWords(call, voice);
  const things = thingsOf(voice.subject, voice);
  const found = (noun: string) => ({ noun, action: `finds ${noun}` });
  if (/count/.test(name)) {
    const counted = `${countedWords(call, voice)}${only}${repeats}`;
    return { noun: `the number of ${withoutThe(counted)}`, action: `counts ${counted}` };
  }
  if (!value) return found(`the share of ${shareWords(call, undefined, outer) ?? things}`);

  const rows = `${things}${only}${hasZeros && name === 'avg' ? ', taking the others as 0' : ''}${call.isDistinct ? ', taking equal values only once' : ''}`;
  const words = valueWords(value, voice);
  const leaves = leavesOf(value);
  if (/^(min|max|any_value)$/.test(name) && !only && leaves.length > 0 && leaves.every(isSingleRow))
    return found(words);
  const adjective = adjectiveOf(call, call.args[0]);
  const [, other] = call.args;
  if (!adjective) {
    const end = other && /^arg_?m|_by$/.test(name) && ENDS[kindOf(other)][Number(name.includes('max'))];
    if (end) return found(`${words} at the ${end} ${withoutThe(valueWords(other, voice))} among ${rows}`);
    if (/^(bool_|every)/.test(name))
      return found(`whether there are ${name === 'bool_or' ? 'any' : 'only'} ${rows}${which([value], voice)}`);
    const kind = name === 'corr' ? 'correlation' : quoted(plainName(name));
    return found(`the ${kind} of ${listed(call.args.map((arg) => valueWords(arg, voice)))} across ${rows}${repeats}`);
  }
  const priced = pricedWords(value, voice);
  const isPlain = value.kind === 'column' || /^the "[^"]*"$/.test(words);
  const isOwn = isPlain && voice.subject?.table && !words.includes("'s ");
  const object = priced
    ? `value of ${rows} (${priced})`
    : `${withoutThe(words)}${isOwn ? ' of' : isPlain ? ' across' : ', across'} ${rows}`;
  const sorted = /^(first|last)$/.test(name) && call.order.length > 0;
  if (sorted) return found(`the ${name} ${object}, taking the ${orderWords(call.order, voice)}`);
  const isNoun = priced || isPlain || /^the number of (\w+) from/.test(words);
  const noun = isNoun
    ? `the ${adjective === 'total' && object.startsWith('total') ? 'combined' : adjective} ${object}${repeats}`
    : `the ${adjective.replace(/ of( the| every)?$/, '')}${/^(total|average|median)$| of/.test(adjective) ? '' : ' value'} of ${words}, across ${rows}${repeats}`;
  const verb = adjective === 'total' ? 'adds up' : adjective === 'average' ? 'averages' : undefined;
  return verb
    ? { noun, action: `${verb} ${priced || words.startsWith('the ') ? 'the ' : ''}${object}${repeats}` }
    : found(noun);
}

/** A price multiplied by a quantity. */
function pricedWords(value: Expression, voice: Voice): string | undefined {
  const { above, below, times, over } = productOf(value, voice);
  const isPair = above.length === 2 && above.every((factor) => essence(factor).kind === 'column');
  if (!isPair || below.length > 0 || times !== over) return undefined;
  const words = above.map((factor) => valueWords(factor, voice));
  const price = words.find((one) => /\b(price|cost)\b/.test(one));
  const quantity = words.find((one) => one !== price && /\b(quantity|units|seats|shares)\b/.test(one));
  return price && quantity && `${quantity} at ${price}`;
}

/** "films whose …", if `part` counts those of the rows in `whole` that meet a condition, or is an average of 1s and 0s. */
export function shareWords(part: Expression, whole: Expression | undefined, outer: Voice): string | undefined {
  if (part.kind !== 'call' || !part.isAggregate || part.window) return undefined;
  const { name, value, conditions } = aggregateOf(part);
  const base = whole ?? part;
  if (base.kind !== 'call' || !base.isAggregate || base.window) return undefined;
  const voice = { ...outer, scope: part.scope, subject: subjectOfAggregate(base), isExact: true };
  const all = aggregateOf(base);
  if (conditions.length === 0) {
    const counted =
      whole && name === 'count' && all.name === 'count' && all.conditions.length === 0 ? countedWords(part, voice) : '';
    return counted.startsWith(`${countedWords(base, voice)} that have `)
      ? `${counted}${repeatWords(base, voice)}`
      : undefined;
  }
  const isSameThing = () =>
    countedWords(part, { ...voice, subject: subjectOfAggregate(part) }) === countedWords(base, voice);
  const isShare = whole
    ? name === 'count' && all.name === 'count' && all.conditions.length === 0 && isSameThing()
    : name === 'avg' && !value && !part.filter;
  return isShare ? `${countedWords(base, voice)}${which(conditions, voice)}${repeatWords(base, voice)}` : undefined;
}
