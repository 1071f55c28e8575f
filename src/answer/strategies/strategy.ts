import type { DatabaseView } from '../../database/database-view.ts';
import type { Message, Model } from '../../model/model.ts';
import type { PromptExample, PromptParts } from '../../prompt/build-prompt.ts';
import type { Day } from '../../prompt/wording.ts';
import type { Blending } from '../run-sql.ts';

/** The choices that differ between kinds of model on the way from a prompt to an answer. `writeQuery` follows them. */
export interface Strategy {
  /** The prompts for further opinions, built on demand. They lead to different mistakes, so agreement is evidence. */
  opinionPrompts(parts: PromptParts): (() => Message[])[];
  /** The examples that the model may see in any prompt, given those that the first prompt had room for. */
  examplesSeen(parts: PromptParts, inFirstPrompt: PromptExample[]): PromptExample[];
  /** How many times the fix that a check proposes is applied to a query without asking the model. */
  automaticFixes: number;
  /** Whether a repair is asked for again when the last one failed in the very same way. */
  retriesSameFailure: boolean;
  /** Whether two queries that agree confirm each other even though both had a wrong name mended. */
  trustsMendedQueries: boolean;
}

/** What the stages of answering one question share. */
export interface QuestionContext {
  /** The question in words that stand alone. */
  question: string;
  view: DatabaseView;
  today: Day;
  model: Model;
  blending: Blending;
  strategy: Strategy;
  /** The asker has already chosen one reading of the question, and is not asked again. */
  isClarified?: boolean;
  signal?: AbortSignal;
}
