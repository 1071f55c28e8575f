import { isDeepStrictEqual } from 'node:util';
import type { Progress } from '../../blend/ask/blender.ts';
import { type Message, ModelError } from '../../model/model.ts';
import type { ModelProfile } from '../../model/profile.ts';
import type { BareOutcome, Warning } from '../../store/outcome.ts';
import { modelFailure } from '../run-sql.ts';
import { type Attempt, type Candidate, Conversation, type Miss, optionalCandidate } from './conversation.ts';
import { declinedAsOffTopic } from './decline.ts';
import { HOSTED_STRATEGY } from './hosted.ts';
import { foundNothing, tryOnceMore } from './second-try.ts';
import { SMALL_MODEL_STRATEGY } from './small-model.ts';
import type { QuestionContext, Strategy } from './strategy.ts';
import { TUNED_MODEL_STRATEGY } from './tuned-model.ts';
import { chooseByVote, isSettled, withoutVote } from './vote.ts';

interface Prompts {
  first: Message[];
  /** The prompts for further opinions, each built only if it is needed. */
  others: (() => Message[])[];
  /** The question's words, if the database knows none of them and the model would not notice. */
  offTopic?: string[];
}

const STRATEGIES: Record<ModelProfile['size'], Strategy> = { large: HOSTED_STRATEGY, small: SMALL_MODEL_STRATEGY };
/** More repairs mostly turn an honest failure into a wrong answer. */
const MAX_REPAIRS = 2;

export function strategyFor({ size, isTuned }: ModelProfile): Strategy {
  return isTuned ? TUNED_MODEL_STRATEGY : STRATEGIES[size];
}

/** These say that no second query has borne the first out, or that it came to nothing. */
const UNCONFIRMED = new Set<Warning['kind']>(['disagreed', 'unconfirmed', 'repaired', 'found-nothing', 'no-table']);

/**
 * From the prompts to an outcome. Where the database knows none of the question's words, they may only be other names
 * for what it holds. The model then agrees with itself on a query, and otherwise the question is declined.
 */
export async function writeQuery(
  context: QuestionContext,
  prompts: Prompts,
  secondOpinions: ModelProfile['secondOpinions'],
): Promise<BareOutcome> {
  const { offTopic: words } = prompts;
  const outcome = await bestQuery(context, prompts, words ? 'always' : secondOpinions);
  if (!words) return outcome;
  if (outcome.status === 'answered' && !outcome.warnings.some(({ kind }) => UNCONFIRMED.has(kind))) {
    return { ...outcome, warnings: [{ kind: 'unknown-words', words }, ...outcome.warnings] };
  }
  const foundNoQuery =
    outcome.status === 'failed' && (outcome.cause === 'no-query' || outcome.cause === 'query-invalid');
  return outcome.status === 'answered' || foundNoQuery ? declinedAsOffTopic(words, context.view) : outcome;
}

/** Has the model write a query, runs and checks it, and asks for repairs and further opinions where they may help. */
async function bestQuery(
  context: QuestionContext,
  prompts: Prompts,
  secondOpinions: ModelProfile['secondOpinions'],
): Promise<BareOutcome> {
  const { strategy } = context;
  let valuesRead = 0;
  const onProgress = (progress: Progress) => {
    valuesRead = Math.max(valuesRead, progress.done);
    context.blending.onProgress?.(progress);
  };
  const blending = { ...context.blending, onProgress };
  const conversation = new Conversation({ ...context, blending }, prompts.first);
  try {
    const first = await conversation.attempt();
    if ('status' in first) return first;

    // Where other opinions are asked for anyway, they are a better use of a call than a repair, so they go first.
    const asksFirst = secondOpinions === 'always' && !readsText(first);
    const opinions = asksFirst ? await gatherOpinions(context, prompts, first) : [];
    if (opinions.length > 0) return chooseByVote(opinions, strategy);

    const last = await repair(conversation, first, strategy);
    if ('status' in last) return last;
    if ('failure' in last || foundNothing(context, last)) {
      return await tryOnceMore(context, prompts.first, last, valuesRead);
    }
    if (last.origin === 'written' || readsText(last)) return withoutVote(last);
    return chooseByVote(asksFirst ? [last] : await gatherOpinions(context, prompts, last), strategy);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return modelFailure(error);
  }
}

/** No other opinion is asked for on a query that reads text, because all the text would have to be read again. */
function readsText(attempt: Candidate | Miss): boolean {
  const { sql } = 'answer' in attempt ? attempt.answer : { sql: '', ...attempt.failure };
  return /\{\{\s*LLM|\bMATCH\s+'/i.test(sql ?? '');
}

/** Sends a query that failed back to the model. A query that ran is sent back once if a check has advice on it. */
async function repair(conversation: Conversation, first: Attempt, strategy: Strategy): Promise<Attempt> {
  let attempt = first;
  let repairs = 0;
  while ('problem' in attempt && repairs < MAX_REPAIRS) {
    const { problem } = attempt;
    attempt = await conversation.repair(problem);
    repairs += 1;
    if (!strategy.retriesSameFailure && 'problem' in attempt && attempt.problem === problem) break;
  }
  if (!('answer' in attempt) || repairs === MAX_REPAIRS) return attempt;
  const advice = [...new Set(attempt.doubts.flatMap((doubt) => doubt.advice ?? []))];
  if (advice.length === 0) return attempt;
  const advised = await optionalCandidate(conversation.repair(advice.join('\n'), { isCertain: false }));
  return advised && faultsOf(advised) < faultsOf(attempt) ? advised : attempt;
}

/** How many doubts the model could act on. A query that is put right may still meet a tie or a blank. */
function faultsOf({ doubts }: Candidate): number {
  return doubts.filter(({ advice }) => advice).length;
}

/** The first attempt, if it ran, and what the other prompts give until the vote is settled. */
async function gatherOpinions(context: QuestionContext, prompts: Prompts, first: Candidate | Miss) {
  const candidates = 'answer' in first ? [first] : [];
  // BlendSQL costs too many calls for an opinion, and a lower sharing level keeps it from running.
  const sharing = context.view.sharing === 'rows' ? 'samples' : context.view.sharing;
  const withoutBlendSql: QuestionContext = { ...context, view: { ...context.view, sharing } };
  const asked = [prompts.first];
  for (const build of prompts.others) {
    if (isSettled(candidates, context.strategy)) break;
    const prompt = build();
    // The same prompt would give the same query, whose agreement shows nothing.
    if (asked.some((earlier) => isDeepStrictEqual(earlier, prompt))) continue;
    asked.push(prompt);
    const opinion = await optionalCandidate(new Conversation(withoutBlendSql, prompt).attempt());
    if (opinion) candidates.push(opinion);
  }
  return candidates;
}
