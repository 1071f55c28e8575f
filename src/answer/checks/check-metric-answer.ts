import { withQueries } from '../../database/database-view.ts';
import { labelOf } from '../../metrics/describe.ts';
import { replaceMacros } from '../../metrics/language/macro.ts';
import { MacroTables } from '../../metrics/macro-tables.ts';
import type { MetricCall } from '../../metrics/metric-set.ts';
import { rulesLiftedByComment } from '../../sql/lifting-comment.ts';
import { tokenize } from '../../sql/tokens.ts';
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
import { fiscalYear } from './time/calendar.ts';
import { uncoveredPeriod } from './time/uncovered-period.ts';

/** These would miss a value or a date of the question if they did not look inside the macros. */
const ONLY_INSIDE: Check[] = [unusedValue, askedPeriod, uncoveredPeriod, fiscalYear];
const INSIDE: Check[] = [missingValue, otherSpellings, ...ONLY_INSIDE];
const NOT_AROUND: Check[] = [unusedNumber, summedSnapshots, ...ONLY_INSIDE];
const OF_VALUES: Check[] = [missingValue, otherSpellings, unusedValue];

/**
 * Checks a query that calls metrics, in two parts. A metric's own SQL is right by construction, so only what the model
 * put into it is checked: its values and its dates. The query around the macros is checked like any other.
 */
export async function checkMetricAnswer(answer: AnswerToCheck, calls: MetricCall[]): Promise<Doubt[]> {
  const { view, sql, checks } = answer;
  const keys = keysCheck(calls);
  const expanded = { ...answer, sql: view.metrics.expand(sql) };
  // Whoever typed the query meant it, and is told only of the data.
  if (checks) return checkAnswer({ ...expanded, checks: [keys] });

  const calledMetrics = calls.flatMap(({ metrics }) => metrics);
  const inside = await checkAnswer({
    ...expanded,
    calledMetrics,
    checks: [keys, ...ALL_CHECKS.filter(([check]) => INSIDE.includes(check))],
    readingAsWritten: (reading) => withOtherTexts(answer, calls, expanded.sql, reading),
  });
  const tables = new MacroTables(sql, view.metrics);
  const around = await checkAnswer({
    ...answer,
    calledMetrics,
    sql: tables.sql,
    view: withQueries({ ...view, schema: tables.schema }, (probe, options) => [tables.restore(probe), options]),
    checks: [
      [summedMetric(tables), 'a sum of figures that do not add up'],
      ...ALL_CHECKS.filter(([check]) => !NOT_AROUND.includes(check)),
    ],
    readingAsWritten: (reading) => tables.restore(reading),
  });
  const isLifting = view.metrics.isOnlyCall(sql) && rulesLiftedByComment(sql, view.schema.dialect).length > 0;
  const labels = calledMetrics.map(labelOf).join(' and ');
  const unlifted = {
    kind: 'metric-not-lifted',
    warning: `${labels} always follows its own definition, so this does not include the rows that the definition leaves out.`,
    advice: "Going without a rule does not change a metric's own filters. To include such rows, use plain SQL.",
  };
  return [...inside, ...around, ...(isLifting ? [unlifted] : [])];
}

/** A call of `why` has no query around it, and sees to its own dates. */
export function checkWhyAnswer(answer: AnswerToCheck, call: MetricCall): Promise<Doubt[]> {
  const sql = answer.view.metrics.expand(answer.sql);
  const ofValues = ALL_CHECKS.filter(([check]) => OF_VALUES.includes(check));
  return checkAnswer({
    ...answer,
    sql,
    calledMetrics: call.metrics,
    checks: [keysCheck([call]), ...(answer.question ? ofValues : [])],
    readingAsWritten: (reading) => withOtherTexts(answer, [call], sql, reading),
  });
}

function keysCheck(calls: MetricCall[]): NamedCheck {
  return [repeatedKey(calls), 'rows that are counted twice'];
}

/**
 * A reading of the expanded SQL would no longer follow the definitions. If it only spells some of the macros' values in
 * another way, this gives the query as it was written with those spellings.
 */
function withOtherTexts({ sql, view }: AnswerToCheck, calls: MetricCall[], expanded: string, reading: string) {
  const [before = [], after = []] = [expanded, reading].map((one) => tokenize(one, view.schema.dialect));
  const changes = before.flatMap(({ text }, at) =>
    text === after[at]?.text ? [] : [[text, after[at]?.text ?? ''] as const],
  );
  const isPlainText = (text: string) => /^'[^'"\\]*'$/.test(text);
  const isInMacro = (text: string) => calls.some(({ token }) => token.text.includes(text));
  if (
    before.length !== after.length ||
    !changes.every(([old, next]) => isPlainText(old) && isPlainText(next) && isInMacro(old))
  ) {
    return undefined;
  }
  return replaceMacros(sql, calls, ({ token }) =>
    changes.reduce((text, [old, next]) => text.replaceAll(old, () => next), token.text),
  );
}
