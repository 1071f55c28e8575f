import type { Message, Model } from '../../model/model.ts';
import type { PromptExample, PromptParts } from '../../prompt/build-prompt.ts';
import type { Blending, CheckContext, Checked } from '../run-sql.ts';

export interface Prompts {
  first: Message[];
  /** The prompts for further opinions, built on demand. They lead to different mistakes, so agreement is evidence. */
  others: (() => Message[])[];
  /** The prompt that shows the most of the database, where that is not the first. */
  fullest?: () => Message[];
  /** The examples that the model may see in any of them. */
  examples: PromptExample[];
}

/** The choices that differ between kinds of model on the way from a prompt to an answer. `writeQuery` follows them. */
export interface Strategy {
  prompts(parts: PromptParts): Prompts;
  /** When the model says that the database cannot answer. Unless it does so by itself, the question's words are checked. */
  declines: 'by-itself' | 'when-asked' | 'never';
  /** Whether the model can reply in words, answer in parts, and list what an asker wants done. */
  converses?: boolean;
  /** Whether the model may have meant what is nearly always a slip, such as a division that drops its fraction. */
  choosesWithCare: boolean;
  /** Whether a repair is asked for again when the last one failed in the very same way. */
  retriesSameFailure: boolean;
  /** Whether two queries that agree confirm each other even though both had a wrong name mended. */
  trustsMendedQueries: boolean;
}

/** What the stages of answering one question share. */
export interface QuestionContext extends CheckContext {
  /** The question in words that stand alone. */
  question: string;
  model: Model;
  blending: Blending;
  strategy: Strategy;
  /** The asker has already chosen one reading of the question, and is not asked again. */
  isClarified?: boolean;
  /** How probable the model finds its query says nothing this time, so only another query can confirm it. */
  ignoresCertainty?: boolean;
  /** The queries that people have taught and that the model is shown. If it copies one, that stays as it is. */
  taught?: string[];
  /** The queries that have run for this question, so that one which the model repeats need not run again. */
  checked?: Map<string, Checked>;
}
