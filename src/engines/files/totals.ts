import type { DuckDBConnection } from '@duckdb/node-api';
import { z } from 'zod';
import { selectRows } from '../duckdb/session.ts';
import { STAGED } from './staging.ts';
import { type Entry, type Match, Span } from './total-evidence.ts';

/** SQL for the cells of a staged row. */
export interface RowCells {
  all: string[];
  labels: string[];
  amounts: string[];
}

export interface Totals {
  removed: number;
  /** What a reader must know, where the evidence leaves a doubt. */
  caveat?: string;
}

/**
 * Evidence is the odds against chance, as a power of ten. Below `DOUBTFUL` a row is plain data. It is left out without
 * a warning from `CERTAIN` on, or from `LIKELY` on if its label says so too.
 */
const DOUBTFUL = 2.3;
const LIKELY = 3;
const CERTAIN = 4;
/** A few rows of statistics may follow one another at the end of a table. */
const END_ROWS = 5;
/** More columns than these add time and memory, and little evidence. */
const MAX = { all: 15, labels: 4, amounts: 12 };

/**
 * Follows the rows in one direction, and takes each that sums up the rows before it for a total. Totals nest: one may
 * reach back to the start of the table, or to an earlier total of its own level or a higher one.
 */
class Reading {
  readonly totals: Match[] = [];
  readonly #isStrict: boolean;
  readonly #whole = new Span();
  #open = [{ span: this.#whole, level: Infinity }];
  /** The latest rows with the same first label, since a group before them may have no total or a wrong one. */
  #group = new Span();
  #previous?: Entry;
  #seen = 0;
  /** The line of the first row that may be a summary, though it does not add up. */
  suspect?: number;

  /** A strict reading passes over a row that looks like data and whose sum could be chance. */
  constructor(isStrict: boolean) {
    this.#isStrict = isStrict;
  }

