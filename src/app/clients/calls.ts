import PQueue from 'p-queue';
import type { AnswerParts } from '../../answer/answer-question.ts';
import { clarified } from '../../answer/follow-up/restate.ts';
import { checkQuestion } from '../../answer/prompter.ts';
import { causeOf } from '../../answer/run-sql.ts';
import { UserError } from '../../core/errors.ts';
import { waitWords } from '../../core/time.ts';
import { noUsage } from '../../model/model.ts';
import { actAs, currentActor } from '../../store/audit.ts';
import { CLIENT_QUERY, CLIENTS_ACCOUNT, clientChannel } from '../../store/clients.ts';
import type { Outcome } from '../../store/outcome.ts';
import type { VoteDirection } from '../../store/tables.ts';
import { type AppParts, AS_OPERATOR, tryLookup } from '../access.ts';
import { budgeted, checkClientRate } from '../limits.ts';
import { askNow, asPerson, findSource, runSqlNow, type Source } from '../query-now.ts';
import { describeView } from './describe.ts';

/** One call from a client. Without a `user`, it is the operator's. */
export interface Call {
  user: string | undefined;
  /** The name of a served database. It may be left out where only one is served. */
  database?: string;
  signal: AbortSignal;
}

/**
 * All that an MCP client can do. A client acts for a person, but a model chooses its calls. So it cannot agree to a
 * query that needs many model calls, and its votes never count as the person's own.
 */
export class ClientCalls {
  readonly #parts: AppParts;
  readonly #openModels: () => Promise<AnswerParts>;
  /** Maps each served database's name to what the operator gave for it, which may be a path or a URL. */
  readonly #served: Map<string, string>;
  readonly #operator = currentActor().who;
  /** Calls are admitted one at a time, so that several at once cannot all pass the limit. */
  readonly #admissions = new PQueue({ concurrency: 1 });
  readonly #running = new Set<Promise<unknown>>();

  /** `openModels` is called only by a call that may need a model. */
  constructor(parts: AppParts, served: string[], openModels: () => Promise<AnswerParts>) {
    this.#parts = parts;
    this.#openModels = openModels;
    this.#served = new Map(served.map((db) => [findSource(parts, AS_OPERATOR, db).database.name, db]));
  }

