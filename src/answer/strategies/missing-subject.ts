import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { searchWords } from '../../core/words.ts';
import { type Message, ModelError } from '../../model/model.ts';
import type { PromptParts } from '../../prompt/build-prompt.ts';
import { answerablePrompt } from '../../prompt/small-model/answerable-prompt.ts';
import { bindQuery } from '../../sql/bind/bind-query.ts';
import { literalOf } from '../../sql/query/expression.ts';
import type { Schema } from '../../sql/schema.ts';
import type { Answered, BareOutcome, Cause, Warning } from '../../store/outcome.ts';
import { mentions } from '../checks/wording.ts';
import { isBlank } from '../same-result.ts';
import { declinedAsMissing } from './decline.ts';
import type { QuestionContext, Strategy } from './strategy.ts';
import { holdsText, subjectOf } from './unknown-words.ts';

/** A reason to think that a question is about something which the database does not hold. */
export interface SubjectDoubt {
  /** The question's words that the database does not know. */
  words: string[];
  /** It knows no word of the question's subject at all. */
  isOffTopic: boolean;
  /** Builds the prompt that asks the model whether the database can answer, if the model can be asked that. */
  prompt?: () => Message[];
}

/** One unknown word is often just another name for something that is there. */
const LEAST_OFF_TOPIC_WORDS = 2;
/** A small model leans towards "no". In trials it was this sure of that for one in ten questions that had an answer. */
const FIRM_NO = 0.93;
/** It was this sure for none of them, and for three in four that had no answer. */
const CERTAIN_NO = 0.975;
/** These say that no second query has borne the first out, or that it came to nothing. */
const UNCONFIRMED = new Set<Warning['kind']>(['disagreed', 'unconfirmed', 'repaired', 'found-nothing', 'no-table']);
/** A query on a table that the model made up is `query-not-allowed`. */
const NO_WORKING_QUERY = new Set<Cause | undefined>(['no-query', 'query-invalid', 'query-not-allowed']);

/**
 * A small model writes a query for any question, so the question's words are looked up. They cannot tell in another
 * language than English, or if the answer may lie in stored text.
 */
export function doubtSubject(parts: PromptParts, strategy: Strategy): SubjectDoubt | undefined {
  const { question, schema } = parts;
  if (strategy.declines === 'by-itself' || schema.tables.some((table) => holdsText(table, parts))) return undefined;
  const { words, unknown, isEnglish } = subjectOf(parts);
  if (!isEnglish || unknown.length === 0) return undefined;

  // A general word may also be the name of a table, as "orders" often is.
  const knowsSome =
    words.some((word) => !unknown.includes(word)) || schema.tables.some((one) => mentions(question, one));
  return {
    words: unknown,
    isOffTopic: !knowsSome && unknown.length >= LEAST_OFF_TOPIC_WORDS,
    prompt: strategy.declines === 'when-asked' ? () => answerablePrompt(parts, unknown) : undefined,
  };
}

/**
 * Declines a question if the model is certain that the database cannot answer it. Short of that, unknown words may be
 * other names for what is there, and the model's queries then bear each other out. So a question that is still in doubt
 * is declined if they do not, and gets a warning if they do. `answer` is told whether it is in doubt.
 */
export async function unlessMissing(
  context: QuestionContext,
  { words, isOffTopic, prompt }: SubjectDoubt,
  answer: (isInDoubt: boolean) => Promise<BareOutcome>,
): Promise<BareOutcome> {
  const { view } = context;
  const no = prompt ? await chanceOfNo(context, prompt()) : 0;
  // At a lower sharing level the words may be values that were not looked up, and at a higher one BlendSQL may judge them.
  if (no >= CERTAIN_NO && view.sharing === 'samples') return declinedAsMissing(words, context);
  const isInDoubt = isOffTopic || no >= FIRM_NO;
  const outcome = await answer(isInDoubt);
  if (!isInDoubt) return outcome;
  if (outcome.status !== 'answered') return hasNoWorkingQuery(outcome) ? declinedAsMissing(words, context) : outcome;

  const unmet = wordsLeftBy(outcome, words, view.schema);
  if (unmet.length === 0) return outcome;
  const isUnconfirmed = outcome.warnings.some(({ kind }) => UNCONFIRMED.has(kind));
  if (isUnconfirmed || (no >= CERTAIN_NO && unmet.length === words.length)) return declinedAsMissing(unmet, context);
  return { ...outcome, warnings: [{ kind: 'unknown-words', words: unmet }, ...outcome.warnings] };
}

/** The words that are still unknown. A query accounts for those that it found as values, and BlendSQL for all. */
function wordsLeftBy(answer: Answered, words: string[], schema: Schema): string[] {
  if (isBlank(answer)) return words;
  if (isBlendSql(answer.sql, schema.dialect)) return [];
  const comparisons = bindQuery(answer.sql, schema).expressions.filter((part) => part.kind === 'comparison');
  const values = comparisons
    .flatMap(({ right }) => right)
    .flatMap((value) => searchWords(literalOf(value)?.value ?? ''));
  return words.filter((word) => !searchWords(word).some((stem) => values.includes(stem)));
}

function hasNoWorkingQuery(outcome: BareOutcome): boolean {
  return 'cause' in outcome && NO_WORKING_QUERY.has(outcome.cause);
}

/** How probable the model finds "no". It is 0 if the model says "yes", or fails: the next call then meets the same fault. */
async function chanceOfNo({ model, signal }: QuestionContext, messages: Message[]): Promise<number> {
  try {
    const isComplete = (text: string) => /[a-z]/i.test(text);
    const { text, chances } = await model.complete({ messages, signal, shape: { type: 'boolean' }, isComplete });
    return /^"?(no|f)/i.test(text) ? (chances?.at(-1)?.[1] ?? 1) : 0;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return 0;
  }
}
