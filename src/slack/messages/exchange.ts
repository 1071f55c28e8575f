import type { Progress } from '../../blend/ask/blender.ts';
import type { Reply } from '../../store/outcome.ts';
import type { Recall } from '../../store/questions/questions.ts';
import type { Schedule } from '../../store/questions/schedules.ts';
import type { Service } from '../../worker/delivery.ts';

/** Everything that a question's message is made from. */
export interface Exchange {
  questionId: string;
  userId: string;
  /** The question as it was typed. */
  question: string;
  /** The question in words that stand alone, where the typed ones do not. */
  understood?: string;
  database: string | null;
  /** Null while the answer is being worked out. */
  outcome: Reply | null;
  progress?: Progress;
  /** The service that the question waits for, while that is away. */
  waitsFor?: Service;
  /** The name of the admin who verified a reused query, if Slack gave one. */
  verifierName?: string;
  feedback?: { saved: boolean; up: number; down: number };
  recall?: Recall | null;
  /** Whether files were attached to the question. */
  hasFiles?: boolean;
  isScheduled?: boolean;
  /** The question was a message, which people can see above the reply. */
  isInView?: boolean;
  /** The schedule or alert that the question asked for in words, if that is set up. */
  schedule?: Schedule;
  /** The asker's other schedules for the same answer. */
  twins?: Schedule[];
  /** The asker's time zone, where the question asks for a schedule or an alert. */
  askerZone?: string;
  /** Set where an answered question was asked again: for another of its readings, or after an overruling. */
  askedAgainFor?: 'reading' | 'overruling';
  /** Whether an answer's other readings are offered. */
  mayChoose?: boolean;
  /** The channel in which the asker may share an answer that came to them alone. */
  shareIn?: string;
  /** The message is the copy of an answer that its asker has shared, on which nobody can act. */
  isCopy?: boolean;
  mayRepeat?: boolean;
  mayUpload?: boolean;
}

/** What follows the person's name at the top of the message. */
export function verbOf({ isScheduled, askedAgainFor, outcome, isCopy }: Exchange): string {
  if (isCopy) return 'shared their own answer to';
  if (outcome?.status === 'answered' && outcome.alert) return 'is watching';
  if (askedAgainFor) return askedAgainFor === 'reading' ? 'chose another reading of' : 'changed judgments for';
  return isScheduled ? 'scheduled' : 'asked';
}
