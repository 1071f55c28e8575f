import { UTC, type Zones } from '../../core/time.ts';
import type { Block, Source } from '../../sql/query.ts';
import type { Column, Schema, Table } from '../../sql/schema.ts';
import { clauseAt } from '../../sql/select-clauses.ts';
import { contains, covers, type Rewrite, type Span } from '../../sql/statement.ts';
import type { Render } from '../../sql/time-syntax.ts';
import { foldedName } from '../../sql/tokens.ts';
import { ColumnQuery, withPlainUses } from './column-uses.ts';
import type { TimeColumns } from './time-columns.ts';
import { subtractedDayStarts, type TimeColumn, type TimeValue } from './time-values.ts';
import { unconvertedDoubt } from './unconverted-times.ts';
import { ZonePlan } from './zone-plan.ts';

/**
 * Rewrites a query that has passed the guard, so that its days begin in the reporting zone. In Berlin, on MySQL:
 *
 *     SELECT DATE(t) FROM orders WHERE t >= '2026-01-01'
 *
 * becomes the following, whose first condition lets the engine use an index on `t`.
 *
 *     SELECT DATE(CONVERT_TZ(t, 'UTC', 'Europe/Berlin')) FROM orders
 *     WHERE (t >= '2026-01-01' - INTERVAL 2 DAY AND CONVERT_TZ(t, 'UTC', 'Europe/Berlin') >= '2026-01-01')
 */
export async function applyZones(sql: string, schema: Schema, zones: Zones, times: TimeColumns) {
  const written = new ColumnQuery(sql, schema);
  const columns = new Map<Column, TimeColumn>();
  let viewDoubt: string | undefined;
  for (const [table, read] of columnsRead(written)) {
    for (const [column, time] of await times.among(table, read)) columns.set(column, time);
    for (const column of read) {
      const zone = columns.has(column) ? undefined : await times.cutElsewhere(table, column);
      if (!zone) continue;
      viewDoubt = `The view ${table.name} works out ${column.name} in ${zone}, not in ${zones.timeZone}, so rows near midnight may count for another day.`;
    }
  }

  const toConvert = new Set([...columns].flatMap(([column, { zone }]) => (zone === null ? [] : column)));
  const query = toConvert.size > 0 ? withPlainUses(written, toConvert) : written;
  const plan = new ZonePlan(query, columns, zones);
  const write = () => {
    const rewrites = rewritesFor(query, plan, zones);
    return rewrites.length > 0 ? query.rewritten(query.all, rewrites) : sql;
  };
  const doubts = [viewDoubt, await unconvertedDoubt(written, columns, zones, times), plan.handOffsets.doubt()];
  return {
    sql: write(),
    /** Leaves timestamps without a zone in their own type, for where an engine rejects the zoned one, as a cast may. */
    withPlainTypes() {
      plan.keepPlainTypes();
      return write();
    },
    /** Sentences for the reader, where the reporting zone could not be applied or the query's meaning was guessed. */
    doubts: doubts.filter((doubt) => doubt !== undefined),
  };
}

function rewritesFor(query: ColumnQuery, plan: ZonePlan, zones: Zones): Rewrite[] {
  const rewrites: Rewrite[] = [];
  const add = (span: Span, write: (render: Render) => string) => {
    // A rewrite may include the text of its own span. Only rewrites that were added after it apply to that text.
    const place = rewrites.length;
    const applies = (other: Rewrite, index: number) => index > place || !covers(other.span, span);
    const render: Render = (part) => query.rewritten(part, rewrites.filter(applies));
    rewrites.push({ span, write: () => write(render) });
  };

  const { time, quoteText } = query.dialect;
  const values = plan.values.filter((value) => needsConverting(query, value, plan.values));
  for (const value of values) {
    const bounds = indexBounds(query, value);
    if (bounds) add(value.term.span, (render) => `(${bounds(render)} AND ${render(value.term.span)})`);
    const output = nameToKeep(query, value);
    if (output) add(output.span, (render) => `${render(output.span)} AS ${output.name}`);
  }
  for (const span of time.hasZonedType ? subtractedDayStarts(query) : []) {
    add(span, (render) => `CAST(${render(span)} AS timestamp)`);
  }
  for (const { span, write } of plan.localUnixTimes) {
    add(span, (render) => write((timestamp) => time.convert(timestamp, zones.timeZone, UTC), render));
  }
  for (const { span, zone, wanted, write, stored } of values) {
    const convert = (timestamp: string) => time.convert(timestamp, zone, wanted);
    // A bare name could come to mean the converted output of that name.
    const column = stored && query.text(span, [[stored.field.span, query.qualified(stored.field)]]);
    add(span, (render) => (write ? write(convert, render) : convert(column ?? render(span))));
  }
  for (const value of plan.values.filter((each) => isSortKey(query, each) && each.zone !== null)) {
    const { field } = value.stored ?? {};
    if (field) add(field.span, () => query.qualified(field));
  }
  for (const { span, text } of plan.literals) add(span, () => quoteText(text));
  return rewrites;
}