  /** The names of the served databases. One that is not registered has a hash for a name. */
  get databases(): string[] {
    return [...this.#served.keys()];
  }

  /** `reading` is one of those that an earlier outcome offered for this question. `answerId` is for `vote`. */
  ask(call: Call, question: string, reading?: string): Promise<{ outcome: Outcome; answerId?: string }> {
    const { user, signal } = call;
    const { clientCalls } = this.#parts.store;
    const text = reading ? clarified(question, reading) : question;
    return this.#actFor(user, async (who) => {
      checkQuestion(text);
      const source = await this.#source(call);
      const database = source.database.name;
      const id = await this.#admit(who, database, () => clientCalls.begin({ who, database, text }));
      // With a channel, a person's prompt gets no example from someone's private conversation.
      const channelId = user && clientChannel(who);
      const asked = { question: text, isClarified: Boolean(reading), askerId: user, channelId, signal };
      try {
        // The database is opened first, so that one that cannot be read does not cost the download of a model.
        const { timeZone } = await source.database.view(source.grant);
        const answering = await this.#chargedModels();
        const outcome = await actAs({ ...currentActor(), questionId: id }, () => askNow(answering, source, asked, {}));
        await clientCalls.finish(id, outcome, timeZone);
        return { outcome, answerId: outcome.status === 'answered' ? id : undefined };
      } catch (error) {
        const cause = signal.aborted ? 'stopped' : (causeOf(error) ?? (error instanceof UserError ? undefined : 'bug'));
        await clientCalls.finish(id, { status: 'failed', cause, message: '', sql: null, usage: noUsage() });
        throw error;
      }
    });
  }

  /** Runs a query that the client wrote, which may call metrics or ask why a figure changed. */
  runSql(call: Call, sql: string): Promise<Outcome> {
    return this.#actFor(call.user, async (who) => {
      const source = await this.#source(call);
      const database = source.database.name;
      const entry = { action: CLIENT_QUERY, database, detail: sql };
      await this.#admit(who, database, () => this.#parts.store.audit.add(entry));
      const getBlending = async () => (await this.#chargedModels()).blending;
      return runSqlNow(getBlending, source, sql, {}, { signal: call.signal, isByModel: true });
    });
  }

  describe(call: Call, tables: string[] = []) {
    const { audit, notes } = this.#parts.store;
    return this.#actFor(call.user, async () => {
      const { database, grant } = await this.#source(call);
      await audit.add({ action: 'describe', database: database.name, detail: tables.join(', ') });
      return describeView(await database.view(grant), await notes.list(database.name), tables);
    });
  }

  /**
   * Counts a vote on one of the person's own answers, as a member's vote in a private conversation. So a thumbs-up makes
   * at most a confirmed example, which teaches only this person's clients.
   */
  vote(user: string | undefined, answerId: string, direction: VoteDirection, comment?: string): Promise<void> {
    const { questions, votes, audit } = this.#parts.store;
    return this.#actFor(user, async (who) => {
      const question = await questions.find(answerId);
      const database = question?.channelId === clientChannel(who) ? question.database : null;
      const unknown = new UserError('You have no answer with that id. Give the answerId of a result from ask.');
      if (database === null || !this.#served.has(database)) throw unknown;
      // The vote is cast in the client's name, so that it cannot replace one that the person gave in Slack.
      const vote = { questionId: answerId, userId: clientChannel(who), isPublic: false };
      if (!(await votes.cast({ ...vote, direction, isAdmin: false }))) throw unknown;
      await audit.add({ action: 'feedback', database, questionId: answerId, detail: direction });
      if (direction === 'down' && comment) await votes.explain(vote, { comment });
    });
  }

  /** Resolves once the calls in hand have ended, so that the store can be closed. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.#running);
  }

  /** Runs a call in the person's name, for the audit trail. */
  #actFor<T>(user: string | undefined, work: (who: string) => Promise<T>): Promise<T> {
    const who = user ?? this.#operator;
    const running = actAs({ who, channelId: clientChannel(who) }, () => work(who)).finally(() =>
      this.#running.delete(running),
    );
    this.#running.add(running);
    return running;
  }

  /** The grant is made anew for each call, so a change to a person's access holds from their next one. */
  async #source({ user, database = this.#onlyDatabase() }: Call): Promise<Source> {
    const db = this.#served.get(database);
    if (db === undefined) throw new UserError(`Name one of these databases: ${this.databases.join(', ')}.`);
    let source: Source;
    try {
      source = findSource(this.#parts, AS_OPERATOR, db);
    } catch (error) {
      // The error for a file that has gone lists the registered databases, which may not all be served.
      throw error instanceof UserError ? new UserError('The database is no longer where it was.') : error;
    }
    if (user === undefined) return source;
    const own = await tryLookup(this.#parts, 'who is asking', asPerson(this.#parts, source, user));
    if (!own) throw new UserError('Slack could not say who you are, so nothing was read. Try again in a moment.');
    return own;
  }

  #onlyDatabase(): string {
    return this.#served.size === 1 ? this.databases.join() : '';
  }

  /** Calls `record`, which makes the call count, unless the person has reached the hourly limit. */
  #admit<T>(who: string, database: string, record: () => Promise<T>): Promise<T> {
    // A queued task would otherwise run in the name of whoever was admitted before it.
    const actor = currentActor();
    const admit = async () => {
      const over = await checkClientRate(this.#parts, who);
      if (!over) return record();
      await this.#parts.store.audit.add({ action: 'over-rate', database, detail: '' });
      throw new UserError(
        `You have reached the limit of ${over.perHour} questions and queries an hour. Try again in ${waitWords(over.waitMs)}.`,
      );
    };
    return this.#admissions.add(() => actAs(actor, admit));
  }

  async #chargedModels(): Promise<AnswerParts> {
    const { model, blending, ...rest } = await this.#openModels();
    return {
      ...rest,
      model: budgeted(this.#parts, model, CLIENTS_ACCOUNT),
      blending: { ...blending, model: budgeted(this.#parts, blending.model, CLIENTS_ACCOUNT) },
    };
  }
}
