import { wordSet } from '../../sql/dialect.ts';
import type { Column, Schema, Table } from '../../sql/schema.ts';
import { selectAt, splitAlias } from '../../sql/select-clauses.ts';
import { covers, type Span, Statement } from '../../sql/statement.ts';
import { isName, type Token, unquoted } from '../../sql/tokens.ts';
import { UTC, type Zones } from '../time-zone.ts';
import { findConversions, isOffsetBetween, minutesAddedAt } from './own-conversions.ts';

/** What a view's definition tells of the times in one of its columns. */
export interface ViewColumn {
  /** The zone that the view has put them in, where that need not be the stored-in zone. */
  zone?: string;
  /** What it has cut into days, months or hours without converting it. */
  cutFrom: ({ table: Table; column: Column } | 'clock')[];
}

/** One item of a select list in a definition. */
interface Output {
  statement: Statement;
  name: string;
  value: Span;
}

const CALENDAR_WORDS = wordSet(`
  date date_trunc date_part date_format to_char strftime year quarter month week yearweek weekday dayofweek dayofmonth
  dayname monthname dow isodow`);
const folded = (token: Token | undefined) => (isName(token) ? unquoted(token).toLowerCase() : '');

/** Follows a column by its name through the view's definition, and through those of the views behind it. */
export function traceViewColumn(view: Table, column: Column, schema: Schema, zones: Zones): ViewColumn {
  const { time } = schema.dialect;
  const tables = new Set([view]);
  const outputs: Output[] = [];
  for (const { kind, definition } of tables) {
    if (kind !== 'view' || !definition) continue;
    const statement = new Statement(definition, schema.dialect);
    const mentioned = new Set(statement.tokens.map(folded));
    for (const table of schema.tables) if (mentioned.has(table.name.toLowerCase())) tables.add(table);
    outputs.push(...outputsOf(statement));
  }

  const names = new Set([column.name.toLowerCase()]);
  let [isCut, readsClock] = [false, false];
  for (const name of names) {
    for (const { statement, value } of outputs.filter((output) => output.name === name)) {
      const conversion = findConversions(statement).findLast(({ span }) => covers(value, span));
      const addsOffset = (at: number) => isOffsetBetween(minutesAddedAt(statement, at), zones.storedIn, zones.timeZone);
      if (conversion || statement.some(value, addsOffset))
        return { zone: conversion?.to ?? zones.timeZone, cutFrom: [] };
      isCut ||= statement.some(value, (at) => takesCalendarPart(statement, at));
      readsClock ||= time.utcReadings(statement).some(({ span }) => covers(value, span));
      for (const token of statement.tokens.slice(value.from, value.to)) if (isName(token)) names.add(folded(token));
    }
  }

  const sources = [...tables]
    .filter(({ kind }) => kind !== 'view')
    .flatMap((table) => table.columns.map((source) => ({ table, column: source })))
    .filter(({ column: { name, type } }) => names.has(name.toLowerCase()) && time.columnKind(type));
  const kinds = new Set(sources.map((source) => time.columnKind(source.column.type)));
  // A zoned value that is cast to a plain one shows the session's clock.
  const ownZone = kinds.has('zoned') ? zones.timeZone : kinds.has('utc') || readsClock ? UTC : undefined;
  return {
    zone: kinds.has('plain') ? undefined : ownZone,
    cutFrom: isCut ? [...sources, ...(readsClock && sources.length === 0 ? (['clock'] as const) : [])] : [],
  };
}

function takesCalendarPart(statement: Statement, at: number): boolean {
  const isUsed = /^(\(|from)$/.test(statement.word(at + 1)) || /^(:|as)$/.test(statement.word(at - 1));
  return CALENDAR_WORDS.has(statement.word(at)) && isUsed && statement.tokens[at + 2]?.text !== "'%s'";
}

function outputsOf(statement: Statement): Output[] {
  // `CREATE VIEW v (a, b) AS …` names the outer SELECT's items.
  const opener =
    statement.word(0) === 'create'
      ? statement.topLevel(statement.all).find((at) => /^(\(|as)$/.test(statement.word(at)))
      : undefined;
  const listed = opener && statement.word(opener) === '(' ? statement.items(statement.levelOf(opener + 1)) : [];
  return statement.tokens.flatMap((_, at) => {
    const select = statement.word(at) === 'select' ? selectAt(statement, at) : undefined;
    return statement.items(select?.list).map((item, index) => {
      const { value, alias } = splitAlias(statement, item);
      const given = statement.levelOf(at).from === 0 ? listed[index] : undefined;
      const name = given ? statement.tokens[given.from] : (alias ?? statement.tokens[item.to - 1]);
      return { statement, name: folded(name), value };
    });
  });
}