/** The columns that the query may read, by their table. It errs on the side of too many. */
function columnsRead(query: ColumnQuery): Map<Table, Column[]> {
  const names = new Set(query.tokens.map(foldedName));
  const whole = query.readWhole();
  const inPart = query.blocks.flatMap(({ sources }) => sources.filter((source) => !whole.has(source)));
  const hasStar = query.some(query.all, (at) => query.takesAllColumns(at));
  const read = new Map<Table, Column[]>();
  for (const { table, name } of query.relations) {
    if (!table) continue;
    const isOwn = (source: Source) => source.table?.start === name.start;
    const isWhole = [...whole].some(isOwn) || (hasStar && !inPart.some(isOwn));
    const isRead = (column: Column) =>
      isWhole || names.has(column.name.toLowerCase()) || read.get(table)?.includes(column);
    read.set(table, table.columns.filter(isRead));
  }
  return read;
}

/** An output that is named after a column keeps that name: `SELECT t` becomes `SELECT CONVERT_TZ(t, …) AS t`. */
function nameToKeep(query: ColumnQuery, { span, stored }: TimeValue): { span: Span; name: string } | undefined {
  const isColumn = query.columnUses.some((use) => covers(use, span));
  const item = query.items(query.blockAt(span.from)?.list).find((candidate) => covers(candidate, span));
  if (!item || !(isColumn || stored)) return undefined;
  // In `DISTINCT ON (a) t`, the first item starts after the brackets.
  const output = { ...item, from: query.word(item.from) === 'on' ? query.partner(item.from + 1) + 1 : item.from };
  if (!covers(output, span)) return undefined;
  const form = query.text(output, [[span, '@']]).replace(/\s/g, '');
  const isNamed = query.dialect.namesOutputs
    ? /^(\(*@\)*|cast\(@as\w+\))$/i.test(form) || (output.to === span.to + 3 && /^@::\w+$/.test(form))
    : isColumn && /^\(*@\)*$/.test(form);
  return isNamed ? { span: output, name: query.tokens[isColumn ? span.to - 1 : span.from]?.text ?? '' } : undefined;
}

/**
 * Whether a time must be converted. Where the stored value gives the same result it is left alone, so that the engine's
 * indexes still apply: in `ORDER BY t`, `WHERE t IS NULL` and `ON a.t = b.t`.
 */
function needsConverting(query: ColumnQuery, value: TimeValue, all: TimeValue[]): boolean {
  const { span, term, stored, zone, wanted } = value;
  if (zone === wanted && !(stored && query.dialect.time.isText)) return false;
  if (!stored) return true;
  const block = query.blockAt(span.from);
  const isAlone = covers(span, term.span);
  if (isAlone && isSortKey(query, value)) return false;
  // After a UNION, ORDER BY names an output.
  if (isAlone && block?.isArm && query.only(span) && contains(block.order, span.from) && isTopLevel(query, block, span))
    return false;
  if (!isFilter(query, span) || term.operator === undefined) return true;
  if (term.span.from === span.from && /^is (not )?null$/.test(query.key({ from: span.to, to: term.span.to })))
    return false;
  const sides = query.split(term.span, [term.operator]);
  const isLikeStored = (side: Span) =>
    all.some(
      (other) => covers(other.span, side) && other.stored?.isSortable && other.zone === zone && other.wanted === wanted,
    );
  return !(query.word(term.operator) === '=' && sides.every(isLikeStored));
}

