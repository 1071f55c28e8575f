import { remembered } from '../core/remembered.ts';
import { clip, lowerFirst, oneLine, upperFirst } from '../core/text.ts';
import type { Description } from '../sql/description.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Answered } from '../store/outcome.ts';
import { changeSummary, withUnit } from './change.ts';
import { headWord } from './column-names.ts';
import { type Column, columnsOf, displayCells, isTotalLabel } from './format.ts';
import { formatQuantities, percentOf } from './numbers.ts';
import { type RowPeriod, rowPeriod, stretchPhrase } from './periods.ts';

// The takeaway of an answer. Every figure in it is a value of the result, or is worked out here from those values. Each
// kind of sentence is tried in turn, and gives up where it could mislead. The last only counts the rows.

const MAX_NAME_CHARS = 60;
const MAX_VALUE_CHARS = 200;
const MAX_FIGURES = 4;
const MAX_LISTED = 5;
const MAX_TIES = 3;
const MAX_KEYS = 3;
/** Below this, a sum of doubles is right to the cent. */
const MAX_SUMMED = 1e12;
/** Rows that differ in one of these have figures that cannot be compared. */
const UNIT_NAME = /^(currency|ccy|unit|uom|metric|measure|kpi|indicator)$/;
const LIST = new Intl.ListFormat('en-GB');

/** A result, with its columns sorted into those that name a row and those that measure it. */
interface Reading {
  result: QueryResult;
  description: Partial<Description>;
  keys: Column[];
  measures: Column[];
  /** The measure that the rows are sorted by, or else the first. */
  measure?: Column;
  /** Set if the rows are sorted by that measure. */
  order?: 'rising' | 'falling';
  when: string;
}

/** A sentence or two that answer the question, in literal text. Undefined once the result has expired. */
export function summaryOf({ result, change, isExpired }: Pick<Answered, 'result' | 'change' | 'isExpired'>) {
  if (isExpired) return undefined;
  return change ? changeSummary(withUnit(change, result)) : resultSummary(result);
}

/** Whether a result is just a blank, or one figure with its period, which a table would only repeat. */
export function isAllInSummary(result: QueryResult): boolean {
  const { rows, truncated, description } = result;
  const [[first, second, third] = [], another] = rows;
  if (another || truncated || third !== undefined) return false;
  const isDated = description?.columns[0]?.periods?.isOfFigures && !description.things;
  return second === undefined ? first === null : Boolean(isDated && first && second?.type === 'number');
}

/** The period of a whole result, with a space before it, as in " in March 2026". Empty if it has none. */
export function whenOf({ description }: QueryResult): string {
  return description?.period ? ` ${stretchPhrase(description.period)}` : '';
}

const resultSummary = remembered((result: QueryResult): string => {
  const reading = read(result);
  if (result.rows.length === 0 || result.columns.length === 0) {
    return result.truncated
      ? 'The result is too large to show. Ask a narrower question.'
      : 'The query found no rows. Either nothing matches, or it looked for the wrong thing.';
  }
  const sentence = onlyRow(reading) ?? latest(reading) ?? leader(reading) ?? listing(reading);
  return result.marginColumns ? `Estimated from a sample. ${sentence}` : sentence;
}, new WeakMap());

function read(result: QueryResult): Reading {
  const { description, marginColumns = 0 } = result;
  const columns = columnsOf(result).slice(0, result.columns.length - marginColumns);
  const measures = columns.filter(({ kind }) => kind === 'quantity');
  const sorted = measures.find((column) => column === columns[description?.sortedBy?.column ?? -1]);
  return {
    result,
    description: description ?? {},
    keys: columns.filter(({ kind, isImplied }) => kind !== 'quantity' && !isImplied),
    measures,
    measure: sorted ?? measures[0],
    order: sorted && (description?.sortedBy?.isDescending ? 'falling' : 'rising'),
    when: whenOf(result),
  };
}

function onlyRow(reading: Reading): string | undefined {
  const { result, keys, measures, when } = reading;
  if (result.rows.length > 1 || result.truncated) return undefined;
  const time = keys.find(({ periods }) => periods?.isOfFigures && measures.length > 0 && !reading.description.things);
  const period = time && periodAt(time, 0);
  const during = period ? ` ${phraseOf(period)}` : when;
  const columns = [...keys.filter((key) => !period || key !== time), ...measures];
  const shown =
    columns.length > MAX_FIGURES ? [...columns.slice(0, 1), ...measures.slice(0, MAX_FIGURES - 1)] : columns;
  const [first, ...others] = new Set(shown);
  if (!first) return undefined;
  if (others.length === 0 && columns.length === 1) return ended(`${nameOf(first)}${during}: ${valueAt(first, 0)}`);
  const pairs = [first, ...others].map((column) => `${nameOf(column)}: ${valueAt(column, 0, MAX_NAME_CHARS)}`);
  return ended(`${during ? `${upperFirst(during.trim())}. ` : ''}${pairs.join('; ')}`);
}

