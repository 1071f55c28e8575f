import type { Middle } from './bulk.ts';
import { type Classified, isMissing } from './columns.ts';
import { type Grid, NeedsEveryRow } from './grid.ts';
import { isYear } from './header.ts';
import { amountOf, decimalMark } from './numbers.ts';
import { type Entry, type Match, Span } from './total-evidence.ts';

/**
 * A strict reading passes over a row that looks like data and whose sum could be chance, and a lenient one takes it. An
 * eager one even takes a row that repeats a group of one.
 */
type Manner = 'strict' | 'lenient' | 'eager';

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

  constructor(manner: Manner) {
    this.#manner = manner;
  }

  take(entry: Entry, rowsLeft: number): void {
    this.#seen += 1;
    const total = entry.rows ? undefined : this.#match(entry, rowsLeft);
    if (total) {
      const level = Math.max(-1, ...this.#open.slice(total.depth + 1).map((inner) => inner.level)) + 1;
      this.#open = [...this.#open.filter((outer) => outer.level > level), { span: new Span(), level }];
      this.totals.push(total);
    }
    const isLast = rowsLeft === 0;
    const before = isLast ? this.#whole : this.#open.at(-1)?.span;
    if (!total && (entry.isComputed || before?.resembles(entry, isLast))) this.suspect ??= entry.line;
    if (total || entry.labels[0] !== this.#previous?.labels[0]) this.#group = new Span();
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
      // An income statement does go from one such sum to the next, so a balance is allowed.
      const isResult = match.isBalance && match.evidence >= 1.5;
      if (rowsLeft === 0 || !(isPlain && (this.#manner === 'strict' || (isRunning && !isResult))))
        return { ...match, depth };
    }
    const single = this.#manner === 'eager' && this.#open.at(-1)?.span.matchSingle(entry);
    if (single) return { ...single, depth: this.#open.length - 1 };
    // A long table has many groups, and so many chances of a match by accident, which lowers the evidence.
    const match = this.#group.match(entry, false);
    const evidence = match?.isLabelled ? match.evidence - 2 * Math.log10(this.#seen) : -1;
    if (match && evidence >= LIKELY) return { ...match, evidence, depth: this.#open.length };
    const ofKind = (rowsLeft < KINDS.totals ? this.#kindsOf(entry) : [])
      .flatMap((span) => span.match(entry, false) ?? [])
      .find(({ evidence, rows }) => rows > 1 && evidence >= DOUBTFUL);
    // A row is compared with several kinds, each a chance of a match by accident, which lowers the evidence.
    return ofKind && { ...ofKind, evidence: ofKind.evidence - 1, depth: this.#open.length };
  }

  /** Takes a row that was passed over at the start for the total of all the others. False if it is not. */
  takeGrandTotal(entry: Entry): boolean {
    const hasGroups = this.isClosed && this.totals.some(({ rows }) => rows > 1);
    const total = hasGroups ? this.#whole.match(entry, true) : undefined;
    if (!total || total.evidence < 1) return false;
    this.totals.unshift(total);
    return true;
  }

  /** True when the table ends with one of the totals, which then account for every row. */
  get isClosed(): boolean {
    return this.totals.length > 0 && this.totals.at(-1)?.line === this.#previous?.line;
  }

  /**
   * The evidence of all the totals together. They support each other, since each starts where the one before it ended.
   */
  get evidence(): number {
    const distinct = new Map(this.totals.map(({ key, evidence }) => [key, evidence]));
    const most = this.totals.reduce((rows, total) => Math.max(rows, total.rows), 0);
    const closing = !this.isClosed ? -1.5 : most > 2 ? 1 : most > 1 ? 0.5 : 0;
    return [...distinct.values()].reduce((sum, evidence) => sum + evidence, closing);
  }
}

/** The rows that have an amount, which is a number or a duration. One entry stands for all the rows of a bulk. */
function toEntries({ rows, computed, bulk, separator }: Grid, columns: Classified[], middle?: Middle): Entry[] {
  const labels = columns.filter((column) => column.kind !== 'number' || column.odd).slice(0, MAX.labels);
  const numbers = columns.filter((column) => column.kind === 'number');
  const readers = columns.flatMap((column) => {
    const { index } = column;
    if (column.kind === 'date' && column.spellings.every(({ type }) => type === 'TIME' || type === 'INTERVAL'))
      return { index, read: secondsOf };
    if (column.kind !== 'number') return [];
    const mark = decimalMark(column, numbers, separator);
    return { index, read: (cell: string) => amountOf(cell, mark) };
  });
  // Identifiers tend to come first, and amounts last.
  const amounts = readers.slice(-MAX.amounts);
  const entries = rows.flatMap(({ line, cells }): Entry[] => {
    const entry = {
      line,
      layout: cells
        .slice(0, MAX.all)
        .reduce((bits, cell, at) => bits + (isMissing(cell) ? 0 : /\d/.test(cell) ? 3 : 1) * 4 ** at, 0),
      labels: labels.map(({ index }) => cells[index] ?? ''),
      amounts: amounts
        .map(({ index, read }) => read(cells[index] ?? ''))
        .map((amount) => (Math.abs(amount ?? 0) < 1e100 ? amount : null)),
      isComputed: computed?.has(line),
    };
    if (line !== bulk?.afterLine || !middle?.rows) return [entry];
    return [entry, { ...entry, rows: middle.rows, amounts: amounts.map(({ index }) => middle.sums[index] ?? null) }];
  });
  return entries.filter((entry) => entry.amounts.some((amount) => amount !== null));
}

function secondsOf(cell: string): number | null {
  const [, hours, minutes, seconds = 0] = /^(\d+):(\d\d)(?::([\d.]+))?/.exec(cell) ?? [];
  return hours ? Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds) : null;
}

function read(entries: Entry[], readings: Reading[]): Reading[] {
  let previous: Entry | undefined;
  for (const [at, entry] of entries.entries()) {
    previous = { ...entry, previous };
    for (const reading of readings) reading.take(previous, entries.length - at - 1);
  }
  return readings;
}

/** True when only some rows of a series such as "All regions" were found to be totals. */
function splitsSeries(entries: Entry[], totals: Set<number>): boolean {
  const series = Map.groupBy(entries, ({ labels }) => labels.join());
  const [found, ...others] = [...series.values()].filter((rows) => rows.some(({ line }) => totals.has(line)));
  return series.size > 1 && totals.size > 1 && others.length === 0 && found?.length !== totals.size;
}

/** The lines of the rows that add up other rows, above or below them, and what a reader must know where there is doubt. */
export function findTotals(grid: Grid, columns: Classified[], middle?: Middle): { lines: number[]; caveat?: string } {
  const entries = toEntries(grid, columns, middle);
  // A chance match spoils the totals after it, so one reading takes every match and one is strict.
  const down = read(entries, [new Reading('lenient'), new Reading('strict')]);
  const isExplained = down.some(({ isClosed, evidence }) => isClosed && evidence >= LIKELY);
  const [last, ...others] = isExplained ? [] : entries.toReversed();
  // A pivot table has each subtotal above its rows, and the grand total below them all.
  const pivots = read(others, [new Reading('lenient'), new Reading('eager')]).filter(
    (pivot) => last && pivot.takeGrandTotal(last),
  );
  const up = [...read(last ? [last, ...others] : [], [new Reading('lenient'), new Reading('strict')]), ...pivots];
  // Totals above their rows are rarer, and a table that is sorted by size starts with a large number anyway.
  const weigh = (reading: Reading) => reading.evidence - (up.includes(reading) && reading.isClosed ? 0.75 : 0);
  const best = [...down, ...up].reduce((a, b) => (weigh(b) > weigh(a) ? b : a), new Reading('strict'));
  const lines = weigh(best) >= DOUBTFUL ? best.totals.map(({ line }) => line) : [];
  const { place } = grid;
  const doubt = (some: number[], treatment: string) =>
    `The numbers on ${place}${some.length > 1 ? 's' : ''} ${some.slice(-5).join(', ')} of the file may be a total or an average of other rows. They were ${treatment}.`;

  const isCertain = weigh(best) >= (best.totals.some(({ isLabelled }) => isLabelled) ? LIKELY : CERTAIN);
  const endsTable = lines.length > 0 && down.includes(best) && best.isClosed;
  const isLikely = endsTable && (best.evidence >= LIKELY || best.totals.some(({ rows }) => rows > 2));
  const suspects = lines.length > 0 ? lines : [down.at(-1)?.suspect ?? []].flat();
  const keepAll = { lines: [], caveat: suspects.length > 0 ? doubt(suspects, 'counted as data') : undefined };
  if (!isCertain && !isLikely) return keepAll;
  if (middle && best.totals.filter(({ rows }) => rows < middle.rows).length > 1) throw new NeedsEveryRow();
  if (splitsSeries(entries, new Set(lines))) return keepAll;
  // A bundle costs as much as its two parts, and a transfer pays two invoices, to the last digit.
  const mayBeData = lines.length === 1 && best.totals.some(({ rows, standsOut }) => rows < 3 && !standsOut);
  if (!isCertain || mayBeData) return { lines, caveat: doubt(lines, 'left out') };
  const derived = entries.find(({ line, isComputed }) => isComputed && !lines.includes(line));
  const worked = `The numbers on ${place} ${derived?.line} of the file are worked out from other rows. They were counted as data.`;
  if (derived) return { lines, caveat: worked };
  const beyond = `The total on ${place} ${lines.at(-1)} of the file was left out. The rows ${up.includes(best) ? 'above' : 'below'} it were counted as data, and may include other totals.`;
  return { lines, caveat: best.isClosed ? undefined : beyond };
}
