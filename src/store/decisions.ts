import { sql, type Updateable } from 'kysely';
import { outcomeColumns, type StorableOutcome } from './leases.ts';
import type { DueQuestion } from './questions.ts';
import type { Awaited, StoreDb, Tables } from './tables.ts';

/** What an asker was offered. The count of calls rises each time that they are asked, and so tells old buttons apart. */
export type Offer = { awaits: 'confirm'; calls: number } | { awaits: Exclude<Awaited, 'confirm'> };

/** To end in an outcome, or else to go on, with whatever the asker chose. */
export interface Decision {
  ending?: StorableOutcome;
  standalone?: string;
  scope?: { database: string; only: string[] | null };
}

/** People's words on a question. Each gives undefined, and changes nothing, if it comes too late. */
export interface Decisions {
  decide(id: string, offer: Offer, decision?: Decision): Promise<DueQuestion | undefined>;
  /** Gives an unfinished question this outcome, so that its worker can save no other. */
  stop(id: string, ending: StorableOutcome): Promise<DueQuestion | undefined>;
}

export function createDecisions(db: StoreDb): Decisions {
  const change = (id: string, values: Updateable<Tables['questions']>) =>
    db
      .updateTable('questions')
      .set(values)
      // A worker that holds the question keeps its lease, so that one writer has the message.
      .set('due_at', sql<number>`case when lease_token is null then ${Date.now()} else due_at end`)
      .where('id', '=', id)
      .returning(['id', 'due_at as dueAt']);

  return {
    decide: (id, offer, { ending, standalone, scope } = {}) =>
      change(id, {
        ...(ending ? outcomeColumns(ending) : { state: 'queued', outcome: null, ending: null }),
        ...(scope && { database_name: scope.database, only_tables: scope.only && JSON.stringify(scope.only) }),
        standalone,
        waiting_since: Date.now(),
        queued_at: Date.now(),
        awaits: null,
        awaited_at: null,
        confirm_calls: null,
      })
        .$if(!ending, (update) => update.set((eb) => ({ decided: eb.ref('outcome') })))
        .where((eb) => eb.and({ awaits: offer.awaits, ...('calls' in offer && { confirm_calls: offer.calls }) }))
        .where('state', 'in', ['answered', 'waiting'])
        .$narrowType<{ dueAt: number }>()
        .executeTakeFirst(),

    stop: (id, ending) =>
      change(id, outcomeColumns(ending))
        .where('state', 'in', ['queued', 'running'])
        .$narrowType<{ dueAt: number }>()
        .executeTakeFirst(),
  };
}
