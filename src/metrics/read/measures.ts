import { timeUnitNamed } from '../../core/calendar.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { spellName } from '../../sql/dialect.ts';
import type { Schema, Table } from '../../sql/schema.ts';
import { embeddable } from '../../sql/statement.ts';
import type { Measure, Window } from '../definitions.ts';
import { metricError } from '../language/calls.ts';

// What dbt's manifest and our own file have in common.

/** The part of a measure that says how it aggregates. Counts become sums, as in MetricFlow. */
export function aggregation(
  name: string,
  sql: string,
  percentile?: Measure['percentile'],
): Pick<Measure, 'aggregate' | 'sql' | 'percentile'> {
  switch (name) {
    case 'sum':
    case 'min':
    case 'max':
    case 'average':
    case 'count_distinct':
      return { aggregate: name, sql };
    case 'count':
      return { aggregate: 'sum', sql: /^(\*|1)$/.test(sql) ? '1' : `CASE WHEN (${sql}) IS NOT NULL THEN 1 ELSE 0 END` };
    case 'sum_boolean':
      return { aggregate: 'sum', sql: `CASE WHEN ${sql} THEN 1 ELSE 0 END` };
    case 'median':
      return { aggregate: 'percentile', sql, percentile: { share: 0.5, isDiscrete: false } };
    case 'percentile':
      if (percentile && percentile.share >= 0 && percentile.share <= 1) return { aggregate: name, sql, percentile };
      throw metricError('A percentile must be from 0 to 1.');
    default:
      throw metricError(`The aggregation ${name} is not supported.`);
  }
}

/** Whether a measure counts rows or things. */
export function isCount({ aggregate, sql }: Measure): boolean {
  return aggregate === 'count_distinct' || (aggregate === 'sum' && /^1$| THEN 1 ELSE 0 END$/.test(sql));
}

/** Whether a measure's values for the parts of some rows add up to its value for all of them. */
export function addsUp({ aggregate, nonAdditive }: Measure): boolean {
  return aggregate === 'sum' && !nonAdditive;
}

export function cumulativeInput(measure: Measure): Measure {
  if (measure.nonAdditive) throw metricError('A running total of a balance is not supported.');
  return measure;
}

export function conversionInput(measure: Measure): Measure {
  if (addsUp(measure) || measure.aggregate === 'count_distinct') return measure;
  throw metricError('A conversion must count or add up its rows.');
}

/** An expression over a table. One that is just a column's name is spelled as that column needs. */
export function expressionOver(table: Table, written: string, schema: Schema): string {
  const column = columnNamed(table, written);
  if (column) return spellName(column.name, schema.dialect);
  const sql = embeddable(written, schema.dialect);
  // The engine would accept it, and make one row of the whole table.
  const [aggregate] = sql.includes('(') ? bindQuery(`SELECT ${sql}`, schema).root.aggregates : [];
  if (aggregate)
    throw metricError(`Give an expression for one row, without ${aggregate.name}(…). The metric aggregates it.`);
  return sql;
}

export function columnNamed({ columns }: Table, written: string) {
  const name = written.trim().replace(/^(["`])(.*)\1$/s, '$2');
  return (
    columns.find((one) => one.name === name) ?? columns.find((one) => one.name.toLowerCase() === name.toLowerCase())
  );
}

/** Reads a length of time such as `28 days`. */
export function readWindow(text: string): Window {
  const [, count, word] = /^\s*(\d{1,4})\s+(\w+)\s*$/.exec(text) ?? [];
  const unit = timeUnitNamed(word);
  if (!unit || Number(count) === 0) throw metricError(`${text} is not a length of time such as 28 days or 1 month.`);
  return { count: Number(count), unit };
}