/** The figure of the last whole period, its change from the one before, and that of a period which is still running. */
function latest(reading: Reading): string | undefined {
  const { result, description, keys, measure, order } = reading;
  const [time, another] = keys.filter(({ periods }) => periods?.isOfFigures);
  if (!time || another || !measure || order || result.truncated || !areComparable(reading)) return undefined;
  const all = result.rows.flatMap((_, row) => {
    const period = periodAt(time, row);
    return period && !period.isBeyond ? { ...period, row } : [];
  });
  all.sort((a, b) => b.from - a.from);
  const last = all.find(({ mark }) => !mark) ?? all[0];
  if (!last) return undefined;
  const rowsIn = (period: RowPeriod) => all.filter(({ from }) => from === period.from).map(({ row }) => row);
  if (keys.length > 1) {
    const within = { ...reading, keys: keys.filter((key) => key !== time), when: ` ${phraseOf(last)}` };
    // Things that have one row each, such as orders, make no series.
    return areToldApart(within.keys, [...result.rows.keys()]) ? undefined : leader(within, rowsIn(last));
  }
  if (new Set(all.map(({ from }) => from)).size < all.length) return undefined;
  const before = all.find(({ until, mark }) => until === last.from && !mark && !last.mark);
  if (description.things && !before) return undefined;

  const running = all[0] !== last ? all[0] : undefined;
  const shown = [last, before, running].map((period) => (period && measure.cells[period.row]) ?? null);
  const [now = 'no value', then, soFar] = displayCells({ ...measure, cells: shown }).map((cell) => cell?.text);
  const moved = before && shown[0] && shown[1] && movement(measure, Number(shown[1].text), Number(shown[0].text));
  const change = moved ? `, ${moved} ${then} ${before.phrase}` : '';
  const rest = running && soFar ? ` ${upperFirst(phraseOf(running))}: ${soFar}.` : '';
  return `${nameOf(measure)} ${phraseOf(last)}: ${now}${change}.${rest}`;
}

function movement({ unit }: Column, before: number, after: number): string {
  if (before === after) return 'level with';
  // A percentage of a percentage, or of a loss, is misread.
  const hasSize = unit?.kind !== 'ratio' && before > 0 && after >= 0;
  const size = hasSize && percentOf(Math.abs(after / before - 1));
  return `${after > before ? 'up' : 'down'} ${size && size !== '0%' ? `${size} ` : ''}from`;
}

/** The row with the highest figure, or the lowest if the query starts at that end, and its share of the total. */
function leader(reading: Reading, rows = [...reading.result.rows.keys()]): string | undefined {
  const { result, description, measure, order, when } = reading;
  const naming = namingKeys(reading, rows);
  if (!measure || !naming || !areComparable(reading)) return undefined;
  const valued = rows.flatMap((row) => {
    const cell = measure.cells[row];
    return cell ? { row, cell, value: Number(cell.text) } : [];
  });
  if (valued.length < 2 || valued.some(({ value }) => !(Math.abs(value) <= Number.MAX_SAFE_INTEGER))) return undefined;
  const sign = order === 'rising' ? -1 : 1;
  const best = valued.reduce((most, one) => (sign * one.value > sign * most.value ? one : most));
  const ties = valued.filter(({ value }) => value === best.value);
  const total = valued.reduce((sum, { value }) => sum + value, 0);
  const isShared = valued.every(({ value }) => value >= 0) && total > 0 && total < MAX_SUMMED && sign > 0;
  const hasShare = measure.addsUp && isShared && ties.length === 1 && !result.truncated && !result.marginColumns;
  const [figure = '', whole] = hasShare
    ? formatQuantities(measure, [best.cell.text, totalText(total, valued)])
    : formatQuantities(measure, [best.cell.text]);

  const isCut = description.isLimited || result.truncated;
  const among = isCut && !order ? ` among these ${counted(rows.length, 'rows')}` : '';
  const names = ties.slice(0, MAX_TIES).map(({ row }) => rowName(naming, row));
  const more = ties.length > MAX_TIES ? [`${counted(ties.length - MAX_TIES, 'more')}`] : [];
  const standing = `${ties.length > 1 ? 'are' : 'is'} ${sign > 0 ? 'highest' : 'lowest'}${among}`;
  const of = isCut ? `${whole} in these ${counted(rows.length, 'rows')}` : `${whole} total`;
  const share = hasShare ? `, or ${percentOf(best.value / total)} of the ${of}` : '';
  const amount = `${ties.length > 1 ? 'each ' : ''}with ${figure}${share}`;
  const count = description.things && !isCut ? `${listing({ ...reading, keys: [] })} ` : '';
  return `${count}${nameOf(measure)}${when}: ${LIST.format([...names, ...more])} ${standing}, ${amount}.`;
}

