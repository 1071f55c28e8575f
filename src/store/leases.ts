import { randomInt, randomUUID } from 'node:crypto';
import type { StoreDb } from './tables.ts';

export interface Turn {
  name: string;
  token: string;
}

/** Work that one worker does at a time, and no more often than a set pace, however many workers there are. */
export interface Turns {
  /** One of these. Undefined while each is held by another, or its pause lasts. */
  take(names: string[], leaseMs: number): Promise<Turn | undefined>;
  /** Keeps everyone out for `ms` from now. False if the turn has been taken over. */
  hold(turn: Turn, ms: number): Promise<boolean>;
}

export function createTurns(db: StoreDb): Turns {
  return {
    async take(names, leaseMs) {
      const now = Date.now();
      // Most calls end here, without a write.
      const held = await db
        .selectFrom('turns')
        .select('name')
        .where('name', 'in', names)
        .where('due_at', '>', now)
        .execute();
      const free = names.filter((name) => !held.some((turn) => turn.name === name));
      if (free.length === 0) return undefined;
      // At random, so that workers seldom reach for the same one.
      const name = free[randomInt(free.length)] as string;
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
