import { readWallTime, type WallTime } from '../../core/calendar.ts';
import { Compiler } from '../../metrics/compile/compiler.ts';
import type { TrustedKey } from '../../metrics/compile/plan.ts';
import { type CellCounter, cellCounter, inBatches } from './batches.ts';
import { type Grouping, groupedSql, MAX_SEGMENTS, productsOf, SLICES, slicesIn } from './grouped-sql.ts';
import { type Condition, type Dimension, MAX_SQL_CHARS, type Search } from './subject.ts';

/**
 * For each measure, the sum of some rows' values, and the sums of their products with the values of each measure up to
 * itself. The products tell how much the sums vary by chance.
 */
export type Sums = { sum: number; products: number[] }[];

/** The rows that meet some conditions. With no conditions, that is all of them. */
export interface Segment {
  conditions: Condition[];
  /** For each period, the sums of each of its slices. A segment that was read within another has them all in the first. */
  slices: [before: Sums[], after: Sums[]];
  /** For each period and measure, the rows that were read. Undefined if there were none. */
  coverage: [before: (Coverage | undefined)[], after: (Coverage | undefined)[]];
}

/** A number of rows, and the first and last day that they are from. */
export type Coverage = { rows: number; first: WallTime; last: WallTime };

export interface Breakdown {
  whole?: Segment;
  /** The segments of one dimension each. A dimension's largest is first. */
  singles: Segment[];
  batches: Batch[];
  cellsOf: CellCounter;
  trustedKeys: TrustedKey[];
}

/** Dimensions that were read together. */
interface Batch {
  dimensions: Dimension[];
  /** The segments of every two of them, if those were few enough to be read at the same time. */
  pairs?: Segment[];
}

const MAX_BYTES = 20_000_000;
/** A batch's pairs are read with it if that takes the engine through no more than this many grouped rows. */
const MAX_PAIR_WORK = 500_000;
/** A filter on segments costs more than it saves if they hold this share of the rows. */
const MAX_FILTERED_SHARE = 0.5;

/** The totals, and the segments of every dimension, from one reading of the rows for each batch. */
export async function breakDown(search: Search): Promise<Breakdown> {
  const cellsOf = await cellCounter(search);
  const read = [];
  for (const batch of inBatches(search.subject.dimensions, cellsOf)) read.push(await readBatch(search, batch, cellsOf));
  return {
    whole: read[0]?.whole,
    singles: read.flatMap(({ singles }) => singles),
    batches: read,
    cellsOf,
    trustedKeys: read[0]?.trustedKeys ?? [],
  };
}

/** The parts into which every other dimension cuts each of these segments. Only those not yet known are read. */
export async function goDeeper(
  search: Search,
  { whole, batches, cellsOf }: Breakdown,
  parents: Segment[],
): Promise<Segment[]> {
  const segments: Segment[] = [];
  for (const { dimensions, pairs } of batches) {
    const unread: Segment[] = [];
    for (const parent of parents) {
      if (pairs && isAmong(parent.conditions, dimensions)) segments.push(...partsOf(parent.conditions, pairs));
      else unread.push(parent);
    }
    const dropsOthers = rowsIn(unread) < MAX_FILTERED_SHARE * rowsIn(whole ? [whole] : []);
    // These readings have no slices, so they have room for that many times the cells.
    for (const batch of inBatches(dimensions, (some) => (cellsOf(some) * splitsOf(some, unread)) / SLICES)) {
      const groupings = unread.flatMap(({ conditions: within }) =>
        batch.flatMap((by) => (isAmong(within, [by]) ? [] : { within, by: [by] })),
      );
      if (groupings.length > 0) segments.push(...(await readSegments(search, groupings, dropsOthers)).segments);
    }
  }
  return segments;
}

export function isSame(a: Condition, b: Condition): boolean {
  return a.dimension === b.dimension && a.value?.text === b.value?.text;
}

