import type { ValueIndex } from '../../catalog/value-index.ts';
import { wallClock } from '../../core/calendar.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { withSameMarks } from '../../sql/lifting-comment.ts';
import { merged } from '../../sql/query/write-sql.ts';
import type { Table } from '../../sql/schema.ts';
import type { Reading, Warning } from '../../store/outcome.ts';
import type { Check, Finding, Subject } from './check.ts';
import { differenceOf } from './effect.ts';
import { dateArithmetic, singlePrecisionSum } from './figures/arithmetic.ts';
import { averageOfAverages } from './figures/average-of-averages.ts';
import { integerDivision } from './figures/integer-division.ts';
import { backwardsRanking, unorderedLimit } from './figures/limits.ts';
import { looseColumn } from './figures/loose-column.ts';
import { summedSnapshots } from './figures/snapshots.ts';
import { storedAsText } from './figures/stored-as-text.ts';
import { cutTie } from './figures/ties.ts';
import { missingBrackets } from './filters/brackets.ts';
import { missingValue } from './filters/missing-value.ts';
import { droppedNulls, nullInList, nullInSum } from './filters/nulls.ts';
import { otherBound } from './filters/other-bound.ts';
import { otherSpellings } from './filters/other-spellings.ts';
import { eitherForBoth, keptByOtherRows } from './filters/single-rows.ts';
import { textsReader } from './filters/stored-texts.ts';
import { unusedNumber } from './filters/unused-number.ts';
import { unusedValue } from './filters/unused-value.ts';
import { droppedRows } from './joins/dropped-rows.ts';
import { summedKey, unrelatedJoin } from './joins/misused-keys.ts';
import { multipliedRows } from './joins/multiplied-rows.ts';
import { outerColumn } from './joins/outer-column.ts';
import { summedCounts } from './joins/summed-counts.ts';
import { metricByHand, shorterMetric, withheldMetric } from './metrics/by-hand.ts';
import { Prober } from './prober.ts';
import { askedPeriod } from './time/asked-period.ts';
import { fiscalYear, weekStart } from './time/calendar.ts';
import { cutLastDay } from './time/last-day.ts';
import { uncoveredPeriod } from './time/uncovered-period.ts';
import { utcDate } from './time/utc-date.ts';

/** A reason to distrust a result, usually a check's `Finding`. */
export type Doubt = ({ kind: string; warning: string } | { kind: 'no-table'; warning?: undefined }) & {
  advice?: string;
  reading?: Reading;
  /** Set where the query cannot have been meant: a sentence that says what its other reading puts right. */
  fix?: { sentence: string; mayBeMeant?: boolean };
};

export function warningOf({ kind, warning, reading }: Doubt): Warning {
  return warning === undefined ? { kind } : { kind: 'check', check: kind, text: warning, ...(reading && { reading }) };
}

/** False for the doubt that a check could not be finished, which is no evidence against a query. */
export function isFinding({ kind }: Doubt): boolean {
  return kind !== 'unchecked';
}

export interface AnswerToCheck extends Pick<Subject, 'view' | 'result' | 'ahead' | 'today' | 'calledMetrics'> {
  sql: string;
  question?: string;
  /** How long the query took. The checks' time follows from it, unless `budgetMs` gives that. */
  queryMs?: number;
  budgetMs?: number;
  /** The catalog's value indexes. A table that has none is sampled instead. */
  indexes?: Map<Table, ValueIndex>;
  /** The checks to make, which are all of them by default. */
  checks?: NamedCheck[];
  /** The asker does not see `result`, so no warning says how another reading would change it. */
  isResultUnseen?: boolean;
  /** Where `sql` is not the query as it was written: turns another reading of it into one of that query, if it can. */
  readingAsWritten?(sql: string): string | undefined;
  signal?: AbortSignal;
}

/** A check, with what it looks for. Those words tell the asker what was missed when the check cannot be finished. */
export type NamedCheck = [Check, looksFor: string];

/** The checks for faults that cannot be seen in the SQL, because they come from how the data is stored. */
export const STORAGE_CHECKS: NamedCheck[] = [
  [storedAsText, 'numbers or dates that are stored as text'],
  [dateArithmetic, 'dates that are treated as numbers'],
  [singlePrecisionSum, 'a total that has lost digits'],
];

