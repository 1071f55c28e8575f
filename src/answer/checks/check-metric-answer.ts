import { withQueries } from '../../database/database-view.ts';
import { MacroTables } from '../../metrics/macro-tables.ts';
import type { MetricCall } from '../../metrics/metric-set.ts';
import type { Check } from './check.ts';
import { ALL_CHECKS, type AnswerToCheck, checkAnswer, type Doubt, type NamedCheck } from './check-answer.ts';
import { summedSnapshots } from './figures/snapshots.ts';
import { missingValue } from './filters/missing-value.ts';
import { otherSpellings } from './filters/other-spellings.ts';
import { unusedNumber } from './filters/unused-number.ts';
import { unusedValue } from './filters/unused-value.ts';
import { repeatedKey } from './metrics/repeated-key.ts';
import { summedMetric } from './metrics/summed-metric.ts';
import { askedPeriod } from './time/asked-period.ts';
import { uncoveredPeriod } from './time/uncovered-period.ts';

const INSIDE: Check[] = [missingValue, otherSpellings, unusedValue, askedPeriod, uncoveredPeriod];
/** These would miss a number, a value or a date of the question because it is inside a macro. */
const NOT_AROUND: Check[] = [unusedNumber, unusedValue, askedPeriod, uncoveredPeriod, summedSnapshots];

/**
 * Checks a query that calls metrics, in two parts. A metric's own SQL is right by construction, so only what the model
 * put into it is checked: its values and its dates. The query around the macros is checked like any other.
 */
export async function checkMetricAnswer(answer: AnswerToCheck, calls: MetricCall[]): Promise<Doubt[]> {
  const { view, sql, checks } = answer;
  const keys: NamedCheck = [repeatedKey(calls), 'rows that are counted twice'];
  const expanded = { ...answer, sql: view.metrics.expand(sql), ahead: undefined };
  // Whoever typed the query meant it, and is told only of the data.
  if (checks) return checkAnswer({ ...expanded, checks: [keys] });

  const calledMetrics = calls.flatMap(({ metrics }) => metrics);
  const inside = await checkAnswer({
    ...expanded,
    calledMetrics,
    checks: [keys, ...ALL_CHECKS.filter(([check]) => INSIDE.includes(check))],
  });
  // Another reading of the expanded SQL would no longer follow the definitions.
  const doubts = inside.map(({ reading, fix, ...doubt }) => doubt);
  const tables = new MacroTables(sql, calls, view.schema);
  const around = await checkAnswer({
    ...answer,
    calledMetrics,
    sql: tables.sql,
    view: withQueries({ ...view, schema: tables.schema }, (probe, options) => [tables.restore(probe), options]),
    checks: [
      [summedMetric(tables), 'a sum of figures that do not add up'],
      ...ALL_CHECKS.filter(([check]) => !NOT_AROUND.includes(check)),
    ],
  });
  const restored = around.map(({ reading, ...doubt }) => ({
    ...doubt,
    ...(reading && { reading: { ...reading, sql: tables.restore(reading.sql) } }),
  }));
  return [...doubts, ...restored];
}
