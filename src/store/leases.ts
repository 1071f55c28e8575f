import { randomInt, randomUUID } from 'node:crypto';
import { applied, type StoreDb } from './tables.ts';

/** The sole right to some work, until the lease runs out. The token tells its holder from any later one. */
export interface NamedLease {
  name: string;
  token: string;
}

interface Renewal {
  leaseMs: number;
  /** Resolves to false if another process has taken the lease over. */
  renew(): Promise<boolean>;
  onLost?(): void;
  /** Renewal goes on after an error, as the store may be back before the lease runs out. */
  onError(error: unknown): void;
}

/**
 * Renews a lease, whether named or on a question, three times in each of its periods. The function that it returns
 * stops that, and resolves once the last renewal has ended, so that it cannot overwrite a later write.
 */
export function keepRenewed({ leaseMs, renew, onLost, onError }: Renewal): () => Promise<void> {
  let renewing: Promise<void> | undefined;
  const timer = setInterval(() => {
    renewing = renew().then((isHeld) => (isHeld ? undefined : onLost?.()), onError);
  }, leaseMs / 3).unref();
  return async () => {
    clearInterval(timer);
    await renewing;
  };
}

export type Leases = ReturnType<typeof createLeases>;

/** Leases let one process at a time do some work, and no more often than a set pace, however many share the store. */
export function createLeases(db: StoreDb) {
  return {
    /** Takes the lease on any one of these names. Undefined while all of them are held. */
    async take(names: string[], leaseMs: number): Promise<NamedLease | undefined> {
      const now = Date.now();
      // Most calls end here, without a write.
      const unexpired = db.selectFrom('turns').select('name').where('due_at', '>', now);
      const held = await unexpired.where('name', 'in', names).execute();
      const free = names.filter((name) => !held.some((row) => row.name === name));
      // The name is picked at random, so that workers seldom reach for the same one.
      const name = free[randomInt(free.length || 1)];
      if (name === undefined) return undefined;
      const lease = { token: randomUUID(), due_at: now + leaseMs };
      return db
        .insertInto('turns')
        .values({ name, ...lease })
        .onConflict((conflict) => conflict.column('name').doUpdateSet(lease).where('turns.due_at', '<=', now))
        .returning(['name', 'token'])
        .executeTakeFirst();
    },

    /** Makes the lease run out `ms` from now. False if another process has taken it over. */
    hold({ name, token }: NamedLease, ms: number) {
      const held = db.updateTable('turns').where('name', '=', name).where('token', '=', token);
      return applied(held.set({ due_at: Date.now() + ms }));
    },
  };
}
