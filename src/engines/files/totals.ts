import type { DuckDBConnection } from '@duckdb/node-api';
import { selectRows } from '../duckdb/session.ts';
import { isYear } from './find-header.ts';
import { STAGED, type StagedTable } from './staging.ts';
import { present } from './survey-column.ts';
import { type Entry, type Match, Span } from './total-evidence.ts';

/** SQL for the cells of a staged row. */
export interface RowCells {
  all: string[];
  labels: string[];
  amounts: string[];
}

type Direction = 'down' | 'up';

/**
 * A strict reading passes over a row that looks like data and whose sum could be chance, and a lenient one takes it. An
 * eager one even takes a row that repeats a group of one.
 */
type Manner = 'strict' | 'lenient' | 'eager';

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
/** Rows come from DuckDB in pages, so that memory does not grow with the file. */
const PAGE_ROWS = 2048;
/** A total of more than a page of rows is at least this many times the column's average. */
const OUTLIER = 200;
/** More columns than these add time and memory, and little evidence. */
const MAX = { all: 15, labels: 4, amounts: 12 };
/** How many labels are followed through a table, and how many of its last rows may be their totals. */
const KINDS = { followed: 200, totals: 12 };

/**
 * Follows the rows in one direction, and takes each that sums up the rows before it for a total. Totals nest: one may
 * reach back to the start of the table, or to an earlier total of its own level or a higher one.
 */
class Reading {
  readonly totals: Match[] = [];
  readonly #manner: Manner;
  readonly #whole = new Span();
  #open = [{ span: this.#whole, level: Infinity }];
  /** The latest rows with the same first label, since a group before them may have no total or a wrong one. */
  #group = new Span();
  /** The rows that share a label or a year wherever they are, since a table may end with a total for each currency. */
  readonly #kinds = new Map<string, Span>();
  #previous?: Entry;
  #seen = 0;
  /** The line of the first row that may be a summary, though it does not add up. */
  suspect?: number;
  /** The line of the first row whose formula combines other rows without being their total, as a profit does. */
  derived?: number;

  constructor(manner: Manner) {
    this.#manner = manner;
  }