/** A sum with as many decimals as its terms have, or all that are faithful if they are floats. */
function totalText(total: number, terms: { cell: { text: string } }[]): string {
  const decimals = terms.reduce((most, { cell }) => Math.max(most, /\.(\d+)/.exec(cell.text)?.[1]?.length ?? 0), 0);
  return total.toFixed(Math.min(decimals, 13 - Math.ceil(Math.log10(Math.max(total, 1)))));
}

function listing({ result, description, keys, measures, when }: Reading): string {
  const { rows, truncated } = result;
  const [key, another] = keys;
  const [measure, second] = measures;
  if (key && !another && !second && rows.length <= MAX_LISTED && !truncated) {
    const names = rows.map((_, row) => valueAt(key, row, MAX_NAME_CHARS));
    if (!measure) return ended(`${nameOf(key)}: ${LIST.format(names)}`);
    const pairs = names.map((name, row) => `${name}: ${valueAt(measure, row)}`);
    return `${nameOf(measure)}${when}. ${pairs.join('; ')}.`;
  }
  const things = description.things ?? 'rows';
  const listed = counted(rows.length, things);
  if (truncated) return `There are more ${things} than the ${rows.length.toLocaleString('en-US')} that could be read.`;
  return description.isLimited
    ? `Here are ${listed}.`
    : `There are ${listed}${description.things ? ' that match' : ''}.`;
}

function areComparable({ description, keys }: Reading): boolean {
  const differs = ({ cells }: Column) => cells.some((cell) => cell?.text !== cells[0]?.text);
  const isOdd = (key: Column) =>
    (UNIT_NAME.test(headWord(key.label.replace(/[ _](name|code)$/i, ''))) && differs(key)) ||
    key.cells.some((cell) => cell && isTotalLabel(cell.text));
  return !description.isMixed && !keys.some(isOdd);
}

/**
 * The columns that name a row. A group needs all of its keys, and a record only as many as tell it from the others. An
 * id is used only where nothing else does, so that one of a city's orders is not called by its city.
 */
function namingKeys({ keys, description }: Reading, rows: number[]): Column[] | undefined {
  const choices = [keys.filter(({ kind }) => kind !== 'code'), keys].flatMap((some) =>
    description.things ? some.map((_, at) => some.slice(0, at + 1)) : [some],
  );
  return choices.find((some) => some.length <= MAX_KEYS && areToldApart(some, rows));
}

function areToldApart(keys: Column[], rows: number[]): boolean {
  const names = rows.map((row) => JSON.stringify(keys.map(({ cells }) => cells[row]?.text)));
  return keys.length > 0 && new Set(names).size === rows.length;
}

function rowName(keys: Column[], row: number): string {
  const nameIn = (key: Column) => {
    const [cell, period] = [key.cells[row], periodAt(key, row)];
    if (!cell?.text.trim()) return `no ${lowerFirst(nameOf(key))}`;
    if (period && key.periods?.isOfFigures) return phraseOf(period).replace(/^(in|on) /, '');
    const value = valueAt(key, row, MAX_NAME_CHARS);
    return /\p{L}/u.test(value) && !period && cell.type !== 'boolean' ? value : `${lowerFirst(nameOf(key))} ${value}`;
  };
  return keys.map(nameIn).join(' / ');
}

function periodAt({ periods, cells }: Column, row: number): RowPeriod | undefined {
  return periods && rowPeriod(periods, cells[row] ?? null);
}

function phraseOf({ phrase, mark }: RowPeriod): string {
  return mark ? `${phrase} (${mark})` : phrase;
}

function valueAt(column: Column, row: number, maxChars = MAX_VALUE_CHARS): string {
  const [cell] = displayCells({ ...column, cells: [column.cells[row] ?? null] });
  if (cell?.type === 'number' && cell.text.length > maxChars) return 'a very long number';
  return cell ? clip(oneLine(cell.text), maxChars) || 'blank' : 'no value';
}

const nameOf = ({ label }: Column) => clip(oneLine(label), MAX_NAME_CHARS) || 'Value';
const counted = (count: number, things: string) => `${count.toLocaleString('en-US')} ${things}`;
const ended = (sentence: string) => (/[.!?…。]$/.test(sentence) ? sentence : `${sentence}.`);
