import { readWallTime, type WallTime } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { Compiler } from '../../metrics/compile/compiler.ts';
import { type Plan, select, type TrustedKey } from '../../metrics/compile/plan.ts';
import type { Measure } from '../../metrics/definitions.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import { addsUp } from '../../metrics/read/measures.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Cell } from '../../sql/result.ts';
import type { Dimension, Subject } from './subject.ts';

/** One dimension with one of its values. */
export interface Condition {
  dimension: Dimension;
  value: Cell;
}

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

/** A subject in two periods, with the view through which it is read. */
export interface Search {
  view: DatabaseView;
  subject: Subject;
  measures: Measure[];
  periods: Comparison;
  signal?: AbortSignal;
}

export interface Breakdown {
  whole?: Segment;
  /** The segments of one dimension each, the largest first. */
  singles: Segment[];
  /** The segments of every two dimensions, if they were few enough to be read at the same time. */
  pairs?: Segment[];
  trustedKeys: TrustedKey[];
}

/** A period's days are dealt in turn into this many slices. Slices differ only by chance, so they show how much that is. */
const SLICES = 3;
/** The smallest segments beyond this many are not looked at. They still count in the totals. */
const MAX_SEGMENTS = 3000;
const MAX_BYTES = 20_000_000;
export const MAX_SQL_CHARS = 200_000;
/** All pairs are read at once if that takes the engine through no more than this many grouped rows. */
const MAX_PAIR_WORK = 500_000;

/** A way to group the rows: those within a segment, by some more dimensions. */
interface Grouping {
  within: Condition[];
  by: Dimension[];
}

/** The totals, and the segments of every dimension, from one reading of the rows. */
export async function breakDown(search: Search): Promise<Breakdown> {
  const { dimensions } = search.subject;
  const twos = dimensions.flatMap((one, at) => dimensions.slice(at + 1).map((other) => [one, other]));
  const sizeOf = (some: Dimension[]) => some.reduce((product, { size }) => product * Math.max(size, 1), 1);
  const readsPairs =
    sizeOf(dimensions) * twos.length <= MAX_PAIR_WORK &&
    twos.reduce((total, two) => total + sizeOf(two), 0) < MAX_SEGMENTS;
  const within: Condition[] = [];
  const groupings = [[], ...dimensions.map((one) => [one]), ...(readsPairs ? twos : [])].map((by) => ({ within, by }));
  const { segments, isComplete, trustedKeys } = await readSegments(search, groupings);
  const having = (count: number) => segments.filter(({ conditions }) => conditions.length === count);
  return {
    whole: having(0)[0],
    singles: having(1),
    pairs: readsPairs && isComplete ? having(2) : undefined,
    trustedKeys,
  };
}

/** The parts into which every other dimension cuts each of these segments. That may take one more reading. */
export async function goDeeper(search: Search, { pairs }: Breakdown, parents: Segment[]): Promise<Segment[]> {
  if (pairs) {
    return pairs.flatMap((pair) =>
      parents.flatMap(({ conditions: within }) => {
        const others = pair.conditions.filter((one) => !within.some((own) => isSame(own, one)));
        return others.length === 1 ? { ...pair, conditions: [...within, ...others] } : [];
      }),
    );
  }
  const groupings = parents.flatMap(({ conditions: within }) =>
    search.subject.dimensions.flatMap((by) =>
      within.some(({ dimension }) => dimension === by) ? [] : { within, by: [by] },
    ),
  );
  return groupings.length > 0 ? (await readSegments(search, groupings)).segments : [];
}

export function isSame(a: Condition, b: Condition): boolean {
  return a.dimension === b.dimension && a.value?.text === b.value?.text;
}

