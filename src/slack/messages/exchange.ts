import type { Reply } from '../../answer/outcome.ts';
import type { Progress } from '../../blend/blender.ts';
import type { Recall } from '../../store/questions.ts';
import type { Service } from '../../worker/outages.ts';

/** Everything that a question's message is made from. */
export interface Exchange {
  questionId: string;
  userId: string;
  /** As it was typed. */
  question: string;
  /** In words that stand alone, where the typed ones do not. */
  understood?: string;
  database: string | null;
  /** Null while the answer is being worked out. */
  outcome: Reply | null;
  progress?: Progress;
  /** What the question waits for, while that is away. */
  waitsFor?: Service;
  /** The name of the admin who verified a reused query, if Slack gave one. */
  verifierName?: string;
  feedback?: { saved: boolean; up: number; down: number };
  recall?: Recall | null;
  /** Whether files were attached to the question. */
  hasFiles?: boolean;
  isScheduled?: boolean;
  mayRepeat?: boolean;
  mayUpload?: boolean;
}

/** What follows the person's name at the top of the message. */
export function verbOf({ isScheduled }: Exchange): string {
  return isScheduled ? 'scheduled' : 'asked';
}
