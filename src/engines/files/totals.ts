import type { DuckDBConnection } from '@duckdb/node-api';
import { selectRows } from '../duckdb/session.ts';
import { FileFault } from './file-fault.ts';
import { isValue } from './find-header.ts';
import { filled, type Row } from './grid.ts';
import { STAGED, type Suspicion } from './staging.ts';

const WORDS =
  '(?:grand |sub[- ]?)?totals?|sum|summe|gesamt(?:summe)?|zwischensumme|totale|totaal|totalt|summa|suma|razem|итого|всего|合[计計]|[总總]计|小[计計]|합계';
const LABEL = new RegExp(`^(?:${WORDS}|average|mean) ?:?$`, 'i');
const IN_LABEL = new RegExp(`^(?:${WORDS})[ :(]| (?:${WORDS}):?$`, 'i');
/** Totals of rounded amounts are a little off. */
const TOLERANCE = 1e-4;

export function suspicionOf(row: Row, isLast: boolean): Suspicion {
  const label = row.cells.find((cell) => LABEL.test(cell) || IN_LABEL.test(cell));
  if (!label) return isLast && !row.cells[0] && filled(row).every(isValue) ? 1 : 0;
  const [first, ...rest] = filled(row);
  return first === label && LABEL.test(label) && rest.length > 0 && rest.every(isValue) ? 2 : 1;
}

interface Section {
  count: number;
  sums: (number | null)[];
  /** Of the suspected row that ends the section, if one does. */
  line: number | null;
  suspicion: Suspicion;
  values: (number | null)[] | null;
}

/**
 * Removes the suspected rows that do add up the rows above them, since a sum would count those twice. A label alone
 * proves nothing: Total is also a company. `numbers` holds an expression for each numeric column.
 */
export async function removeTotals(connection: DuckDBConnection, numbers: string[], place: string): Promise<number> {
  if (numbers.length === 0) return 0;
  const values = numbers.map((number) => `TRY((${number})::DOUBLE)`);
  const sections = await selectRows<Section>(
    connection,
    `SELECT count_if(suspicion = 0)::INTEGER AS count, max(line) FILTER (suspicion > 0) AS line,
            max(suspicion) AS suspicion, any_value([${values}]) FILTER (suspicion > 0) AS "values",
            [${values.map((value) => `sum(${value}) FILTER (suspicion = 0)`)}] AS sums
     FROM ${STAGED} GROUP BY section ORDER BY section`,
  );
  const fresh = () => ({ count: 0, sums: numbers.map(() => 0) });
  const whole = fresh();
  let part = fresh();
  function include(count: number, sums: (number | null)[]): void {
    for (const span of [whole, part]) {
      span.count += count;
      span.sums = span.sums.map((sum, column) => sum + (sums[column] ?? 0));
    }
  }

  const totals: number[] = [];
  for (const { count, sums, line, suspicion, values } of sections) {
    include(count, sums);
    if (line === null || values === null) continue;
    const addsUp = (span: typeof whole) => {
      const equal = (value: number, sum = 0) => Math.abs(value - sum) <= Math.abs(sum) * TOLERANCE;
      const matches = values.flatMap((value, column) => (value ? equal(value, span.sums[column]) : []));
      if (suspicion === 2) return matches.includes(true);
      return span.count > 1 && matches.length > 0 && matches.filter(Boolean).length * 2 >= matches.length;
    };
    if (addsUp(part) || addsUp(whole)) {
      totals.push(line);
      part = fresh();
    } else if (suspicion === 2) {
      throw new FileFault(
        `The label on ${place} ${line} is that of a total or an average, but its numbers are not the sums of the ` +
          'rows above. Remove that row or, if it is data, give it a longer name.',
      );
    } else include(1, values);
  }
  if (totals.length > 0) await connection.run(`DELETE FROM ${STAGED} WHERE line IN (SELECT unnest([${totals}]))`);
  return totals.length;
}
