import { randomUUID } from 'node:crypto';
import type { StoreDb } from './tables.ts';

export interface Turn {
  name: string;
  token: string;
}

/** Work that one worker does at a time, and no more often than a set pace, however many workers there are. */
export interface Turns {
  /** Undefined while another holds it, or its pause lasts. */
  take(name: string, leaseMs: number): Promise<Turn | undefined>;
  /** Keeps everyone out for `ms` from now. False if the turn has been taken over. */
  hold(turn: Turn, ms: number): Promise<boolean>;
}

export function createTurns(db: StoreDb): Turns {
  return {
    async take(name, leaseMs) {
      const now = Date.now();
      // Most calls end here, without a write.
      const held = db.selectFrom('turns').select('name').where('name', '=', name).where('due_at', '>', now);
      if (await held.executeTakeFirst()) return undefined;
      const lease = { token: randomUUID(), due_at: now + leaseMs };
      return db
        .insertInto('turns')
        .values({ name, ...lease })
        .onConflict((conflict) => conflict.column('name').doUpdateSet(lease).where('turns.due_at', '<=', now))
        .returning(['name', 'token'])
        .executeTakeFirst();
    },

    async hold({ name, token }, ms) {
      const { numUpdatedRows } = await db
        .updateTable('turns')
        .set({ due_at: Date.now() + ms })
        .where('name', '=', name)
        .where('token', '=', token)
        .executeTakeFirstOrThrow();
      return numUpdatedRows > 0;
    },
  };
}
