import { readWallTime, type WallTime } from '../../core/calendar.ts';
import { Compiler } from '../../metrics/compile/compiler.ts';
import type { TrustedKey } from '../../metrics/compile/plan.ts';
import { cellsOf, hasManyCells, inBatches, MAX_CELLS } from './batches.ts';
import { type Grouping, groupedSql, MAX_SEGMENTS, productsOf, slicesIn } from './grouped-sql.ts';
import { type Condition, MAX_SQL_CHARS, type Search } from './subject.ts';

/**
 * For each measure, the sum of some rows' values, and the sums of their products with the values of each measure up to
 * itself. The products tell how much the sums vary by chance.
 */
export type Sums = { sum: number; products: number[] }[];

/** The rows that meet some conditions. With no conditions, that is all of them. */
export interface Segment {
  conditions: Condition[];
  /** For each period, the sums of each of its slices. */
  slices: [before: Sums[], after: Sums[]];
  /** For each period and measure, the rows that were read. Undefined if there were none. */
  coverage: [before: (Coverage | undefined)[], after: (Coverage | undefined)[]];
}

/** A number of rows, and the first and last day that they are from. */
export type Coverage = { rows: number; first: WallTime; last: WallTime };

export interface Breakdown {
  whole?: Segment;
  /** The segments of one dimension each, the largest first. */
  singles: Segment[];
  /** The segments of every two dimensions, if they were few enough to be read at the same time. */
  pairs?: Segment[];
  /** The dimensions had to be read in batches. */
  isBatched: boolean;
  trustedKeys: TrustedKey[];
}

const MAX_BYTES = 20_000_000;
/** All pairs are read at once if that takes the engine through no more than this many grouped rows. */
const MAX_PAIR_WORK = 500_000;
/** Whether a row is in each of the segments that are split multiplies the cells by about this much. */
const PARENT_CELLS = 16;

/** The totals, and the segments of every dimension, from one reading of the rows for each batch. */
export async function breakDown(search: Search): Promise<Breakdown> {
  const { dimensions } = search.subject;
  const isBatched = await hasManyCells(search);
  const twos = dimensions.flatMap((one, at) => dimensions.slice(at + 1).map((other) => [one, other]));
  const readsPairs =
    !isBatched &&
    cellsOf(dimensions) * twos.length <= MAX_PAIR_WORK &&
    twos.reduce((total, two) => total + cellsOf(two), 0) < MAX_SEGMENTS;
  const within: Condition[] = [];
  const read = [];
  for (const batch of isBatched ? inBatches(dimensions, MAX_CELLS) : [dimensions]) {
    const lists = [[], ...batch.map((one) => [one]), ...(readsPairs ? twos : [])];
    read.push(
      await readSegments(
        search,
        lists.map((by) => ({ within, by })),
      ),
    );
  }
  const segments = read.flatMap((one) => one.segments);
  const having = (count: number) => segments.filter(({ conditions }) => conditions.length === count);
  return {
    whole: having(0)[0],
    singles: having(1),
    pairs: readsPairs && read[0]?.isComplete ? having(2) : undefined,
    isBatched,
    trustedKeys: read[0]?.trustedKeys ?? [],
  };
}

/** The parts into which every other dimension cuts each of these segments. That may take more readings. */
export async function goDeeper(
  search: Search,
  { pairs, isBatched }: Breakdown,
  parents: Segment[],
): Promise<Segment[]> {
  if (pairs) {
    return pairs.flatMap((pair) =>
      parents.flatMap(({ conditions: within }) => {
        const others = pair.conditions.filter((one) => !within.some((own) => isSame(own, one)));
        return others.length === 1 ? { ...pair, conditions: [...within, ...others] } : [];
      }),
    );
  }
  const { dimensions } = search.subject;
  const segments: Segment[] = [];
  for (const batch of isBatched ? inBatches(dimensions, MAX_CELLS / PARENT_CELLS) : [dimensions]) {
    const groupings = parents.flatMap(({ conditions: within }) =>
      batch.flatMap((by) => (within.some(({ dimension }) => dimension === by) ? [] : { within, by: [by] })),
    );
    if (groupings.length > 0) segments.push(...(await readSegments(search, groupings)).segments);
  }
  return segments;
}

export function isSame(a: Condition, b: Condition): boolean {
  return a.dimension === b.dimension && a.value?.text === b.value?.text;
}

async function readSegments(search: Search, groupings: Grouping[]) {
  const { view, measures, signal } = search;
  const { dimensions } = search.subject;
  const plan = new Compiler(view.metrics.layer);
  const { columns, rows, truncated } = await view.run(plan.sql(groupedSql(plan, search, groupings)), {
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
