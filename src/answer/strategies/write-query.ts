import { isDeepStrictEqual } from 'node:util';
import type { Progress } from '../../blend/ask/blender.ts';
import { UserError } from '../../core/errors.ts';
import { type Message, ModelError } from '../../model/model.ts';
import type { ModelProfile } from '../../model/profile.ts';
import type { BareOutcome } from '../../store/outcome.ts';
import { modelFailure } from '../run-sql.ts';
import { type Attempt, Conversation, type Miss, optionalCandidate } from './conversation.ts';
import { HOSTED_STRATEGY } from './hosted.ts';
import { type SubjectDoubt, unlessMissing } from './missing-subject.ts';
import { foundNothing, tryOnceMore } from './second-try.ts';
import { SMALL_MODEL_STRATEGY } from './small-model.ts';
import type { Prompts, QuestionContext, Strategy } from './strategy.ts';
import { TUNED_MODEL_STRATEGY } from './tuned-model.ts';
import { type Candidate, chooseByVote, isSettled, isSure, withoutVote } from './vote.ts';

const STRATEGIES: Record<ModelProfile['size'], Strategy> = { large: HOSTED_STRATEGY, small: SMALL_MODEL_STRATEGY };
/** More repairs mostly turn an honest failure into a wrong answer. */
const MAX_REPAIRS = 2;

export function strategyFor({ size, isTuned }: ModelProfile): Strategy {
  return isTuned ? TUNED_MODEL_STRATEGY : STRATEGIES[size];
}

/** An outcome, with what the model has said that the asker wants done with it. */
export type Written = { outcome: BareOutcome; asked?: Conversation['asked'] };

/** From the prompts to an outcome. */
export async function writeQuery(
  context: QuestionContext,
  prompts: Prompts & { subjectDoubt?: SubjectDoubt; hasPrecedent?: boolean },
  secondOpinions: ModelProfile['secondOpinions'],
): Promise<Written> {
  const { subjectDoubt, hasPrecedent } = prompts;
  let valuesRead = 0;
  const onProgress = (progress: Progress) => {
    valuesRead = Math.max(valuesRead, progress.done);
    context.blending.onProgress?.(progress);
  };
  let conversation: Conversation | undefined;
  const answer = (isInDoubt: boolean) => {
    // A model can be sure of a guess at what is missing, and is always sure of an earlier query that it copies.
    const own = { ...context, ignoresCertainty: isInDoubt || hasPrecedent };
    conversation = new Conversation({ ...own, blending: { ...own.blending, onProgress } }, prompts.first);
    return bestQuery(own, conversation, { prompts, secondOpinions, valuesRead: () => valuesRead });
  };
  const outcome = await (subjectDoubt ? unlessMissing(context, subjectDoubt, answer) : answer(false));
  return { outcome, asked: conversation?.asked };
}

interface Plan {
  prompts: Prompts;
  secondOpinions: ModelProfile['secondOpinions'];
  /** How many values BlendSQL has read in the conversation so far. */
  valuesRead(): number;
}

/** Has the model write a query, runs and checks it, and asks for repairs and further opinions where they may help. */
async function bestQuery(
  context: QuestionContext,
  conversation: Conversation,
  { prompts, secondOpinions, valuesRead }: Plan,
): Promise<BareOutcome> {
  const { strategy } = context;
  try {
    const first = await conversation.attempt();
    if ('status' in first) return first;
    if (secondOpinions === 'unless-sure' && 'answer' in first && isSure(first)) return withoutVote(first);

    // Where other opinions are asked for anyway, they are a better use of a call than a repair, so they go first.
    const asksFirst = secondOpinions !== 'after-repair' && !standsAlone(first);
    const opinions = asksFirst ? await gatherOpinions(context, prompts, first) : [];
    if (opinions.length > 0) return chooseByVote(opinions, strategy);

    const last = await repair(conversation, first, strategy);
    if ('status' in last) return last;
    if ('failure' in last || foundNothing(context, last)) {
      return await tryOnceMore(context, prompts.first, last, valuesRead());
    }
    if (last.origin === 'written' || standsAlone(last)) return withoutVote(last);
    return chooseByVote(asksFirst ? [last] : await gatherOpinions(context, prompts, last), strategy);
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return modelFailure(error);
  }
}

/**
 * No other opinion is asked for on a query that reads text, because all the text would have to be read again. Nor is
 * one on a query in parts, as another may cut the question in other places.
 */
function standsAlone(attempt: Candidate | Miss): boolean {
  if ('answer' in attempt && attempt.answer.parts) return true;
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
    const prompt = unlessTooLong(build);
    // The same prompt would give the same query, whose agreement shows nothing.
    if (!prompt || asked.some((earlier) => isDeepStrictEqual(earlier, prompt))) continue;
    asked.push(prompt);
    const opinion = await optionalCandidate(new Conversation(withoutBlendSql, prompt).attempt());
    if (opinion && !opinion.answer.parts) candidates.push(opinion);
  }
  return candidates;
}

/** A long question may leave room in the budget for only the shorter prompts. */
function unlessTooLong(build: () => Message[]): Message[] | undefined {
  try {
    return build();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    return undefined;
  }
}
