import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/session.ts';
import type { DateColumn } from './classify-column.ts';
import { FileFault } from './file-fault.ts';
import { STAGED } from './staging.ts';
import { type Conversion, plainText, present } from './survey-column.ts';

type Order = 0 | 1;

/** The first lines that do not parse with the day first and with the month first, and where the two differ. */
interface Trial {
  failures: [number | null, number | null];
  differs: number | null;
  /** There are more months than years, so `Jan-24, Feb-24` are months of 2024 rather than the 24th of each. */
  runsByMonth: boolean;
}

const FIX = 'Write dates as YYYY-MM-DD.';

function parsed({ spellings, cell }: DateColumn, order: Order): string {
  const formats = [...new Set(spellings.map(({ formats }) => formats[order]))];
  const text = [...new Set(spellings.flatMap(({ rewrites }) => rewrites))].reduce(
    (sql, [pattern, replacement]) =>
      `regexp_replace(${sql}, ${singleQuoted(pattern)}, ${singleQuoted(replacement)}, 'g')`,
    cell,
  );
  // Nanoseconds with a zone make a type of their own, which has no direct cast.
  const attempts = formats.map((format) => {
    const attempt = `try_strptime(${text}, ${singleQuoted(format)})`;
    return format.includes('%n') ? `${attempt}::TIMESTAMPTZ::TIMESTAMP` : `${attempt}::TIMESTAMP`;
  });
  return `coalesce(${attempts})`;
}

async function tryOrders(connection: DuckDBConnection, column: DateColumn): Promise<Trial> {
  const [trial] = await selectRows<Trial>(
    connection,
    `SELECT [min(line) FILTER (a IS NULL), min(line) FILTER (b IS NULL)] AS failures, min(line) FILTER (a <> b) AS differs,
       bit_count(bit_or(1 << month(a))) > max(year(a)) - min(year(a)) + 1 AS "runsByMonth"
     FROM (SELECT line, ${parsed(column, 0)} AS a, ${parsed(column, 1)} AS b
           FROM ${STAGED} WHERE ${present(column.cell)} IS NOT NULL)`,
  );
  return trial as Trial;
}

function workingOrders({ failures }: Trial): Order[] {
  return ([0, 1] as const).filter((order) => failures[order] === null);
}

/** Whether the day or the month comes first is decided on the whole column, then on the file's other columns. */
export async function convertDates(
  connection: DuckDBConnection,
  columns: DateColumn[],
): Promise<Map<string, Conversion>> {
  const trials: [DateColumn, Trial][] = [];
  for (const column of columns) trials.push([column, await tryOrders(connection, column)]);
  const proven = new Set(trials.map(([, trial]) => workingOrders(trial)).flatMap((o) => (o.length === 1 ? o : [])));
  return new Map(trials.map(([column, trial]) => [column.cell, convertOrKeep(column, trial, proven)]));
}

function convertOrKeep(column: DateColumn, trial: Trial, proven: Set<Order>): Conversion {
  try {
    return convert(column, trial, proven);
  } catch (error) {
    if (!(error instanceof FileFault) || !column.spellings.some(({ isLoose }) => isLoose)) throw error;
    return {
      sql: plainText(column.cell),
      comment: 'Dates as text: parse them before comparing them.',
      caveat: `"${column.name}" holds dates that could not be read for certain. They are text, which is not in order of time.`,
    };
  }
}

function convert(column: DateColumn, trial: Trial, proven: Set<Order>): Conversion {
  const { spellings } = column;
  const short = spellings.find(
    ({ shortYear, formats }) => shortYear && (formats[0].includes('%d') || !trial.runsByMonth),
  );
  if (short) throw column.fault(short.line, `the year has two digits, which leaves its place or century open. ${FIX}`);
  const odd = spellings.find(
    ({ hasDate, hasZone }) => hasDate !== spellings[0]?.hasDate || hasZone !== spellings[0].hasZone,
  );
  if (odd) throw column.fault(odd.line, 'some cells have a date or a time zone, and others do not. Write them alike.');

  let orders = workingOrders(trial);
  if (!spellings[0]?.hasDate) {
    const isTimeOfDay = orders.length > 0 && !spellings.some(({ isDuration }) => isDuration);
    return isTimeOfDay ? { sql: `${parsed(column, 0)}::TIME` } : convertDurations(column);
  }
  if (orders.length === 2 && trial.differs !== null) {
    if (proven.size !== 1) {
      throw column.fault(trial.differs, `the day or the month may come first, and no other date tells which. ${FIX}`);
    }
    orders = [...proven];
  }
  const [order] = orders;
  if (order === undefined) {
    const line = Math.max(...trial.failures.map(Number));
    throw column.fault(line, `the date does not exist, or is not written like those before it or in English. ${FIX}`);
  }
  const type = spellings[0].hasZone ? 'TIMESTAMPTZ' : spellings.some(({ hasTime }) => hasTime) ? 'TIMESTAMP' : 'DATE';
  const monthly = spellings.every(({ formats }) => !formats[order].includes('%d'));
  return { sql: `${parsed(column, order)}::${type}`, comment: monthly ? 'A month, as its first day.' : undefined };
}

/** Such as `36:15:00`, which is no time of day. */
function convertDurations(column: DateColumn): Conversion {
  const odd = column.spellings.find(({ sample, isDuration }) => !isDuration && !/^\d+:\d\d:\d\d(\.\d+)?$/.test(sample));
  if (odd) throw column.fault(odd.line, 'the column holds more than times of day. Write durations as HH:MM:SS.');
  return { sql: durationSql(column.cell) };
}

export function durationSql(cell: string): string {
  return `(${plainText(present(cell))})::INTERVAL`;
}