/** SQL for each of a segment's conditions, over the columns `g0`, `g1`…. */
export function conditionsSql({ view, subject }: Search, conditions: Condition[]): string[] {
  return conditions.map(({ dimension, value }) =>
    equalsSql(`g${subject.dimensions.indexOf(dimension)}`, value, view.schema.dialect),
  );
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

/**
 * The rows are first grouped by all the dimensions at once. Each grouping is then made from that much smaller table, by
 * a join to the groupings' numbers, since not every engine has GROUPING SETS or keeps a CTE that is read twice.
 */
function groupedSql(plan: Plan, search: Search, groupings: Grouping[]): string {
  const { measures, subject } = search;
  const { dimensions } = subject;
  const keys = keysOf(subject);
  const scans = [
    ...Map.groupBy(measures, (measure) => (addsUp(measure) ? `${measure.model} ${measure.time}` : measure)).values(),
  ];
  const stacked = scans.flatMap((scanned, scan) =>
    search.periods.map((period, side) =>
      scanSql(plan, search, scanned, subject.rowsSql(plan, scanned, period), { scan, side }),
    ),
  );

  const figures = measures.flatMap((measure, at) => {
    const scan = scans.findIndex((scanned) => scanned.includes(measure));
    const sums = [...slicesIn(0), ...slicesIn(1)].flatMap((slice) =>
      [`sum${at}`, ...productsOf(at)].map((of) => ({
        name: `${of}_${slice}`,
        call: 'SUM',
        of,
        when: `slice = ${slice}`,
      })),
    );
    const coverage = [0, 1].flatMap((side) =>
      Object.entries({ rows: 'SUM', first: 'MIN', last: 'MAX' }).map(([name, call]) => {
        return { name: `${name}${at}_${side}`, call, of: `${name}_`, when: `scan = ${scan} AND side = ${side}` };
      }),
    );
    return [...sums, ...coverage];
  });
  const pivoted = figures.map(({ name, call, of, when }) => `${call}(CASE WHEN ${when} THEN ${of} END) AS ${name}`);
  const cells = plan.step(
    select([...keys, ...pivoted], { from: plan.step(stacked.join(' UNION ALL ')), groupBy: keys }),
  );

  const numbersOf = (test: (grouping: Grouping) => boolean) =>
    groupings.flatMap((grouping, at) => (test(grouping) ? at : [])).join(', ') || '-1';
  const kept = dimensions.map(
    (dimension, at) =>
      `CASE WHEN grouping_ IN (${numbersOf(({ by }) => by.includes(dimension))}) THEN g${at} END AS g${at}`,
  );
  const isWithin = [...new Set(groupings.map(({ within }) => within))].map((conditions) =>
    [`grouping_ IN (${numbersOf(({ within }) => within === conditions)})`, ...conditionsSql(search, conditions)].join(
      ' AND ',
    ),
  );
  const numbers = plan.step(groupings.map((_, at) => `SELECT ${at} AS grouping_`).join(' UNION ALL '));
  const repeated = select(['grouping_', ...kept, ...figures.map(({ name }) => name)], {
    from: `${cells} CROSS JOIN ${numbers}`,
    where: [isWithin.join(' OR ')],
  });
  const grouped = select(['grouping_', ...keys, ...figures.map(({ name, call }) => `${call}(${name}) AS ${name}`)], {
    from: `(${repeated}) AS r`,
    groupBy: ['grouping_', ...keys],
  });
  const size = figures.flatMap(({ name }) => (name.startsWith('sum') ? `ABS(COALESCE(${name}, 0))` : [])).join(' + ');
  const isPair = `grouping_ IN (${numbersOf(({ by }) => by.length > 1)})`;
  return `SELECT * FROM (${grouped}) AS r ORDER BY grouping_ > 0, ${isPair}, ${size} DESC, grouping_ LIMIT ${MAX_SEGMENTS}`;
}

/** One period of the measures that have the same table and time, by every dimension and slice. The other measures are zero. */
function scanSql(
  plan: Plan,
  { measures: all, subject }: Search,
  scanned: Measure[],
  rows: string,
  { scan, side }: Record<'scan' | 'side', number>,
) {
  const keys = keysOf(subject);
  // A balance or a count of different things does not add up over days, so it has one slice.
  const isSliced = scanned.every(addsUp);
  const turn = `${plan.layer.periods.partSql('doy', 'day_')} % ${SLICES} AS turn`;
  const read = isSliced
    ? select([...keys, 'day_', turn, ...scanned.map((_, at) => `v${at}`)], { from: `(${rows}) AS r` })
    : rows;
  const values = all.map((measure) => (scanned.includes(measure) ? `v${scanned.indexOf(measure)}` : undefined));
  const sumOf = (...factors: (string | undefined)[]) => {
    if (factors.includes(undefined)) return '0';
    return scanned[0]?.aggregate === 'count_distinct' ? 'COUNT(DISTINCT v0)' : `SUM(${factors.join(' * 1e0 * ')})`;
  };
  const figures = values.flatMap((value, at) => [
    `${sumOf(value)} AS sum${at}`,
    ...productsOf(at).map((name, other) => `${sumOf(value, values[other])} AS ${name}`),
  ]);
  const place = [`${scan} AS scan`, `${side} AS side`, `${side * SLICES}${isSliced ? ' + turn' : ''} AS slice`];
  return select([...keys, ...place, 'COUNT(*) AS rows_', 'MIN(day_) AS first_', 'MAX(day_) AS last_', ...figures], {
    from: `(${read}) AS r`,
    groupBy: isSliced ? [...keys, 'turn'] : keys,
  });
}

function keysOf({ dimensions }: Subject): string[] {
  return dimensions.map((_, at) => `g${at}`);
}

/** The columns for a measure's products. */
function productsOf(measure: number): string[] {
  return Array.from({ length: measure + 1 }, (_, other) => `product${measure}x${other}`);
}

/** The slices of both periods are numbered in one row. */
function slicesIn(side: number): number[] {
  return Array.from({ length: SLICES }, (_, turn) => side * SLICES + turn);
}

function equalsSql(column: string, value: Cell, { quoteText }: Dialect): string {
  if (!value) return `${column} IS NULL`;
  const isBare = value.type === 'boolean' || (value.type === 'number' && Number.isFinite(Number(value.text)));
  return `${column} = ${isBare ? value.text : quoteText(value.text)}`;
}