  take(entry: Entry, rowsLeft: number): void {
    this.#seen += 1;
    const total = this.#match(entry, rowsLeft);
    if (total) {
      const level = Math.max(-1, ...this.#open.slice(total.depth + 1).map((inner) => inner.level)) + 1;
      this.#open = [...this.#open.filter((outer) => outer.level > level), { span: new Span(), level }];
      this.totals.push(total);
    } else if (
      entry.isComputed ||
      this.#open.at(-1)?.span.nearlyMatches(entry) ||
      (rowsLeft === 0 && this.#whole.mayEndWith(entry))
    ) {
      this.suspect ??= entry.line;
    }
    if (total || entry.labels[0] !== this.#previous?.labels[0]) this.#group = new Span();
    if (!total && entry.isComputed) this.derived ??= entry.line;
    const spans =
      total || entry.isComputed ? [] : [this.#group, ...this.#open.map((open) => open.span), ...this.#kindsOf(entry)];
    for (const span of spans) span.add(entry);
    this.#previous = entry;
  }

  #kindsOf({ labels, amounts }: Entry): Span[] {
    const years = amounts.slice(0, 1).map(String).filter(isYear);
    return [...labels, ...years].flatMap((label, column) => {
      const key = `${column} ${label}`;
      if (label && !this.#kinds.has(key) && this.#kinds.size < KINDS.followed) this.#kinds.set(key, new Span());
      return this.#kinds.get(key) ?? [];
    });
  }

  #match(entry: Entry, rowsLeft: number): (Match & { depth: number }) | undefined {
    for (let depth = this.#open.length - 1; depth >= 0; depth--) {
      const match = this.#open[depth]?.span.match(entry, rowsLeft < END_ROWS);
      // Before the end, a sum of both totals and loose rows is unusual, though a series such as Fibonacci's is full of them.
      const isRunning = depth < this.#open.length - 1 && this.#previous?.line !== this.totals.at(-1)?.line;
      if (!match || match.evidence < 0) continue;
      const isPlain = match.evidence < (match.standsOut ? 1.5 : CERTAIN);
      // A statement of income and costs goes from one such sum to the next.
      const isResult = match.isBalance && match.evidence >= 1.5;
      if (rowsLeft === 0 || !(isPlain && (this.#manner === 'strict' || (isRunning && !isResult))))
        return { ...match, depth };
    }
    const single = this.#manner === 'eager' && this.#open.at(-1)?.span.matchSingle(entry);
    if (single) return { ...single, depth: this.#open.length - 1 };
    // A long table has many groups, and so many chances.
    const match = this.#group.match(entry, false);
    const evidence = match?.isLabelled ? match.evidence - 2 * Math.log10(this.#seen) : -1;
    if (match && evidence >= LIKELY) return { ...match, evidence, depth: this.#open.length };
    const ofKind = (rowsLeft < KINDS.totals ? this.#kindsOf(entry) : [])
      .flatMap((span) => span.match(entry, false) ?? [])
      .find(({ evidence, rows }) => rows > 1 && evidence >= DOUBTFUL);
    // A row has several kinds, and each is a chance.
    return ofKind && { ...ofKind, evidence: ofKind.evidence - 1, depth: this.#open.length };
  }

  /** Takes a row that was passed over at the start for the total of all the others. False if it is not. */
  takeGrandTotal(entry: Entry): boolean {
    const hasGroups = this.isClosed && this.totals.some(({ rows }) => rows > 1);
    const total = hasGroups ? this.#whole.match(entry, true) : undefined;
    if (total) this.totals.unshift(total);
    return total !== undefined;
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

/** SQL for the staged rows that have an amount, as entries. */
function entriesSql(cells: RowCells): string {
  const bits = cells.all.slice(0, MAX.all).map((cell, index) => {
    const filled = 4 ** index;
    return `CASE WHEN ${present(cell)} IS NULL THEN 0 WHEN regexp_matches(${cell}, '\\d') THEN ${3 * filled} ELSE ${filled} END`;
  });
  const labels = cells.labels.slice(0, MAX.labels).map((cell) => `coalesce(left(${cell}, 80), '')`);
  // Identifiers tend to come first, and amounts last.
  const amounts = cells.amounts.slice(-MAX.amounts).map((amount) => `TRY((${amount})::DOUBLE)`);
  return `SELECT position, line, layout, labels, list_transform(amounts, lambda n: if(abs(n) < 1e100, n, NULL)) AS amounts
    FROM (SELECT rowid AS position, line, ${bits.join(' + ')} AS layout, [${labels}]::VARCHAR[] AS labels,
            [${amounts}] AS amounts FROM ${STAGED})
    WHERE list_count(amounts) > 0`;
}

interface Overview {
  rows: number;
  /** The position of each page that holds entries. */
  pages: number[];
  /** The first or the last amount of a column adds up the others, or some amount is far larger than the rest. */
  hasOutlier: boolean;
}

async function overview(connection: DuckDBConnection, entries: string, columns: number): Promise<Overview> {
  const outliers = Array.from({ length: columns }, (_, index) => {
    const n = `amounts[${index + 1}]`;
    const isHalf = (end: string) => `abs(2 * ${end}(${n}, line) - sum(${n})) < abs(sum(${n})) / 100`;
    return `max(abs(${n})) > ${OUTLIER} * avg(abs(${n})) OR ${isHalf('arg_min')} OR ${isHalf('arg_max')}`;
  });
  const [found] = await selectRows<Overview>(
    connection,
    `SELECT count(*)::INTEGER AS "rows", coalesce(${outliers.join(' OR ')}, false) AS "hasOutlier",
       coalesce(list_sort(list(DISTINCT (position - position % ${PAGE_ROWS})::INTEGER)), []) AS pages FROM (${entries})`,
  );
  return found ?? { rows: 0, pages: [], hasOutlier: false };
}

/** Reads a table downwards, and upwards too unless that settles it. */
async function readBothWays(
  connection: DuckDBConnection,
  cells: RowCells,
  computed?: Set<number>,
): Promise<Record<Direction, Reading[]>> {
  const entries = entriesSql(cells);
  const { rows, pages, hasOutlier } = await overview(connection, entries, Math.min(cells.amounts.length, MAX.amounts));

  async function read(direction: Direction, limit = Infinity): Promise<Reading[]> {
    // A chance match spoils the totals after it, so one reading takes every match and one is strict.
    const readings = [new Reading('lenient'), new Reading('strict')];
    // A pivot table has each subtotal above its rows, and the grand total below them all.
    const pivots = direction === 'up' ? [new Reading('lenient'), new Reading('eager')] : [];
    let first: Entry | undefined;
    let rowsLeft = rows;
    let before: Entry[] = [];
    for (const start of (direction === 'up' ? pages.toReversed() : pages).slice(0, limit)) {
      const page = await selectRows<Entry>(
        connection,
        `${entries} AND position >= ${start} AND position < ${start + PAGE_ROWS}`,
      );
      for (const entry of direction === 'up' ? page.reverse() : page) {
        rowsLeft -= 1;
        const seen = { ...entry, before, isComputed: computed?.has(entry.line) };
        for (const reading of readings) reading.take(seen, rowsLeft);
        if (first) for (const pivot of pivots) pivot.take(seen, rowsLeft);
        first ??= seen;
        before = [entry, ...before.slice(0, 1)];
      }
    }
    return [...readings, ...pivots.filter((pivot) => first && pivot.takeGrandTotal(first))];
  }

  /** Reading a long table takes seconds. Its totals would show in the first pages, or as very large amounts. */
  async function readIfNeeded(direction: Direction): Promise<Reading[]> {
    if (pages.length <= 2 || hasOutlier) return read(direction);
    const trial = await read(direction, 2);
    return trial.some(({ evidence, suspect }) => evidence >= DOUBTFUL || suspect) ? read(direction) : [];
  }

  const down = await readIfNeeded('down');
  const isSettled = down.some(({ isClosed, evidence }) => isClosed && evidence >= LIKELY);
  return { down, up: isSettled ? [] : await readIfNeeded('up') };
}

/** Removes the staged rows that add up other rows, above or below them, since a sum would count those twice. */
export async function removeTotals(
  connection: DuckDBConnection,
  cells: RowCells,
  { place, computed }: StagedTable,
): Promise<Totals> {
  if (cells.amounts.length === 0) return { removed: 0 };
  const { down, up } = await readBothWays(connection, cells, computed);
  // Totals above their rows are rarer, and a table that is sorted by size starts with a large number anyway.
  const weigh = (reading: Reading) => reading.evidence - (up.includes(reading) && reading.isClosed ? 0.75 : 0);
  const best = [...down, ...up].reduce((a, b) => (weigh(b) > weigh(a) ? b : a), new Reading('strict'));
  const lines = weigh(best) >= DOUBTFUL ? best.totals.map(({ line }) => line) : [];
  const last = lines.at(-1) ?? down.at(-1)?.suspect;
  if (last === undefined) return { removed: 0 };

  const isCertain = weigh(best) >= (best.totals.some(({ isLabelled }) => isLabelled) ? LIKELY : CERTAIN);
  const endsTable = lines.length > 0 && down.includes(best) && best.isClosed;
  const isLikely = endsTable && (best.evidence >= LIKELY || best.totals.some(({ rows }) => rows > 2));
  const where = lines.length > 1 ? `${place}s ${lines.slice(-5).join(', ')}` : `${place} ${last}`;
  const doubt = `The numbers on ${where} of the file may be a total or an average of other rows.`;
  if (!isCertain && !isLikely) return { removed: 0, caveat: `${doubt} They were counted as data.` };
  await connection.run(`DELETE FROM ${STAGED} WHERE line IN (SELECT unnest([${lines}]))`);
  // A bundle costs as much as its two parts, and a transfer pays two invoices, to the last digit.
  const mayBeData = best.totals.length === 1 && best.totals.some(({ rows, standsOut }) => rows < 3 && !standsOut);
  if (!isCertain || mayBeData) return { removed: lines.length, caveat: `${doubt} They were left out.` };
  const beyond = `The total on ${place} ${last} of the file was left out. The rows ${up.includes(best) ? 'above' : 'below'} it were counted as data, and may include other totals.`;
  const derived = `The numbers on ${place} ${best.derived} of the file are worked out from other rows. They were counted as data.`;
  return { removed: lines.length, caveat: best.derived ? derived : best.isClosed ? undefined : beyond };
}
