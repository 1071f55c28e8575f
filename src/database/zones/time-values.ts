import type { Block, Field, Source } from '../../sql/query.ts';
import type { Column } from '../../sql/schema.ts';
import { splitAlias } from '../../sql/select-clauses.ts';
import { contains, covers, type Span } from '../../sql/statement.ts';
import type { UtcUse } from '../../sql/time-syntax.ts';
import { UTC } from '../time-zone.ts';
import { type ColumnQuery, folded } from './column-uses.ts';
import { type Term, termOf } from './terms.ts';
import type { TimeColumn } from './time-columns.ts';

/** A place where a query has a moment in time. As in `TimeSyntax`, a zone of null stands for the zoned type. */
export interface TimeValue {
  span: Span;
  term: Term;
  /** The zone that the engine gives it in. */
  zone: string | null;
  /** The zone that it would be in without any conversion of ours, which is what the SQL's own conversions assume. */
  original: string | null;
  /** The zone that the query needs it in. */
  wanted: string | null;
  /** False once the query has cut it to a day or the like, or mixed it with something else. */
  isMoment: boolean;
  /** Where it is a table's column, or the `min` or `max` of one. */
  stored?: { field: Field; isSortable: boolean };
  /** How to put a conversion in, where that is not simply round the span. */
  write?: UtcUse['write'];
}

const NUMBER_TYPE = /int(eger)?$|^(decimal|double)/i;

/** The uses of the tables' own time columns. Each is wanted in `usual` until a rule says otherwise. */
export function storedValues(query: ColumnQuery, columns: Map<Column, TimeColumn>, usual: string | null): TimeValue[] {
  return query.columnUses.flatMap((use) => {
    const field = query.field(use);
    const column = field && columns.get(field.column);
    if (!field || !column) return [];
    const { zone, isSortable } = column;
    // Converting the latest time, and not each time, lets the engine find it in an index.
    const call = { from: use.from - 2, to: use.to + 1 };
    const isExtreme =
      /^(min|max)$/.test(query.word(call.from)) &&
      query.isBracketed({ from: use.from - 1, to: call.to }) &&
      !/^(over|filter)$/.test(query.word(call.to));
    const span = isExtreme && isSortable ? call : use;
    const term = termOf(query, span);
    return { span, term, zone, original: zone, wanted: usual, isMoment: true, stored: { field, isSortable } };
  });
}

/** The readings of the clock, and the Unix times that are made into timestamps. */
export function computedValues(query: ColumnQuery, usual: string | null): TimeValue[] {
  const { time } = query.dialect;
  const value = (span: Span, zone: string | null): TimeValue => {
    return { span, term: termOf(query, span), zone, original: zone, wanted: usual, isMoment: true };
  };
  const isNumber = (span: Span) => {
    const uses = query.columnUses.filter((use) => covers(span, use));
    return uses.length > 0 && uses.every((use) => NUMBER_TYPE.test(query.field(use)?.column.type ?? ''));
  };
  const inUtc = time
    .utcReadings(query, isNumber)
    .map(({ span, isPart, write }) => ({ ...value(span, UTC), isMoment: !isPart, write }));
  if (!time.hasZonedType) return inUtc;
  const zoned = [
    ...query.calls('now', 'to_timestamp').map(({ span }) => span),
    ...query.find(query.all, 'current_timestamp').map((at) => ({ from: at, to: at + 1 })),
  ];
  return [...inUtc, ...zoned.map((span) => value(span, null))];
}

