import { AsyncLocalStorage } from 'node:async_hooks';
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { ANY_CLIENT_CHANNEL } from './clients.ts';
import type { StoreDb } from './tables.ts';

/** On whose behalf work is done, for the audit trail. */
export interface Actor {
  /** A Slack member id, `terminal:` and a login name, or `askrows`. */
  who: string;
  channelId?: string;
  questionId?: string;
}

export const ASKROWS: Actor = { who: 'askrows' };

const acting = new AsyncLocalStorage<Actor>();

/** Attributes to `actor` everything that `work` does or starts. */
export function actAs<T>(actor: Actor, work: () => T): T {
  return acting.run(actor, work);
}

export function currentActor(): Actor {
  return acting.getStore() ?? ASKROWS;
}

export interface AuditedAction extends Partial<Actor> {
  action: string;
  database?: string;
  detail: string;
}

const PAGE_ROWS = 200;
// The embedded store works on the event loop, so one deletion must stay short.
const ERASED_AT_ONCE = 1000;

export function createAudit(db: StoreDb) {
  const actions = db
    .selectFrom('audit')
    .select(['at', 'id', 'who', 'action', 'channel_id', 'database_name', 'question_id', 'detail']);
  const questions = db
    .selectFrom('questions')
    // A question from an MCP client has an entry of its own.
    .where('channel_id', 'not like', ANY_CLIENT_CHANNEL)
    .select([
      'asked_at as at',
      'id',
      'user_id as who',
      sql<string>`case when schedule_id is null then 'ask' else 'scheduled-ask' end`.as('action'),
      'channel_id',
      'database_name',
      'id as question_id',
      'text as detail',
    ]);

  return {
    /** Records an action. Any field that it leaves out comes from the current actor, or from the actor's question. */
    async add(done: AuditedAction) {
      const { who, action, channelId, database, questionId = null, detail } = { ...currentActor(), ...done };
      const asked = db.selectFrom('questions').select('database_name').where('id', '=', questionId);
      const place = { channel_id: channelId, database_name: database ?? asked, question_id: questionId };
      await db
        .insertInto('audit')
        .values({ at: Date.now(), id: randomUUID(), who, action, detail, ...place })
        .execute();
    },

    /** Erases a batch of the entries that are older than `before`. False once none are left. */
    async eraseSome(before: Date) {
      const old = db.selectFrom('audit').select(['at', 'id']).where('at', '<', before.getTime()).limit(ERASED_AT_ONCE);
      const { numDeletedRows } = await db
        .deleteFrom('audit')
        .where(({ eb, refTuple }) => eb(refTuple('at', 'id'), 'in', old.$asTuple('at', 'id')))
        .executeTakeFirstOrThrow();
      return numDeletedRows === BigInt(ERASED_AT_ONCE);
    },

    /** Gives the entries oldest first. Each question from Slack counts as an entry. */
    async *read({ since, who, database }: { since: Date; who?: string; database?: string }) {
      for (let after = { at: since.getTime(), id: '' }; ; ) {
        const { at, id } = after;
        // Each table is limited to a page before the two are merged, so that neither is read to its end for every page.
        const next = (entries: typeof actions | typeof questions) =>
          db
            .selectFrom((entries as typeof actions).as('entries'))
            .selectAll()
            .where('at', '>=', at)
            .where((eb) => eb.or([eb('at', '>', at), eb('id', '>', id)]))
            .where((eb) => eb.and({ who, database_name: database }))
            .orderBy('at')
            .orderBy('id')
            .limit(PAGE_ROWS);
        const page = await db
          .selectFrom(next(actions).as('actions'))
          .selectAll()
          .unionAll(db.selectFrom(next(questions).as('asked')).selectAll())
          .orderBy('at')
          .orderBy('id')
          .limit(PAGE_ROWS)
          .execute();
        if (page.length === 0) return;
        for (const row of page) {
          const { channel_id: channelId, database_name: database, question_id: questionId, detail } = row;
          yield { at: new Date(row.at), who: row.who, action: row.action, channelId, database, questionId, detail };
          after = row;
        }
      }
    },
  };
}
