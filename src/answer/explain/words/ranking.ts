import { isCall, isNumeric, numberOf } from '../../../sql/query/expression.ts';
import { knownFrom } from '../../../sql/query/grain.ts';
import { isSameValue, mayBeNull, orderOf, originOf, resolved } from '../../../sql/query/lineage.ts';
import { looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression, SortKey, Window } from '../../../sql/query/tree.ts';
import { essence, isRank } from '../essence.ts';
import { identifiedBy, isNameColumn, nameOf } from '../things.ts';
import { bare, listed, numberWords, unique, type Voice, valueWords, withoutThe } from '../voice.ts';

// How rows are grouped, sorted and cut off.

/** What values tell apart, as in "customer" and "month". An id stands for all that it fixes. */
export function groupLabels(values: Expression[], voice: Voice): string[] {
  const { story, scope } = voice;

  const fixes = (id: Expression, value: Expression) =>
    knownFrom(scope, { values: [id], presumed: new Set() }).has(value);
  const ids = values.filter((value) => identifiedBy(value, story));
  const needed = values.filter(
    (value, at) =>
      !ids.some((id) => id !== value && fixes(id, value) && (values.indexOf(id) < at || !fixes(value, id))),
  );
  const labels = needed.map((value) => {
    const origin = originOf(value);
    const words = bare(valueWords(value, { ...voice, isExact: true })).replace(/^([\w ]+)'s /, '$1 ');
    // Two things can share a name, and then share a group.
    const isByName = origin && isNameColumn(origin) && /name$/i.test(origin.column.name);
    return identifiedBy(value, story) ?? (isByName ? `${nameOf(origin.source, story)} name` : words);
  });
  // Two values with one label, such as the two films of a pair, are still two groups.
  const isOther = (value: Expression, at: number) =>
    needed.slice(0, at).some((one, before) => labels[before] === labels[at] && !fixes(one, value));
  return unique(needed.map((value, at) => `${isOther(value, at) ? 'other ' : ''}${labels[at]}`));
}

export const partitionWords = ({ partition }: Window, voice: Voice): string => listed(groupLabels(partition, voice));

/** What the two ends of each kind of value are called. */
export const ENDS = {
  time: ['earliest', 'latest'],
  number: ['lowest', 'highest'],
  text: ['alphabetically first', 'alphabetically last'],
};

export function kindOf(written: Expression): keyof typeof ENDS {
  const value = essence(resolved(essence(written)));
  if (isCall(value, 'min', 'max') && value.args[0]) return kindOf(value.args[0]);
  if (timeFormOf(value) || (!isNumeric(value.type) && looksLikeTime(value))) return 'time';
  return resolved(written).type === 'text' ? 'text' : 'number';
}

/** As in "highest revenue first, then title from A to Z". */
export function orderWords(keys: SortKey[], voice: Voice, saysBlanks = true): string {
  const keyWords = ({ expression, isDescending, nulls }: SortKey): string => {
    const rank = essence(expression);
    if (isRank(rank) && !isDescending && rank.window?.partition.length === 0 && rank.window.order.length > 0)
      return orderWords(rank.window.order, voice, saysBlanks);
    if (isCall(expression, 'rand', 'random')) return 'in random order';
    const whole = valueWords(expression, voice);
    // A name such as "won" is no noun, so it keeps its quotes.
    const words = /(ed|won|paid|spent|sold)"$/.test(whole) ? withoutThe(whole) : bare(whole);
    const kind = kindOf(expression);
    const blanks = saysBlanks && nulls && mayBeNull(expression) ? ` (blanks ${nulls})` : '';
    if (kind === 'text') return `by ${words} from ${isDescending ? 'Z to A' : 'A to Z'}${blanks}`;
    const isCount =
      /^(?!total |number ).*[^s]s$/.test(words) &&
      whole.endsWith('"') &&
      isCall(essence(resolved(expression)), 'count');
    const end = (isCount ? ['fewest', 'most'] : ENDS[kind])[Number(isDescending)];
    return /^(high|low|lat|earli)est |,/.test(words)
      ? `by ${words}, ${end} first${blanks}`
      : `${end} ${words} first${blanks}`;
  };
  return keys.map(keyWords).join(', then ');
}

/** How a scope sorts its rows, where that is more than tidiness, and how many of them it keeps. */
export function arrangementOf(voice: Voice, isLast: boolean): { order?: string; limit?: string } {
  const { scope } = voice;
  const { limit } = scope;
  const keys = orderOf(scope);
  const isTidying = ({ expression, isDescending }: SortKey) =>
    !isDescending &&
    (kindOf(expression) === 'text' ||
      identifiedBy(expression, voice.story) ||
      timeFormOf(expression) ||
      valueWords(expression, voice).endsWith(' ID') ||
      scope.groups.some((group) => isSameValue(group, expression)));
  if (!limit) {
    const said = isLast ? keys.slice(0, Math.max(keys.findLastIndex((key) => !isTidying(key)) + 1, 0)) : [];
    return said[0] && !isTidying(said[0]) ? { order: orderWords(said, voice, false) } : {};
  }
  const { count, offset = 0, keepsTies } = limit;
  const order = keys.length > 0 ? orderWords(keys, voice) : undefined;
  const skips = offset > 0 ? `skips ${offset === 1 ? 'one' : numberWords(offset)}` : undefined;
  if (count === Number.POSITIVE_INFINITY) return { order, limit: skips };
  const amount = count === undefined ? 'few' : count === 1 ? 'one' : numberWords(count);
  if (!order) return { limit: listed([skips ?? '', `keeps any ${amount}, in no particular order`].filter(Boolean)) };
  const which = skips ? 'next' : keys[0]?.isDescending && kindOf(keys[0].expression) === 'number' ? 'top' : 'first';
  const known = knownFrom(scope, { values: keys.map(({ expression }) => expression), presumed: new Set() });
  const cutsTies = count === 1 && !(scope.isGrouped ? scope.groups.every(known.has) : known.isOneRow);
  const ties = keepsTies ? ', with any that tie' : cutsTies ? ', even if others tie with it' : '';
  return { order, limit: `${skips ? `${skips} and ` : ''}keeps the ${which} ${amount}${ties}` };
}

/** As in "keeps only the first 3 for each region, highest revenue first", for a condition on a rank. */
export function keptByRank(condition: Expression, voice: Voice): string | undefined {
  if (condition.kind !== 'comparison' || condition.isNegated) return undefined;
  const rank = resolved(condition.left);
  const bound = numberOf(condition.right[0]);
  if (!isRank(rank) || !rank.window || bound === undefined) return undefined;
  if (!/^<=?$/.test(condition.operator) && !(condition.operator === '=' && bound === 1)) return undefined;
  const count = condition.operator === '<' ? bound - 1 : bound;
  const sharing = rank.name === 'rank' || count === 1 ? ', with any that tie' : ', with ties sharing one place';
  const ties = rank.name === 'row_number' ? '' : sharing;
  return `${firstOfEach(rank.window, count, { ...voice, scope: essence(condition.left) === rank ? voice.scope : rank.scope })}${ties}`;
}

export function firstOfEach(window: Window, count: number, voice: Voice): string {
  const each = window.partition.length > 0 ? ` for each ${partitionWords(window, voice)}` : '';
  const amount = count === 1 ? 'one' : numberWords(count);
  if (window.order.length === 0) return `keeps any ${amount}${each}`;
  const order = orderWords(window.order, voice);
  const [, best] = /^(\w+st [^,]*) first$/.exec(order) ?? [];
  return best
    ? `keeps only the ${amount} with the ${best}${each}`
    : `keeps only the first ${amount}${each}, taking them ${order}`;
}