/** The item of a subquery's or a CTE's select list that a name stands for. */
export function outputMeant(query: ColumnQuery, use: Span): Span | undefined {
  const name = folded(query.tokens[use.to - 1]);
  const seen = new Set<Block>();

  function search(sources: Source[]): Span | undefined {
    for (const source of sources) {
      const { block, names } = definitionOf(query, source);
      if (!block || seen.has(block) || contains(block.whole, use.from)) continue;
      seen.add(block);
      const items = query.items(block.list);
      const ownName = (item: Span) => folded(splitAlias(query, item).alias ?? query.tokens[item.to - 1]);
      const item = items.find((candidate, index) => (names[index] ?? ownName(candidate)) === name);
      const found = item ? splitAlias(query, item).value : undefined;
      const hasStar = items.length === 0 || query.own(block, block.list).some((at) => query.takesAllColumns(at));
      const behindStar = !found && hasStar ? search(block.sources) : undefined;
      if (found || behindStar) return found ?? behindStar;
    }
    return undefined;
  }
  return search(query.sourcesFor(use));
}

/** The term that holds a span, and the terms that go on to use its result through subqueries and CTEs. */
export function termsUsing(query: ColumnQuery, span: Span): Term[] {
  const outputs = query.columnUses
    .filter((use) => !query.field(use))
    .map((use) => ({ use, output: outputMeant(query, use) }));
  const reached = new Set([span]);
  for (const each of reached) for (const { use, output } of outputs) if (covers(output, each)) reached.add(use);
  return [...reached].map((each) => termOf(query, each));
}

/**
 * The starts of days, weeks or months that a query subtracts from one another or from dates. Each day between them must
 * count as a whole one, though in the zoned type the day on which summer time begins has only 23 hours.
 */
export function subtractedDayStarts(query: ColumnQuery): Span[] {
  const starts = query
    .calls('date_trunc')
    .filter(({ parts }) => parts.length === 2 && /^(day|week|month|quarter|year)$/i.test(query.literal(parts[0]) ?? ''))
    .map(({ span }) => span);
  const picks = query
    .calls('min', 'max', 'lag', 'lead', 'first_value', 'last_value')
    .map(({ span, parts: [picked] }) => {
      const windowEnd = Math.max(span.to + 1, query.partner(span.to + 1)) + 1;
      return { span: query.word(span.to) === 'over' ? { ...span, to: windowEnd } : span, picked };
    });
  const outputs = query.columnUses
    .filter((use) => !query.field(use))
    .map((span) => ({ span, picked: outputMeant(query, span) }));
  // What passes a start on is one too, so the list grows while it is read.
  for (const start of starts) {
    for (const { span, picked } of [...picks, ...outputs]) {
      if (picked && covers(picked, start) && covers(start, picked) && !starts.includes(span)) starts.push(span);
    }
  }

  const dates = [
    ...starts,
    ...query.columnUses.filter((use) => /^date$/i.test(query.field(use)?.column.type ?? '')),
    ...query.tokens.flatMap(({ text }, at) => {
      if (query.word(at) === 'current_date') return { from: at, to: at + 1 };
      return /^'\d{4}-\d\d-\d\d'$/.test(text)
        ? { from: at - Number(/^(date|timestamp)$/.test(query.word(at - 1))), to: at + 1 }
        : [];
    }),
  ];
  const isDifference = (a: Span, b: Span) => query.word(a.to) === '-' && b.from === a.to + 1;
  return starts.filter((start) => dates.some((date) => isDifference(start, date) || isDifference(date, start)));
}

/** The first SELECT of a subquery or a CTE, and the names that a list in brackets gives its columns. */
function definitionOf(query: ColumnQuery, { source, table, name }: Source) {
  const indexOf = (start?: number) => query.tokens.findIndex((token) => token.start === start);
  const cte = query.relations.find((relation) => relation.name.start === table?.start)?.cte;
  const namedAt = indexOf((cte ?? name)?.start);
  const listed = query.word(namedAt + 1) === '(' ? query.inside(namedAt + 1) : undefined;
  const after = cte ? { from: (listed?.to ?? namedAt) + 1, to: query.all.to } : source;
  const [opener] = table && !cte ? [] : query.find(after, '(');
  const body = opener === undefined ? undefined : query.inside(opener);
  return {
    block: query.blocks.find(({ whole }) => covers(body, whole) && query.levelOf(whole.from).from === body?.from),
    names: query.items(listed).map((item) => folded(query.tokens[item.from])),
  };
}
