import { isBlendSql } from '../blend/scan.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { Day } from '../prompt/wording.ts';
import { isMendable, unlessInvalid } from '../sql/query-error.ts';
import { type SchemaUsage, schemaUsage } from '../sql/usage.ts';
import { checkAnswer, type Doubt } from './checks/check-answer.ts';
import { mayNotRead } from './endings.ts';
import { mendQuery } from './mend/mend-query.ts';
import type { Answered, Ending } from './outcome.ts';
import { type Blending, runSql } from './run-sql.ts';
import { READS_NO_TABLE } from './vote-warnings.ts';

export interface Trial {
  question: string;
  view: DatabaseView;
  blending: Blending;
  today: Day;
  /** Applies a check's own fix. A strong model is told of the doubt instead, as it may have meant what it wrote. */
  isSmallModel?: boolean;
  /** The asker has chosen a reading already. */
  isClarified?: boolean;
  signal?: AbortSignal;
}

/** A query that ran. */
export interface Candidate {
  answer: Answered;
  doubts: Doubt[];
  /** `mended`: we replaced a name that does not exist. `repaired`: by the model. */
  origin: 'written' | 'mended' | 'repaired';
  /** How likely the model found its query, where it says. */
  certainty?: number;
}

const MAX_FIXES = 3;
const NO_TABLE: Doubt = { kind: 'no-table', warning: READS_NO_TABLE };

/** Runs and checks a query that a model wrote, mending what needs no model. Rejects with the query's own error. */
export async function tryQuery(trial: Trial, sql: string): Promise<Candidate | Ending> {
  const { view, blending, signal } = trial;
  if (isBlendSql(sql, view.schema.dialect)) {
    const doubts: Doubt[] = [];
    const onBlended = ({ tables }: SchemaUsage) => tables.length === 0 && doubts.push(NO_TABLE);
    const ran = mayNotRead(view) ?? (await runSql(view, sql, { blending, signal, onBlended }));
    return ran.status === 'answered' ? { answer: ran, doubts, origin: 'written' } : ran;
  }

  const mended = (fixed: string | undefined, origin: Candidate['origin']) =>
    fixed === undefined ? undefined : unlessInvalid(runChecked(trial, fixed, origin));
  let candidate = await runChecked(trial, sql, 'written').catch(async (error) => {
    return (isMendable(error) && (await mended(mendQuery(sql, view.schema), 'mended'))) || Promise.reject(error);
  });
  for (let fixes = 0; trial.isSmallModel && fixes < MAX_FIXES; fixes += 1) {
    const better: Candidate | undefined = await mended(
      candidate.doubts.find(({ fixedSql }) => fixedSql)?.fixedSql,
      candidate.origin,
    );
    if (!better) break;
    candidate = better;
  }
  return candidate;
}

/** In one turn, so that a busy database cannot use up the time for the checks. */
function runChecked(trial: Trial, sql: string, origin: Candidate['origin']): Promise<Candidate> {
  const { today, signal } = trial;
  return trial.view.inTurn(async (view) => {
    const answer = (await runSql(view, sql, { signal })) as Answered;
    if (schemaUsage(sql, view.schema).tables.length === 0) return { answer, doubts: [NO_TABLE], origin };
    return { answer, doubts: await checkAnswer({ view, sql, result: answer.result, today, signal }), origin };
  }, signal);
}
