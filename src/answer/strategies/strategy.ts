import type { Message, Model } from '../../model/model.ts';
import type { PromptExample, PromptParts } from '../../prompt/build-prompt.ts';
import type { Blending, CheckContext, Checked } from '../run-sql.ts';

/** The choices that differ between kinds of model on the way from a prompt to an answer. `writeQuery` follows them. */
export interface Strategy {
  /** The first prompt, with the examples that it had room for. */
  firstPrompt(parts: PromptParts): { messages: Message[]; shown: PromptExample[] };
  /** The prompts for further opinions, built on demand. They lead to different mistakes, so agreement is evidence. */
  opinionPrompts(parts: PromptParts): (() => Message[])[];
  /** The examples that the model may see in any prompt, given those that the first prompt had room for. */
  examplesSeen(parts: PromptParts, inFirstPrompt: PromptExample[]): PromptExample[];
  /** Whether the model says so when the database cannot answer. If not, the question's words are checked too. */
  declinesByItself: boolean;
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
  /** The queries that people have taught and that the model is shown. If it copies one, that stays as it is. */
  taught?: string[];
  /** The queries that have run for this question, so that one which the model repeats need not run again. */
  checked?: Map<string, Checked>;
}