/** The cheapest and the gravest come first, since those that are left when the time is spent cannot be made. */
export const ALL_CHECKS: NamedCheck[] = [
  [metricByHand, 'a metric that was worked out by hand'],
  [shorterMetric, 'another metric than the one asked for'],
  [withheldMetric, 'a metric that could not be used'],
  [summedKey, 'a sum of ids'],
  [unrelatedJoin, 'tables that are matched wrongly'],
  [outerColumn, 'a column from the wrong table'],
  [utcDate, 'a date from the wrong time zone'],
  [weekStart, 'weeks that start on the wrong day'],
  [fiscalYear, 'a fiscal year with the wrong dates'],
  [unusedNumber, 'a number that was left out'],
  [otherBound, 'a bound that is off by one'],
  [backwardsRanking, 'a list that starts at the wrong end'],
  [missingBrackets, 'conditions that are combined wrongly'],
  [cutLastDay, 'a last day that is cut off'],
  [averageOfAverages, 'an average of averages'],
  [integerDivision, 'a dropped fraction'],
  [multipliedRows, 'rows that are counted twice'],
  [summedCounts, 'counts that overlap'],
  [summedSnapshots, 'a sum across snapshots'],
  ...STORAGE_CHECKS,
  [missingValue, 'a value that the data does not have'],
  [otherSpellings, 'other spellings of a value'],
  [unusedValue, 'a value that was left out'],
  [keptByOtherRows, 'things that should have been ruled out'],
  [eitherForBoth, 'things that meet only one of two conditions'],
  [askedPeriod, 'a period other than the one asked for'],
  [nullInList, 'a blank in a list of what to leave out'],
  [droppedNulls, 'rows that are left out for a blank'],
  [nullInSum, 'amounts that are left out for a blank'],
  [uncoveredPeriod, 'a period that the data does not cover'],
  [droppedRows, 'rows that are left out for lack of a match'],
  [unorderedLimit, 'rows that were picked by chance'],
  [looseColumn, 'a value picked from several'],
  [cutTie, 'a tie at the end of the list'],
];

/**
 * Finds reasons to doubt a result, from the question, the schema and the data. A check that runs out of time or crashes
 * adds an `unchecked` doubt, and the asker still gets the answer: this rejects only when `signal` is aborted.
 */
export async function checkAnswer(answer: AnswerToCheck): Promise<Doubt[]> {
  const { view, sql, question = '', today, queryMs = 0, budgetMs, signal, checks = ALL_CHECKS } = answer;
  const data = new Prober(view, { queryMs, budgetMs, signal });
  const query = bindQuery(sql, view.schema);
  const textsIn = textsReader(view, data, answer.indexes);
  const subject: Subject = { ...answer, query, question, now: wallClock(today), data, textsIn };
  const doubts: Doubt[] = [];
  const unfinished = query.isComplete ? [] : ['faults in the parts that are nested most deeply'];
  for (const [check, looksFor] of checks) {
    data.hasMissed = false;
    try {
      for await (const finding of check(subject)) {
        const doubt = await weigh(subject, finding, answer);
        // A CTE is checked once for each place that reads it.
        const isSame = ({ warning, reading }: Doubt) =>
          warning === doubt?.warning || (reading && reading.sql === doubt?.reading?.sql);
        if (doubt && !doubts.some(isSame)) doubts.push(doubt);
      }
    } catch (error) {
      signal?.throwIfAborted();
      // The operator sees this on standard error, and the tests fail on a warning of this type.
      const detail = error instanceof Error ? error.stack : '';
      process.emitWarning(`The check for ${looksFor} failed.`, { type: 'CheckCrashWarning', detail });
      data.hasMissed = true;
    }
    signal?.throwIfAborted();
    if (data.hasMissed) unfinished.push(looksFor);
  }
  if (unfinished.length === 0) return doubts;
  const missed = new Intl.ListFormat('en', { type: 'disjunction' }).format(unfinished);
  return [...doubts, { kind: 'unchecked', warning: `Not every check could be finished, so this may hide ${missed}.` }];
}

/** Runs a finding's other reading, unless the query is slow. The same result ends the doubt, and another gives its size. */
async function weigh(
  { query, result, data }: Subject,
  { other, ...finding }: Finding,
  { readingAsWritten = (sql) => sql, isResultUnseen }: AnswerToCheck,
): Promise<Doubt | undefined> {
  if (!other) return finding;
  const sql = withSameMarks(query.text(query.all, merged(other.replacements)).trim(), query.sql, query.dialect);
  const maxRows = result.truncated ? result.rows.length : Math.max(10_000, 2 * result.rows.length);
  const ran = !data.isSlow ? await data.want(sql, { maxRows }) : undefined;
  if (!ran && other.isOnlyProof) {
    data.hasMissed = true;
    return undefined;
  }
  const valid = ran ?? (await data.want(sql, { dryRun: true }));
  // A column that the reading adds to a CTE must not come out through a star.
  if (!valid || (valid.columns.length > 0 && valid.columns.length !== result.columns.length)) return finding;
  const difference = ran ? differenceOf(result, ran, other) : '';
  if (difference === undefined) return undefined;
  const written = readingAsWritten(sql);
  if (!written) return finding;
  const warning = isResultUnseen ? finding.warning : `${finding.warning} ${difference}`.trim();
  return {
    ...finding,
    warning,
    reading: { label: other.label, sql: written },
    ...(other.fix && { fix: { sentence: other.fix, mayBeMeant: other.mayBeMeant } }),
  };
}
