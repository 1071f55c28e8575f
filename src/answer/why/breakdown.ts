import { readWallTime, type WallTime } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { Compiler } from '../../metrics/compile/compiler.ts';
import { columnsOf, type Group, type Plan, type Request, select, type TrustedKey } from '../../metrics/compile/plan.ts';
import { Rows } from '../../metrics/compile/rows.ts';
import { rowsOnOneDate } from '../../metrics/compile/simple.ts';
import type { Measure } from '../../metrics/definitions.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import type { Filter } from '../../metrics/language/filter.ts';
import type { Field } from '../../metrics/reach.ts';
import { addsUp } from '../../metrics/read/measures.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { Cell } from '../../sql/result.ts';

/** One dimension with one of its values. */
export interface Condition {
  dimension: Field;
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

export interface Subject {
  view: DatabaseView;
  measures: Measure[];
  filters: Filter[];
  periods: Comparison;
  dimensions: Field[];
  signal?: AbortSignal;
}

/** A period's days are dealt in turn into this many slices. Slices differ only by chance, so they show how much that is. */
const SLICES = 3;
/** The smallest segments beyond this many are not looked at. They still count in the totals. */
const MAX_SEGMENTS = 3000;
const MAX_BYTES = 20_000_000;
const MAX_SQL_CHARS = 200_000;

/** A way to group the rows: those within a segment, by one more dimension. */
interface Grouping {
  within: Condition[];
  by?: Field;
}

/** The totals, and the segments of every dimension, from one reading of the rows. */
export async function breakDown(subject: Subject) {
  const groupings = [{ within: [] }, ...subject.dimensions.map((by) => ({ within: [], by }))];
  const { segments, trustedKeys } = await readSegments(subject, groupings);
  const [whole, ...singles] = segments;
  return { whole, singles, trustedKeys };
}

/** The parts into which every other dimension cuts each of these segments, from one more reading. */
export async function goDeeper(subject: Subject, parents: Segment[]): Promise<Segment[]> {
  const groupings = parents.flatMap(({ conditions: within }) =>
    subject.dimensions.flatMap((by) => (within.some(({ dimension }) => dimension === by) ? [] : { within, by })),
  );
  return groupings.length > 0 ? (await readSegments(subject, groupings)).segments : [];
}

async function readSegments(
  subject: Subject,
  groupings: Grouping[],
): Promise<{ segments: Segment[]; trustedKeys: TrustedKey[] }> {
  const { view, measures, dimensions, signal } = subject;
  const plan = new Compiler(view.metrics.layer);
  const { columns, rows } = await view.run(plan.sql(groupedSql(plan, subject, groupings)), {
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
    const { within = [], by } = groupings[number('grouping_')] ?? {};
    return {
      conditions: by ? [...within, { dimension: by, value: cell(`g${dimensions.indexOf(by)}`) }] : [],
      slices: [slicesOf(0), slicesOf(1)],
      coverage: [coverageOf(0), coverageOf(1)],
    };
  });
  return { segments, trustedKeys: [...plan.trustedKeys.values()] };
}

/**
 * The rows are first grouped by all the dimensions at once. Each grouping is then made from that much smaller table, by
 * a join to the groupings' numbers, since not every engine has GROUPING SETS or keeps a CTE that is read twice.
 */
function groupedSql(plan: Plan, subject: Subject, groupings: Grouping[]): string {
  const { measures, dimensions, view } = subject;
  const groups = dimensions.map(({ name }, at): Group => ({ column: `g${at}`, reference: { kind: 'field', name } }));
  const keys = columnsOf(groups);
  const scans = [
    ...Map.groupBy(measures, (measure) => (addsUp(measure) ? `${measure.model} ${measure.time}` : measure)).values(),
  ];
  const stacked = scans.flatMap((scanned, scan) =>
    subject.periods.map((period, side) => {
      const request = { groups, filters: subject.filters, period, offsets: [] };
      return scanSql(plan, measures, scanned, request, { scan, side });
    }),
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
    (dimension, at) => `CASE WHEN grouping_ IN (${numbersOf(({ by }) => by === dimension)}) THEN g${at} END AS g${at}`,
  );
  const isWithin = [...new Set(groupings.map(({ within }) => within))].map((conditions) =>
    [
      `grouping_ IN (${numbersOf(({ within }) => within === conditions)})`,
      ...conditions.map(({ dimension, value }) =>
        equalsSql(`g${dimensions.indexOf(dimension)}`, value, view.schema.dialect),
      ),
    ].join(' AND '),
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
  return `SELECT * FROM (${grouped}) AS r ORDER BY grouping_ > 0, ${size} DESC, grouping_ LIMIT ${MAX_SEGMENTS}`;
}

/** One period of the measures that have the same table and time, by every dimension and slice. The other measures are zero. */
function scanSql(
  plan: Plan,
  all: Measure[],
  scanned: Measure[],
  asked: Request,
  { scan, side }: Record<'scan' | 'side', number>,
) {
  const [first] = scanned;
  if (!first) return '';
  const { periods } = plan.layer;
  const shared = first.filters.filter((template) => scanned.every(({ filters }) => filters.includes(template)));
  const request = plan.withFilters(asked, shared);
  const rows = new Rows(plan, first, request);
  const valueSql = ({ sql, filters }: Measure) => {
    const own = filters.filter((template) => !shared.includes(template)).flatMap(plan.layer.filters);
    const conditions = own.map((filter) => rows.condition(filter));
    return own.length > 0 ? `CASE WHEN ${conditions.join(' AND ')} THEN ${rows.own(sql)} END` : rows.own(sql);
  };
  const day = periods.startSql('day', rows.time());
  // A balance or a count of different things does not add up over days, so it has one slice.
  const isSliced = addsUp(first);
  const read = first.nonAdditive
    ? rowsOnOneDate(plan, first, request)
    : rows.select([
        ...rows.groups(request.groups),
        `${day} AS day_`,
        `${periods.partSql('doy', day)} % ${SLICES} AS turn`,
        ...scanned.map((measure, at) => `${valueSql(measure)} AS v${at}`),
      ]);
  const values = all.map((measure) => (scanned.includes(measure) ? `v${scanned.indexOf(measure)}` : undefined));
  const sumOf = (...factors: (string | undefined)[]) => {
    if (factors.includes(undefined)) return '0';
    return first.aggregate === 'count_distinct' ? 'COUNT(DISTINCT v0)' : `SUM(${factors.join(' * 1e0 * ')})`;
  };
  const figures = values.flatMap((value, at) => [
    `${sumOf(value)} AS sum${at}`,
    ...productsOf(at).map((name, other) => `${sumOf(value, values[other])} AS ${name}`),
  ]);
  const keys = columnsOf(request.groups);
  const place = [`${scan} AS scan`, `${side} AS side`, `${side * SLICES}${isSliced ? ' + turn' : ''} AS slice`];
  return select([...keys, ...place, 'COUNT(*) AS rows_', 'MIN(day_) AS first_', 'MAX(day_) AS last_', ...figures], {
    from: `(${read}) AS r`,
    groupBy: isSliced ? [...keys, 'turn'] : keys,
  });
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
