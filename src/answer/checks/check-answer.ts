import type { DatabaseView } from '../../database/database-view.ts';
import type { Day } from '../../prompt/wording.ts';
import { withCtes } from '../../sql/cte-scope.ts';
import { applyEdits, type Edit } from '../../sql/edit.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Check, Finding, Subject } from './check.ts';
import { cutTie } from './cut-tie.ts';
import { integerDivision } from './integer-division.ts';
import { looseColumn } from './loose-column.ts';
import { missingValue } from './missing-value.ts';
import { multipliedRows } from './multiplied-rows.ts';
import { nullInList } from './null-in-list.ts';
import { numbersAsText } from './numbers-as-text.ts';
import { outerColumn } from './outer-column.ts';
import { Query } from './query.ts';
import { summedKey } from './summed-key.ts';
import { uncoveredPeriod } from './uncovered-period.ts';
import { unrelatedJoin } from './unrelated-join.ts';
import { utcDate } from './utc-date.ts';

export interface Doubt {
  kind: string;
  /** A sentence for someone who cannot read SQL. It is not for the model, since it may hold a stored date. */
  warning: string;
  /** What the model needs to know, when it should try once more. */
  advice?: string;
  /** When this doubt has only one possible fix: the query with every such fix made. */
  fixedSql?: string;
}

export interface AnswerToCheck {
  view: DatabaseView;
  sql: string;
  result: QueryResult;
  today: Day;
  signal?: AbortSignal;
  /** For all the checks together. One query may use half. */
  budgetMs?: number;
}

/** Cheapest first, since those that come after the time is spent are skipped. */
const CHECKS: Check[] = [
  summedKey,
  unrelatedJoin,
  outerColumn,
  utcDate,
  missingValue,
  uncoveredPeriod,
  nullInList,
  multipliedRows,
  integerDivision,
  looseColumn,
  numbersAsText,
  cutTie,
];
const PROBE_ROWS = 2000;

/** Reasons to doubt a result, from the schema and the data. Rejects only when `signal` is aborted. */
export async function checkAnswer(answer: AnswerToCheck): Promise<Doubt[]> {
  const { view, sql, result, today, signal, budgetMs = 2000 } = answer;
  const findings = new Map<string, Finding>();
  const fixes = new Map<number, Edit>();
  await unlessItFails(signal, async () => {
    const query = new Query(sql, view.schema);
    const deadline = performance.now() + budgetMs;
    const probe: Subject['probe'] = async (text, at) => {
      const timeoutMs = Math.floor(Math.min(deadline - performance.now(), budgetMs / 2));
      if (timeoutMs <= 0) return undefined;
      try {
        const whole = at === undefined ? text : withCtes(query, at, text);
        return await view.run(whole, { signal, limits: { timeoutMs, maxRows: PROBE_ROWS } });
      } catch (error) {
        if (error instanceof QueryError && !signal?.aborted) return undefined;
        throw error;
      }
    };
    for (const check of CHECKS) {
      await unlessItFails(signal, async () => {
        for await (const finding of check({ view, query, result, today, probe })) {
          findings.set(finding.warning, finding);
          for (const edit of finding.fix ?? []) fixes.set(edit.start, edit);
        }
      });
    }
  });
  const edits = [...fixes.values()];
  const isWithinAnother = (edit: Edit) => edits.some(({ start, end }) => start < edit.start && edit.start < end);
  const fixedSql = applyEdits(
    sql,
    edits.filter((edit) => !isWithinAnother(edit)),
  );
  return [...findings.values()].map(({ fix, ...doubt }) => (fix ? { ...doubt, fixedSql } : doubt));
}

/** A check that cannot be made must not cost the asker an answer. */
async function unlessItFails(signal: AbortSignal | undefined, work: () => Promise<void>): Promise<void> {
  await work().catch(() => undefined);
  signal?.throwIfAborted();
}
