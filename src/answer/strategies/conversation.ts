import type { Message, Model } from '../../model/model.ts';
import { isReplyComplete, readReply } from '../../prompt/read-reply.ts';
import { isMendable, QueryError } from '../../sql/query-error.ts';
import { clarify, declined } from '../endings.ts';
import type { Ending, Unanswered } from '../outcome.ts';
import { queryFailure } from '../run-sql.ts';
import { type Candidate, type Trial, tryQuery } from '../try-query.ts';
import { REPAIRED } from '../vote-warnings.ts';
import { certaintyOf } from './certainty.ts';
import { describeFailure, repairRequest } from './repair-request.ts';

/** A reply that gave nothing, and might with another try. */
export interface Miss {
  /** For the model. */
  problem: string;
  failure: Unanswered;
}

export type Turn = Candidate | Miss | Ending;

const REWORD = 'Try again in other words, naming the things that you want counted or listed.';

/** One prompt, with the model's replies to it and what it was told of them. */
export class Conversation {
  readonly #trial: Trial;
  readonly #model: Model;
  readonly #messages: Message[];

  constructor(trial: Trial, model: Model, prompt: Message[]) {
    this.#trial = trial;
    this.#model = model;
    this.#messages = [...prompt];
  }

  async next(): Promise<Turn> {
    const { view, signal, isClarified } = this.#trial;
    const { dialect } = view.schema;
    const isComplete = (text: string) => isReplyComplete(text, dialect);
    const completion = await this.#model.complete({ messages: [...this.#messages], signal, isComplete });
    const { text } = completion;
    this.#messages.push({ role: 'assistant', content: text });

    const reply = readReply(text, dialect);
    if (reply.kind === 'declined') return declined(this.#trial.question, reply.reason, view);
    if (reply.kind === 'clarify' && !isClarified) return clarify(reply.readings);
    if (reply.kind !== 'sql') {
      return {
        problem: reply.kind === 'clarify' ? 'The asker has said what they mean. Write the query.' : reply.problem,
        failure: {
          status: 'failed',
          cause: 'no-query',
          message: `The model wrote no usable query. ${REWORD}`,
          sql: null,
        },
      };
    }
    try {
      const tried = await tryQuery(this.#trial, reply.sql);
      return 'answer' in tried ? { ...tried, certainty: certaintyOf(reply.sql, completion) } : tried;
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      const { message } = error;
      const failure = queryFailure(error, reply.sql);
      // A write that is "repaired" into a read answers a question that nobody asked.
      if (!isMendable(error)) return failure;
      return {
        problem: describeFailure(error, reply.sql, view),
        failure: { ...failure, message: `The model's query did not work (${message}). ${REWORD}` },
      };
    }
  }

  async repair(problem: string): Promise<Turn> {
    this.#messages.push({ role: 'user', content: repairRequest(problem, this.#trial.question) });
    const turn = await this.next();
    if ('status' in turn && turn.status === 'confirm') return { ...turn, warnings: [REPAIRED] };
    return 'answer' in turn ? { ...turn, origin: 'repaired' } : turn;
  }
}