/** Whether a column is by itself a key of GROUP BY, or of an ORDER BY that may use columns which are not outputs. */
function isSortKey(query: ColumnQuery, { span, term, stored }: TimeValue): boolean {
  const block = query.blockAt(span.from);
  if (!block || !stored?.isSortable || !covers(span, term.span) || !covers(stored.field.span, span)) return false;
  const level = query.levelOf(span.from);
  if (contains(block.group, span.from)) return isTopLevel(query, block, span);
  const isInOrder = query.topLevel({ from: level.from, to: span.from }).some((at) => query.word(at) === 'order');
  // In an aggregate, as in `WITHIN GROUP (ORDER BY t)`, the key may also be the value.
  const sortsRows = isTopLevel(query, block, span)
    ? !block.isDistinct && !block.isArm
    : query.word(level.from - 2) === 'over';
  return isInOrder && sortsRows && !block.group;
}

function isTopLevel(query: ColumnQuery, block: Block, span: Span): boolean {
  return query.levelOf(span.from).from <= block.whole.from;
}

function isFilter(query: ColumnQuery, span: Span): boolean {
  return /^(where|from)$/.test(clauseAt(query.blockAt(span.from), span.from) ?? '');
}

/**
 * A converted column cannot be looked up in an index. So where a filter compares one with something, this gives a wider
 * condition on the stored value, which the comparison implies. For `t >= '2026-01-01'` on MySQL, it is `t >=
 * '2026-01-01' - INTERVAL 2 DAY`.
 */
function indexBounds(query: ColumnQuery, { span, term, stored }: TimeValue): ((render: Render) => string) | undefined {
  const { operator: at } = term;
  if (!stored || at === undefined || !isFilter(query, span) || !covers(stored.field.span, span)) return undefined;
  // An ASOF join takes exactly one inequality.
  if (query.find(query.blockAt(at)?.from, 'asof').length > 0) return undefined;
  const end = /^[=>]$/.test(query.word(at + 1)) ? at + 2 : at + 1;
  const operator = query.key({ from: at, to: end }).replace(' ', '');
  const left = { from: term.span.from, to: at };
  const right = { from: end, to: term.span.to };
  let [low, high]: (Span | undefined)[] = [];
  if (operator === 'between' && covers(span, left)) {
    const ands = query.topLevel(right).filter((index) => query.word(index) === 'and');
    [low, high] = query.split(right, ands);
  } else if (/^([<>]=?|=)$/.test(operator) && (covers(span, left) || covers(span, right))) {
    const [other, upward] = covers(span, left) ? [right, '>'] : [left, '<'];
    if (operator === '=' || operator[0] === upward) low = other;
    if (operator === '=' || operator[0] !== upward) high = other;
  }
  const limits = [low, high].filter((limit) => limit !== undefined);
  if (limits.length === 0 || !limits.every((limit) => isPlainTime(query, limit))) return undefined;
  const { widen } = query.dialect.time;
  const column = query.qualified(stored.field);
  return (render) =>
    [low && `${column} >= ${widen(render(low), 'earlier')}`, high && `${column} <= ${widen(render(high), 'later')}`]
      .filter(Boolean)
      .join(' AND ');
}

/** Whether an operand is whole, and can safely have days added to it. A zero date cannot, nor can `ANY (…)`. */
function isPlainTime(query: ColumnQuery, span: Span): boolean {
  const only = query.only(span);
  if (only?.kind === 'string' || only?.kind === 'number') return /^'(19|20)\d\d-\d\d-\d\d/.test(only.text);
  const isOdd = (at: number) => /^(any|all|some|symmetric|is|collate|[=<>&@~#?])$/.test(query.word(at));
  return span.from < span.to && !query.topLevel(span).some(isOdd);
}
