import type { Granted } from '../app/grants.ts';
import type { Progress } from '../blend/ask/blender.ts';
import type { Choose, Reply } from '../store/outcome.ts';
import type { Question } from '../store/questions/questions.ts';

/** A part that answering needs, and that may be away for a while. */
export type Service = 'model' | 'database' | 'store';

/** What became of an update that is tried once. It is `unknown` if no reply came, and then it may yet be shown. */
export type Shown = 'shown' | 'refused' | 'unknown';

export type PostedQuestion = Question & { placeholderTs: string };

/**
 * What a worker needs from the front end that shows a question's message. A method that throws is called again later,
 * perhaps by another worker, unless it throws a permanent `DeliveryError`. Nothing cancels a method, so its requests
 * need timeouts of their own.
 */
export interface Delivery {
  /**
   * The grant to answer under, or null if the question is turned away and the asker has been told why.
   * It must come from `admitQuestion`, which may instead give a `Choose` for the asker to pick a database from.
   * It is called again whenever an unanswered question is resumed, as access may have changed.
   * `answerIn` is another conversation, to which the question must move before it is posted.
   */
  admit(question: Question, previous?: Question): Promise<(Granted & { answerIn?: string }) | Choose | null>;
  /**
   * The new message's ts, or null if it cannot be posted and the asker has been told why.
   * Must not retry by itself: a post whose reply was lost may have happened.
   * `ready` is the outcome of a scheduled run. Only a new message notifies people, so this one may give its gist.
   */
  postPlaceholder(question: Question, ready?: Reply): Promise<{ ts: string } | null>;
  /** Turns the message that asked for a decision back into a placeholder. */
  showResumed(question: PostedQuestion): Promise<void>;
  /** Tries once, and never throws. */
  showProgress(question: PostedQuestion, progress: Progress): Promise<Shown>;
  /** Says in the placeholder that the question waits for this service. Tries once, and never throws. */
  showDelay(question: PostedQuestion, service: Service): Promise<Shown>;
  /**
   * Turns the placeholder into the outcome. The worker checks access before and after, and a delivery of several steps
   * asks `isVisible` between them. It may be called more than once for an outcome. `isFresh` says that this worker has
   * only just made the outcome.
   */
  deliver(
    question: PostedQuestion,
    outcome: Reply,
    state: { isFresh: boolean; isVisible(): Promise<boolean> },
  ): Promise<void>;
  /** Pauses the schedule whose run got no answer, and tells its owner why. `reason` is plain text. */
  failRun(question: Question, reason: string): Promise<void>;
}

/** Its message is logged, so it must hold no secrets and no rows. */
export class DeliveryError extends Error {
  override readonly name = 'DeliveryError';
  /** No retry can help: the channel is archived, say, or the message deleted. */
  readonly permanent: boolean;
  /** The least time to wait, when the other side has named one. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, options: { permanent?: boolean; retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, options);
    this.permanent = options.permanent ?? false;
    this.retryAfterMs = options.retryAfterMs;
  }
}