function isAmong(conditions: Condition[], dimensions: Dimension[]): boolean {
  return conditions.every(({ dimension }) => dimensions.includes(dimension));
}

function rowsIn(segments: Segment[]): number {
  return segments.flatMap(({ coverage }) => coverage.flat()).reduce((total, one) => total + (one?.rows ?? 0), 0);
}

/** The pairs that are part of a segment, with its condition first. */
function partsOf(within: Condition[], pairs: Segment[]): Segment[] {
  return pairs.flatMap((pair) => {
    const others = pair.conditions.filter((one) => !within.some((own) => isSame(own, one)));
    return others.length === 1 ? { ...pair, conditions: [...within, ...others] } : [];
  });
}

/** Into how many parts a cell of these dimensions is split by whether its rows are in each of the parents. */
function splitsOf(dimensions: Dimension[], parents: Segment[]): number {
  const others = parents.flatMap(({ conditions }) => (isAmong(conditions, dimensions) ? [] : conditions));
  return [...Map.groupBy(others, ({ dimension }) => dimension).values()].reduce(
    (product, { length }) => product * (length + 1),
    1,
  );
}

async function readBatch(search: Search, dimensions: Dimension[], cellsOf: CellCounter) {
  const twos = dimensions.flatMap((one, at) => dimensions.slice(at + 1).map((other) => [one, other]));
  const readsPairs =
    cellsOf(dimensions) * twos.length <= MAX_PAIR_WORK &&
    twos.reduce((total, two) => total + cellsOf(two), 0) < MAX_SEGMENTS;
  const within: Condition[] = [];
  const groupings = [[], ...dimensions.map((one) => [one]), ...(readsPairs ? twos : [])].map((by) => ({ within, by }));
  const { segments, isComplete, trustedKeys } = await readSegments(search, groupings);
  const having = (count: number) => segments.filter(({ conditions }) => conditions.length === count);
  const pairs = readsPairs && isComplete ? having(2) : undefined;
  return { dimensions, whole: having(0)[0], singles: having(1), pairs, trustedKeys };
}

async function readSegments(search: Search, groupings: Grouping[], dropsOthers = false) {
  const { view, measures, signal } = search;
  const { dimensions } = search.subject;
  const plan = new Compiler(view.metrics.layer);
  const { columns, rows, truncated } = await view.run(plan.sql(groupedSql(plan, search, groupings, dropsOthers)), {
    signal,
    maxCharacters: MAX_SQL_CHARS,
    limits: { maxRows: MAX_SEGMENTS, maxBytes: MAX_BYTES },
  });
  const places = new Map(columns.map((name, at) => [name.toLowerCase(), at]));
  const segments = rows.map((row): Segment => {
    const cell = (name: string) => row[places.get(name) ?? -1] ?? null;
    const number = (name: string) => Number(cell(name)?.text ?? 0);
    const day = (name: string) => readWallTime(cell(name)?.text ?? '')?.time;
    const slicesOf = (side: number) =>
      slicesIn(side).map((slice) =>
        measures.map((_, at) => ({
          sum: number(`sum${at}_${slice}`),
          products: productsOf(at).map((name) => number(`${name}_${slice}`)),
        })),
      );
    const coverageOf = (side: number) =>
      measures.map((_, at) => {
        const [first, last] = [day(`first${at}_${side}`), day(`last${at}_${side}`)];
        return first === undefined || last === undefined
          ? undefined
          : { rows: number(`rows${at}_${side}`), first, last };
      });
    const { within = [], by = [] } = groupings[number('grouping_')] ?? {};
    return {
      conditions: [
        ...within,
        ...by.map((dimension) => ({ dimension, value: cell(`g${dimensions.indexOf(dimension)}`) })),
      ],
      slices: [slicesOf(0), slicesOf(1)],
      coverage: [coverageOf(0), coverageOf(1)],
    };
  });
  const isComplete = !truncated && rows.length < MAX_SEGMENTS;
  return { segments, isComplete, trustedKeys: [...plan.trustedKeys.values()] };
}
