import { type Message, type Model, ModelError, metered, noUsage } from '../../model/model.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Answered, BareOutcome, Confirm, Outcome } from '../../store/outcome.ts';
import type { Doubt } from '../checks/check-answer.ts';
import { explainQuery } from '../explain/explain-query.ts';
import { causeOf } from '../outcomes.ts';
import { type Blending, queryFailure, runSql } from '../run-sql.ts';
import { type Candidate, Conversation, type Miss, type Trial, type Turn } from './conversation.ts';
import { searchInstead } from './search-instead.ts';
import { chooseAnswer, isSettled } from './vote.ts';

export interface Prompts {
  first: Message[];
  /** For further opinions. */
  others: (() => Message[])[];
}

export interface Asking extends Trial {
  model: Model;
  prompts: Prompts;
  /** Asks for a second opinion on every question, and not only on one that needed repair. */
  secondOpinion?: boolean;
}

/** More tries mostly turn an honest failure into a wrong answer. */
const MAX_REPAIRS = 2;

export function writeQuery(asking: Asking): Promise<Outcome> {
  return withUsage(asking.blending, (blending, meter) => decide({ ...asking, blending, model: meter(asking.model) }));
}

/** Runs a query that a person typed or verified, or one that was waiting for their word. */
export function answerWithSql(
  { view, blending, signal }: Pick<Asking, 'view' | 'signal'> & { blending?: Blending },
  { sql, warnings = [] }: Pick<Confirm, 'sql'> & Partial<Confirm>,
): Promise<Outcome> {
  return withUsage(blending, async (counted) => {
    try {
      const ran = await runSql(view, sql, { blending: counted, signal });
      return { ...ran, warnings: [...warnings, ...ran.warnings] };
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      return queryFailure(error, sql);
    }
  });
}

async function withUsage<B extends Blending | undefined>(
  blending: B,
  work: (blending: B, meter: (model: Model) => Model) => Promise<BareOutcome>,
): Promise<Outcome> {
  const usage = noUsage();
  const meter = (model: Model) => metered(model, usage);
  try {
    return { ...(await work(blending && { ...blending, model: meter(blending.model) }, meter)), usage };
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return { status: 'failed', cause: causeOf(error), message: error.message, sql: null, usage };
  }
}

async function decide(asking: Asking): Promise<BareOutcome> {
  const { view, model, prompts, isSmallModel } = asking;
  const main = new Conversation(asking, model, prompts.first);
  const first = await main.next();
  if ('status' in first) return first;
  const explained = (answer: Answered) => ({ ...answer, explanation: explainQuery(answer.sql, view.schema) });

  // Where other opinions come anyway, they are a better use of a call than a repair, so they go first.
  const opinions = asking.secondOpinion && !readsText(first) ? await withOpinions(asking, first) : undefined;
  if (opinions?.length) return explained(chooseAnswer(opinions, true, isSmallModel));

  const turn = await repaired(main, first, isSmallModel);
  if ('status' in turn) return turn;
  if ('failure' in turn) {
    const searched = await searchInstead(asking, turn.failure);
    return searched ? chooseAnswer([searched], false) : turn.failure;
  }
  const needsCheck = turn.origin !== 'written' && !readsText(turn);
  return explained(
    chooseAnswer(needsCheck && !opinions ? await withOpinions(asking, turn) : [turn], needsCheck, isSmallModel),
  );
}

/** No other opinion is asked of such a query: it would have to read all the text again. */
function readsText(turn: Candidate | Miss): boolean {
  const { sql } = 'answer' in turn ? turn.answer : { sql: '', ...turn.failure };
  return /\{\{\s*LLM|\bMATCH\s+'/i.test(sql ?? '');
}

/** Sends back a query that failed, and once, one that the data casts doubt on. */
async function repaired(conversation: Conversation, first: Turn, isSmallModel = false): Promise<Turn> {
  let turn = first;
  let repairs = 0;
  while ('problem' in turn && repairs < MAX_REPAIRS) {
    const { problem } = turn;
    turn = await conversation.repair(problem);
    repairs += 1;
    // A small model that has made the same mistake twice makes it again, slowly.
    if (isSmallModel && 'problem' in turn && turn.problem === problem) break;
  }
  const advice = 'doubts' in turn ? [...new Set(turn.doubts.flatMap(adviceOn))] : [];
  if (!('doubts' in turn) || advice.length === 0 || repairs === MAX_REPAIRS) return turn;
  const second = await unlessModelFails(conversation.repair(advice.join('\n')));
  return second && 'doubts' in second && second.doubts.length < turn.doubts.length ? second : turn;
}

function adviceOn({ advice, fixedSql }: Doubt): string[] {
  if (fixedSql) return [`The data shows a fault in the query. If it was not meant, use:\n${fixedSql}`];
  return advice ? [advice] : [];
}

async function withOpinions(asking: Asking, first: Candidate | Miss): Promise<Candidate[]> {
  const candidates = 'answer' in first ? [first] : [];
  // An opinion is not worth a run of ingredients.
  const trial = {
    ...asking,
    view: { ...asking.view, sharing: asking.view.sharing === 'rows' ? 'samples' : asking.view.sharing },
  } as const;
  for (const prompt of asking.prompts.others) {
    if (isSettled(candidates, asking.isSmallModel)) break;
    const turn = await unlessModelFails(new Conversation(trial, asking.model, prompt()).next());
    if (turn && 'answer' in turn) candidates.push(turn);
  }
  return candidates;
}

/** A call that only checks an answer must not lose it. */
function unlessModelFails(turn: Promise<Turn>): Promise<Turn | undefined> {
  return turn.catch((error) => (error instanceof ModelError ? undefined : Promise.reject(error)));
}
