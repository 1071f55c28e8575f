import { isCall, numberOf } from '../../../sql/query/expression.ts';
import { isSameValue } from '../../../sql/query/lineage.ts';
import { timeFormOf } from '../../../sql/query/times.ts';
import type { Call, Expression, Window } from '../../../sql/query/tree.ts';
import { plainName } from '../../labels.ts';
import { essence } from '../essence.ts';
import { ordinal, quoted, type Voice, valueWords } from '../voice.ts';
import { adjectiveOf } from './aggregates.ts';
import { statement } from './conditions.ts';
import { orderWords, partitionWords } from './ranking.ts';

// The figures that compare a row with others: ranks, running totals and neighbouring rows.

/** A neighbouring row, as in "the previous month listed". A month with no row is passed over, hence "listed". */
function neighbourWords(call: Call, window: Window, voice: Voice): string {
  const [key, second] = window.order;
  const distance = call.args[1] ? valueWords(call.args[1], voice) : '1';
  const unit = key && !second ? timeFormOf(key.expression)?.unit : undefined;
  const isBack = (call.name === 'lag') !== Boolean(unit && key?.isDescending);
  const row = unit ? `${unit} listed` : 'one';
  const which =
    distance === '1'
      ? `the ${isBack ? 'previous' : 'next'} ${row}`
      : `the ${row} ${distance} places ${isBack ? 'before' : 'after'}`;
  const same = window.partition.length > 0 ? ` for the same ${partitionWords(window, voice)}` : '';
  return `${which}${same}${unit || !key ? '' : ` (${orderWords(window.order, voice)})`}${call.args[2] ? `, or ${valueWords(call.args[2], voice)} if there is none` : ''}`;
}

/** The row that `earlier` is taken from, if it is `value` in a neighbouring row. */
export function previousWords(earlier: Expression, value: Expression, voice: Voice): string | undefined {
  const call = essence(earlier);
  const isSame = isCall(call, 'lag', 'lead') && call.args[0] && isSameValue(essence(call.args[0]), essence(value));
  return isSame && call.window ? neighbourWords(call, call.window, voice) : undefined;
}

/** The rows that a frame takes in. A frame is not part of the tree, so its bounds are read from its words. */
function frameWords({ scope }: Call, { frame }: Window): string | undefined {
  const text = scope.statement.text(frame).toLowerCase().replace(/\s+/g, ' ').trim();
  if (!text || /^\w+ (between )?unbounded preceding( and current row)?$/.test(text)) return undefined;
  if (/unbounded preceding and unbounded following$/.test(text)) return 'all of them';
  const [, before] = /^rows (?:between )?(\d+) preceding(?: and current row)?$/.exec(text) ?? [];
  if (before) return `this one and the ${before} before it`;
  const bounds = text
    .replace(/^\w+ (between )?|interval |'/g, '')
    .replace('current row', 'this one')
    .replace('unbounded preceding', 'the first')
    .replace('unbounded following', 'the last');
  return `those from ${bounds.replaceAll('preceding', 'before').replaceAll('following', 'after').replace(' and ', ' to ')}`;
}

export function windowWords(call: Call, window: Window, voice: Voice): string {
  const { name, args, filter } = call;
  const [first] = args;
  const order = window.order.length > 0 ? orderWords(window.order, voice) : '';
  const within = window.partition.length > 0 ? ` within each ${partitionWords(window, voice)}` : '';
  const sorted = `${within}${order ? `, ${order}` : ''}`;
  if (name === 'row_number') return `the position${sorted}`;
  if (name === 'rank' || name === 'dense_rank')
    return `the rank${sorted} (ties share a rank${name === 'rank' ? '' : ', and none is skipped'})`;
  if (name === 'percent_rank' || name === 'cume_dist')
    return `the share that rank ${name === 'cume_dist' ? 'level or ' : ''}ahead${sorted}`;
  const isRows = !first || first.kind === 'row';
  const words = isRows ? '' : valueWords(first, voice);
  if (name === 'ntile') return `the place among ${words} equal bands${sorted}`;
  if (name === 'lag' || name === 'lead') return `${words} of ${neighbourWords(call, window, voice)}`;

  const frame = frameWords(call, window);
  const only = `${frame ? `, over ${frame}` : ''}${filter ? `, only where ${statement(filter, voice)}` : ''}`;
  if (name.endsWith('_value')) {
    const place = name !== 'last_value' ? ordinal(numberOf(args[1]) ?? 1) : frame || !order ? 'last' : 'current';
    return `${words} of the ${place} one${sorted}${only}`;
  }
  const adjective =
    name === 'count'
      ? `count${call.isDistinct ? ' of different values' : ''}`
      : (adjectiveOf(call, first)?.replace(/ of \w+$/, '') ?? quoted(plainName(name)));
  const span = order && !frame ? 'running ' : order && frame !== 'all of them' ? 'moving ' : within ? '' : 'overall ';
  return `the ${span}${adjective}${isRows ? '' : ` of ${words}`}${sorted}${only}`;
}