  take(entry: Entry, rowsLeft: number): void {
    this.#seen += 1;
    const total = this.#match(entry, rowsLeft);
    if (total) {
      const level = Math.max(-1, ...this.#open.slice(total.depth + 1).map((inner) => inner.level)) + 1;
      this.#open = [...this.#open.filter((outer) => outer.level > level), { span: new Span(), level }];
      this.totals.push(total);
    } else if (this.#open.at(-1)?.span.nearlyMatches(entry) || (rowsLeft === 0 && this.#whole.mayEndWith(entry))) {
      this.suspect ??= entry.line;
    }
    if (total || entry.labels[0] !== this.#previous?.labels[0]) this.#group = new Span();
    if (!total) for (const span of [this.#group, ...this.#open.map((open) => open.span)]) span.add(entry);
    this.#previous = entry;
  }

  #match(entry: Entry, rowsLeft: number): (Match & { depth: number }) | undefined {
    for (let depth = this.#open.length - 1; depth >= 0; depth--) {
      const match = this.#open[depth]?.span.match(entry, rowsLeft < END_ROWS);
      // Before the end, a sum of both totals and loose rows is unusual, though a series such as Fibonacci's is full of them.
      const isRunning = depth < this.#open.length - 1 && this.#previous?.line !== this.totals.at(-1)?.line;
      if (!match || match.evidence < 0) continue;
      const isPlain = match.evidence < (match.standsOut ? 1.5 : CERTAIN);
      if (rowsLeft === 0 || !(isPlain && (this.#isStrict || isRunning))) return { ...match, depth };
    }
    // A long table has many groups, and so many chances.
    const match = this.#group.match(entry, false);
    const evidence = match?.isLabelled ? match.evidence - 2 * Math.log10(this.#seen) : -1;
    return match && evidence >= LIKELY ? { ...match, evidence, depth: this.#open.length } : undefined;
  }

  /** True when the table ends with one of the totals, which then account for every row. */
  get isClosed(): boolean {
    return this.totals.length > 0 && this.totals.at(-1)?.line === this.#previous?.line;
  }

  /** The totals support each other, since each starts where the one before it ended. */
  get evidence(): number {
    const distinct = new Map(this.totals.map(({ key, evidence }) => [key, evidence]));
    const most = this.totals.reduce((rows, total) => Math.max(rows, total.rows), 0);
    const ending = !this.isClosed ? -1.5 : most > 2 ? 1 : most > 1 ? 0.5 : 0;
    return [...distinct.values()].reduce((sum, evidence) => sum + evidence, ending);
  }
}

const StreamedRow = z.tuple([z.number(), z.number(), z.string()], z.number().nullable());

/** A chance match spoils the totals after it, so there is one reading that takes every match and one that is strict. */
async function read(connection: DuckDBConnection, from: string, order: 'ASC' | 'DESC', rows: number) {
  const readings = [new Reading(false), new Reading(true)];
  let rowsLeft = rows;
  const result = await connection.stream(`${from} ORDER BY line ${order}`);
  for await (const chunk of result.yieldRows()) {
    for (const row of chunk) {
      const [line, layout, labels, ...amounts] = StreamedRow.parse(row);
      const entry = { line, layout, labels: labels.split('\0'), amounts };
      rowsLeft -= 1;
      for (const reading of readings) reading.take(entry, rowsLeft);
    }
  }
  return readings;
}

/** Writes the rows that have an amount to a table of entries, and counts them. */
async function stageEntries(connection: DuckDBConnection, table: string, cells: RowCells): Promise<number> {
  const bits = cells.all.slice(0, MAX.all).map((cell, index) => {
    return `CASE WHEN ${cell} IS NULL THEN 0 WHEN regexp_matches(${cell}, '\\d') THEN ${3 * 4 ** index} ELSE ${4 ** index} END`;
  });
  const labels = cells.labels.slice(0, MAX.labels).map((cell) => `coalesce(left(${cell}, 80), '')`);
  // Identifiers tend to come first, and amounts last.
  const amounts = cells.amounts.slice(-MAX.amounts);
  const names = amounts.map((_, index) => `n${index}`);
  await connection.run(`
    CREATE OR REPLACE TABLE ${table} AS
    SELECT line, layout, labels, ${names.map((name) => `if(abs(${name}) < 1e100, ${name}, NULL)`)}
    FROM (SELECT line, (${bits.join(' + ')})::INTEGER AS layout, concat_ws(chr(0), ${[...labels, "''"]}) AS labels,
            ${amounts.map((amount, index) => `TRY((${amount})::DOUBLE) AS ${names[index]}`)} FROM ${STAGED})
    WHERE coalesce(${names}) IS NOT NULL`);
  const [counted] = await selectRows<{ n: number }>(connection, `SELECT count(*)::INTEGER AS n FROM ${table}`);
  return counted?.n ?? 0;
}

/** Removes the staged rows that add up other rows, above or below them, since a sum would count those twice. */
export async function removeTotals(connection: DuckDBConnection, cells: RowCells, place: string): Promise<Totals> {
  if (cells.amounts.length === 0) return { removed: 0 };
  const table = 'staging.main.entries';
  const rows = await stageEntries(connection, table, cells);
  const down = await read(connection, `FROM ${table}`, 'ASC', rows);
  const isSettled = down.some(({ isClosed, evidence }) => isClosed && evidence >= LIKELY);
  const up = isSettled ? [] : await read(connection, `FROM ${table}`, 'DESC', rows);
  // Totals above their rows are rarer, and a table that is sorted by size starts with a large number anyway.
  const weigh = (reading: Reading) => reading.evidence - (up.includes(reading) && reading.isClosed ? 0.75 : 0);
  const best = [...down, ...up].reduce((a, b) => (weigh(b) > weigh(a) ? b : a));
  const lines = weigh(best) >= DOUBTFUL ? best.totals.map(({ line }) => line) : [];
  const last = lines.at(-1) ?? down.at(-1)?.suspect;
  if (last === undefined) return { removed: 0 };

  const isCertain = weigh(best) >= (best.totals.some(({ isLabelled }) => isLabelled) ? LIKELY : CERTAIN);
  const endsTable = lines.length > 0 && down.includes(best) && best.isClosed;
  const isLikely = endsTable && (best.evidence >= LIKELY || best.totals.some(({ rows }) => rows > 2));
  const doubt = `The numbers on ${place} ${last} of the file may be a total or an average of other rows.`;
  if (!isCertain && !isLikely) return { removed: 0, caveat: `${doubt} They were counted as data.` };
  await connection.run(`DELETE FROM ${STAGED} WHERE line IN (SELECT unnest([${lines}]))`);
  if (!isCertain) return { removed: lines.length, caveat: `${doubt} They were left out.` };
  const beyond = `The total on ${place} ${last} of the file was left out. The rows ${up.includes(best) ? 'above' : 'below'} it were counted as data, and may include other totals.`;
  return { removed: lines.length, caveat: best.isClosed ? undefined : beyond };
}
