import type { DuckDBConnection } from '@duckdb/node-api';
import { selectRows } from '../duckdb/session.ts';
import { FileFault } from './file-fault.ts';
import { STAGED } from './staging.ts';
import { SUSPICION, type Suspicion } from './suspicion.ts';

/** Totals of rounded amounts are a little off, and rounded averages and percentages more so. */
const TOLERANCE = 1e-4;
const ROUGH_TOLERANCE = 0.01;
/** Numbers with fewer digits in all often add up by chance, as 1, 1 and 2 do. */
const CONVINCING_DIGITS = 3;

/** The numbers of one column, over some rows. */
interface Tally {
  count: number;
  sum: number;
  min: number;
  max: number;
}

/** A row that may be a summary, and for each numeric column its value and a tally of other rows. */
interface Candidate {
  line: number | null;
  suspicion: Suspicion;
  values: (number | null)[];
  tallies: Tally[];
}

/** A number of the suspected row, with those that it may sum up. */
type Compared = Tally & { value: number };

const NOTHING: Tally = { count: 0, sum: 0, min: Infinity, max: -Infinity };
const near = (value: number, to: number, tolerance: number) => Math.abs(value - to) <= Math.abs(to) * tolerance;
const isSum = ({ value, sum }: Compared) => near(value, sum, TOLERANCE);
const TALLY = `{count: count(v)::INTEGER, sum: coalesce(sum(v), 0),
  min: coalesce(min(v), 'inf'), max: coalesce(max(v), '-inf')}`;

/** Runs `select` over each column's `cells` in turn: all at once, a wide table takes too much memory. */
async function readCandidates(connection: DuckDBConnection, numbers: string[], select: string): Promise<Candidate[]> {
  const candidates: Candidate[] = [];
  for (const number of numbers) {
    const rows = await selectRows<Pick<Candidate, 'line' | 'suspicion'> & { value: number | null; tally: Tally }>(
      connection,
      `WITH cells AS NOT MATERIALIZED (SELECT line, section, suspicion, TRY((${number})::DOUBLE) AS n FROM ${STAGED})
       ${select}`,
    );
    for (const [index, { line, suspicion, value, tally }] of rows.entries()) {
      candidates[index] ??= { line, suspicion, values: [], tallies: [] };
      candidates[index].values.push(value);
      candidates[index].tallies.push(tally);
    }
  }
  return candidates;
}

function merge(a: Tally, b = NOTHING): Tally {
  return { count: a.count + b.count, sum: a.sum + b.sum, min: Math.min(a.min, b.min), max: Math.max(a.max, b.max) };
}

function compare(values: (number | null)[], tallies: Tally[]): Compared[] {
  return values.flatMap((value, column) => (value ? { ...(tallies[column] ?? NOTHING), value } : []));
}

function beyondChance(sums: Compared[], rows: number): boolean {
  const digits = sums.map(({ value }) => String(value).replace(/^[-0.]+|\D/g, '')).join('');
  return sums.some(({ count }) => count >= rows) && digits.length >= CONVINCING_DIGITS;
}

function judge(suspicion: Suspicion, numbers: Compared[]): 'total' | 'doubtful' | 'data' {
  if (suspicion === SUSPICION.statistic) return 'doubtful';
  const sums = numbers.filter(isSum);
  if (suspicion === SUSPICION.total) {
    // Beside its sums, a total may have rates and averages.
    const fits = ({ value, sum, min, max }: Compared) =>
      near(value, sum, ROUGH_TOLERANCE) || (value >= min && value <= max);
    return sums.length > 0 && numbers.every(fits) ? 'total' : 'doubtful';
  }
  if (numbers.length === 0) return 'data';
  const isMean = ({ value, sum, count }: Compared) =>
    near(value, sum / count, ROUGH_TOLERANCE) || value === Math.round(sum / count);
  if (suspicion === SUSPICION.maybeStatistic) {
    const is = (key: keyof Tally) => numbers.every((number) => number.value === number[key]);
    return numbers.every(isMean) || is('min') || is('max') ? 'doubtful' : 'data';
  }
  if (sums.length === numbers.length) return beyondChance(sums, 2) ? 'total' : 'doubtful';
  return sums.some(({ count }) => count > 1) ? 'doubtful' : 'data';
}

function doubtfulRow(place: string, line: number): FileFault {
  return new FileFault(
    `The numbers on ${place} ${line} may be a total or an average of other rows, or may be data. Remove that row or, ` +
      'if it is data, move it between other rows and give it a label without a word such as Total, All or Average.',
  );
}

/**
 * Removes the suspected rows that do add up the rows above them, since a sum would count those twice. A label alone
 * proves nothing: Total is also a company. `numbers` holds an expression for each numeric column.
 */
export async function removeTotals(connection: DuckDBConnection, numbers: string[], place: string): Promise<number> {
  const sections = await readCandidates(
    connection,
    numbers,
    `SELECT max(line) FILTER (suspicion > 0) AS line, max(suspicion) AS suspicion,
            max(n) FILTER (suspicion > 0) AS "value", ${TALLY} AS tally
     FROM (SELECT *, if(suspicion = 0, n, NULL) AS v FROM cells) GROUP BY section ORDER BY section`,
  );
  const fresh = numbers.map(() => NOTHING);
  let [part, whole] = [fresh, fresh];
  function include(tallies: Tally[]): void {
    part = part.map((tally, column) => merge(tally, tallies[column]));
    whole = whole.map((tally, column) => merge(tally, tallies[column]));
  }

  const totals: number[] = [];
  for (const { tallies, line, suspicion, values } of sections) {
    include(tallies);
    if (line === null) continue;
    const verdicts = [part, whole].map((span) => judge(suspicion, compare(values, span)));
    if (verdicts.includes('total')) {
      totals.push(line);
      part = fresh;
    } else if (verdicts.includes('doubtful')) throw doubtfulRow(place, line);
    else include(values.map((value) => (value === null ? NOTHING : { count: 1, sum: value, min: value, max: value })));
  }
  if (totals.length > 0) await connection.run(`DELETE FROM ${STAGED} WHERE line IN (SELECT unnest([${totals}]))`);
  return totals.length;
}

/** Refuses a first or last row that adds up all the others, whatever its label: no list of words has every one. */
export async function checkEndRows(connection: DuckDBConnection, numbers: string[], place: string): Promise<void> {
  const ends = await readCandidates(
    connection,
    numbers,
    `SELECT line, suspicion, n AS "value", tally
     FROM cells, (SELECT min(line) AS top, max(line) AS bottom, ${TALLY} AS tally FROM (SELECT line, n AS v FROM cells))
     WHERE line IN (top, bottom) ORDER BY line DESC`,
  );
  for (const { line, suspicion, values, tallies } of ends) {
    const others = compare(values, tallies).map((all) => ({ ...all, count: all.count - 1, sum: all.sum - all.value }));
    const sums = others.filter((other) => isSum(other) && other.count > 1);
    if (line === null || sums.length === 0 || sums.length * 2 < others.length) continue;
    if (suspicion === SUSPICION.maybeTotal || beyondChance(sums, 3)) throw doubtfulRow(place, line);
  }
}
