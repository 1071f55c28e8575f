import { type Message, ModelError } from '../../model/model.ts';
import type { PromptParts } from '../../prompt/build-prompt.ts';
import { answerablePrompt } from '../../prompt/small-model/answerable-prompt.ts';
import type { BareOutcome, Warning } from '../../store/outcome.ts';
import { mentions } from '../checks/wording.ts';
import { declinedAsMissing } from './decline.ts';
import type { QuestionContext, Strategy } from './strategy.ts';
import { subjectOf } from './unknown-words.ts';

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
/** A small model leans towards "no", so its "no" counts only if it is this probable. */
const FIRM_NO = 0.9;
/** These say that no second query has borne the first out, or that it came to nothing. */
const UNCONFIRMED = new Set<Warning['kind']>(['disagreed', 'unconfirmed', 'repaired', 'found-nothing', 'no-table']);

/**
 * A small model writes a query for any question, so the question's words are looked up. They cannot tell in another
 * language than English, or if the answer may lie in stored text.
 */
export function doubtSubject(parts: PromptParts, strategy: Strategy): SubjectDoubt | undefined {
  const { question, schema, profiles, lesson } = parts;
  if (strategy.declines === 'by-itself') return undefined;
  const hasProse = [...profiles.values()].some((columns) => columns.some(({ isProse }) => isProse));
  if ((hasProse && lesson !== 'none') || schema.tables.some(({ kind }) => kind === 'fulltext')) return undefined;
  const { words, unknown, isEnglish } = subjectOf(parts);
  if (!isEnglish || unknown.length === 0) return undefined;

  // A general word may also be the name of a table, as "orders" often is.
  const knowsSome =
    words.some((word) => !unknown.includes(word)) || schema.tables.some((one) => mentions(question, one));
  return {
    words: unknown,
    isOffTopic: !knowsSome && unknown.length >= LEAST_OFF_TOPIC_WORDS,
    prompt: strategy.declines === 'when-asked' ? () => answerablePrompt(parts) : undefined,
  };
}

/**
 * Unknown words may only be other names for what the database holds, and the model's queries then bear each other out.
 * If they do not, the question is declined: at once if it is off topic, and otherwise if the model says so when asked.
 */
export async function unlessMissing(context: QuestionContext, doubt: SubjectDoubt, outcome: BareOutcome) {
  const { words, isOffTopic, prompt } = doubt;
  if (isUnconfirmed(outcome)) {
    const isMissing = isOffTopic || (prompt && (await saysNo(context, prompt())));
    return isMissing ? declinedAsMissing(words, context.view) : outcome;
  }
  if (outcome.status !== 'answered' || !isOffTopic) return outcome;
  return { ...outcome, warnings: [{ kind: 'unknown-words' as const, words }, ...outcome.warnings] };
}

function isUnconfirmed(outcome: BareOutcome): boolean {
  if (outcome.status === 'answered') return outcome.warnings.some(({ kind }) => UNCONFIRMED.has(kind));
  return outcome.status === 'failed' && (outcome.cause === 'no-query' || outcome.cause === 'query-invalid');
}

/** If the model fails, the outcome stands with its warnings. */
async function saysNo({ model, signal }: QuestionContext, messages: Message[]): Promise<boolean> {
  try {
    const isComplete = (text: string) => /[a-z]/i.test(text);
    const { text, chances } = await model.complete({ messages, signal, shape: { type: 'boolean' }, isComplete });
    return /^"?no\b/i.test(text) && (chances?.at(-1)?.[1] ?? 1) >= FIRM_NO;
  } catch (error) {
    if (!(error instanceof ModelError)) throw error;
    return false;
  }
}
