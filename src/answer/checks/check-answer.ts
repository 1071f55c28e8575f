import type { DatabaseView } from '../../database/database-view.ts';
import type { Day } from '../../prompt/wording.ts';
import { Query } from '../../sql/query.ts';
import { isMendable, QueryError } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import { withCtes } from '../../sql/select-clauses.ts';
import { applyEdits, type Edit } from '../../sql/statement.ts';
import type { Warning } from '../../store/outcome.ts';
import type { Check, Finding, Subject } from './check.ts';
import { cutTie } from './cut-tie.ts';
import { integerDivision } from './integer-division.ts';
import { looseColumn } from './loose-column.ts';
import { missingValue } from './missing-value.ts';
import { summedKey, unrelatedJoin } from './misused-keys.ts';
import { multipliedRows } from './multiplied-rows.ts';
import { nullInList } from './null-in-list.ts';
import { numbersAsText } from './numbers-as-text.ts';
import { outerColumn } from './outer-column.ts';
import { uncoveredPeriod } from './uncovered-period.ts';
import { utcDate } from './utc-date.ts';

/**
 * A reason to distrust a result, usually a check's `Finding`. Its `warning` is for someone who cannot read SQL, and is
 * not for the model, as it may hold a stored date.
 */
export type Doubt = ({ kind: string; warning: string } | { kind: 'no-table' | 'searched'; warning?: undefined }) & {
  /** What the model needs to know, when it should try once more. */
  advice?: string;
  /** Set when this doubt has only one possible fix. It is the query with the fixes of all such doubts made. */
  fixedSql?: string;
};

export function warningOf({ kind, warning }: Doubt): Warning {
  return warning === undefined ? { kind } : { kind: 'check', check: kind, text: warning };
}

/** False for the doubt that a check could not be finished, which is no evidence against a query. */
export function isFinding({ kind }: Doubt): boolean {
  return kind !== 'unchecked';
}

interface AnswerToCheck {
  view: DatabaseView;
  sql: string;
  result: QueryResult;
  today: Day;
  signal?: AbortSignal;
  /** The time for all the checks together. Any one of their queries may use half of it. */
  budgetMs?: number;
  /** The checks to make, which are all of them by default. */
  checks?: NamedCheck[];
}

/** A check, with what it looks for. Those words tell the asker what was missed when the check cannot be finished. */
export type NamedCheck = [Check, looksFor: string];

/** The checks for faults that cannot be seen in the SQL, because they come from how the data is stored. */
export const STORAGE_CHECKS: NamedCheck[] = [[numbersAsText, 'numbers or dates that are sorted as text']];

/** The cheapest come first, since those that are left when the time is spent cannot be made. */
const ALL_CHECKS: NamedCheck[] = [
  [summedKey, 'a sum of ids'],
  [unrelatedJoin, 'tables that are matched wrongly'],
  [outerColumn, 'a column from the wrong table'],
  [utcDate, 'a date from the wrong time zone'],
  [missingValue, 'a value that the data does not have'],
  [uncoveredPeriod, 'a period that the data does not cover'],
  [nullInList, 'a blank in a list of what to leave out'],
  [multipliedRows, 'rows that are counted twice'],
  [integerDivision, 'a dropped fraction'],
  [looseColumn, 'a value picked from several'],
  ...STORAGE_CHECKS,
  [cutTie, 'a tie at the end of the list'],
];
const PROBE_ROWS = 2000;

/**
 * Finds reasons to doubt a result, from the schema and the data. A check that runs out of time or crashes adds an
 * `unchecked` doubt, and the asker still gets the answer: this rejects only when `signal` is aborted.
 */
export async function checkAnswer(answer: AnswerToCheck): Promise<Doubt[]> {
  const { view, sql, result, today, signal, budgetMs = 2000, checks = ALL_CHECKS } = answer;
  const findings = new Map<string, Finding>();
  const fixes = new Map<number, Edit>();
  const unfinished: string[] = [];
  const deadline = performance.now() + budgetMs;
  let query: Query | undefined;
  for (const [check, looksFor] of checks) {
    let isFinished = true;
    try {
      query ??= new Query(sql, view.schema);
      const whole = query;
      const probe: Subject['probe'] = async (text, at) => {
        const timeoutMs = Math.floor(Math.min(deadline - performance.now(), budgetMs / 2));
        const ran = await runProbe(answer, at === undefined ? text : withCtes(whole, at, text), timeoutMs);
        if (ran === 'unfinished') isFinished = false;
        return typeof ran === 'string' ? undefined : ran;
      };
      for await (const finding of check({ view, query, result, today, probe })) {
        findings.set(finding.warning, finding);
        for (const edit of finding.fix ?? []) fixes.set(edit.start, edit);
      }
    } catch (error) {
      signal?.throwIfAborted();
      // The operator sees this on standard error, and the tests fail on a warning of this type.
      const detail = error instanceof Error ? error.stack : '';
      process.emitWarning(`The check for ${looksFor} failed.`, { type: 'CheckCrashWarning', detail });
      isFinished = false;
    }
    signal?.throwIfAborted();
    if (!isFinished) unfinished.push(looksFor);
  }
  const edits = [...fixes.values()];
  const isWithinAnother = (edit: Edit) => edits.some(({ start, end }) => start < edit.start && edit.start < end);
  const outermost = edits.filter((edit) => !isWithinAnother(edit));
  const fixedSql = applyEdits(sql, outermost);
  const doubts = [...findings.values()].map(({ fix, ...doubt }) => (fix ? { ...doubt, fixedSql } : doubt));
  if (unfinished.length === 0) return doubts;
  const missed = new Intl.ListFormat('en', { type: 'disjunction' }).format(unfinished);
  return [...doubts, { kind: 'unchecked', warning: `Not every check could be finished, so this may hide ${missed}.` }];
}

/** The engine rejects a probe that makes no sense for this query, such as a correlated subquery by itself. */
async function runProbe({ view, signal }: AnswerToCheck, sql: string, timeoutMs: number) {
  if (timeoutMs <= 0) return 'unfinished';
  try {
    return await view.run(sql, { signal, limits: { timeoutMs, maxRows: PROBE_ROWS } });
  } catch (error) {
    if (!(error instanceof QueryError) || signal?.aborted) throw error;
    return error.code === 'not-read-only' || isMendable(error) ? 'not-applicable' : 'unfinished';
  }
}
