import { z } from 'zod';
import { shared } from '../../core/async.ts';
import { insertNew, patternsSchema, readJson, readPatterns, type StoreDb, type Tables } from '../tables.ts';
import { moveSpending } from '../usage.ts';

export type Binding = ReturnType<typeof toBinding>;
export type BindingSwitches = Omit<Binding, 'channelId' | 'database' | 'only'>;
export type Audience = Pick<Binding, 'allowGuests' | 'allowExternal'>;

/** The tables that a channel was given in one database. */
const limitSchema = z.object({ database: z.string(), only: patternsSchema });

export function createBindings(db: StoreDb) {
  // Callers that come at once share one read, which keeps the acks quick in a burst of questions.
  const find = shared(async (channelId: string) => {
    const row = await readRow(db, channelId);
    return row && toBinding(row);
  });

  return {
    find,

    /** The channel's last limit on each database that it has asked since it was first bound, the latest first. */
    limits: async (channelId: string) => toLimits(await readRow(db, channelId)),

    /**
     * Binds a channel. What is not given stays as it was: the budget, `directOnly`, and the limit that the channel last
     * had on this database, which only `null` lifts. Guests and other organisations were allowed for particular tables,
     * so they are shut out again if the tables change.
     */
    bind: (channelId: string, database: string, given?: string[] | null, directOnly?: boolean): Promise<Binding> =>
      db.transaction().execute(async (trx) => {
        const old = await readRow(trx, channelId);
        const limits = toLimits(old);
        const only = given === undefined ? (limits.find((one) => one.database === database)?.only ?? null) : given;
        const scope = { database_name: database, only_tables: only && JSON.stringify(only) };
        const kept = old?.database_name === database && old.only_tables === scope.only_tables ? old : undefined;
        const fresh = {
          ...scope,
          former_limits: JSON.stringify(limits.filter((one) => one.database !== database)),
          allow_guests: kept?.allow_guests ?? 0,
          allow_external: kept?.allow_external ?? 0,
          direct_only: toFlag(directOnly) ?? old?.direct_only ?? 0,
        } as const;
        const row = await trx
          .insertInto('bindings')
          .values({ channel_id: channelId, ...fresh })
          .onConflict((conflict) => conflict.column('channel_id').doUpdateSet(fresh))
          .returningAll()
          .executeTakeFirstOrThrow();
        return toBinding(row);
      }),

    /** False if the channel was not bound. */
    unbind: async (channelId: string) => (await deleteRow(db, channelId)) !== undefined,

    async list(): Promise<Binding[]> {
      const rows = await db.selectFrom('bindings').selectAll().orderBy('channel_id').execute();
      return rows.map(toBinding);
    },

    /** Sets the switches given and leaves the others. Undefined if the channel is not bound. */
    async set(channelId: string, { allowGuests, allowExternal, directOnly, dailyTokens }: Partial<BindingSwitches>) {
      if ((allowGuests ?? allowExternal ?? directOnly ?? dailyTokens) === undefined) return find(channelId);
      const row = await db
        .updateTable('bindings')
        .set({
          allow_guests: toFlag(allowGuests),
          allow_external: toFlag(allowExternal),
          direct_only: toFlag(directOnly),
          daily_tokens: dailyTokens,
        })
        .where('channel_id', '=', channelId)
        .returningAll()
        .executeTakeFirst();
      return row && toBinding(row);
    },

    /**
     * Follows a channel to its new id, with all that was asked in it. A binding that was already made under the new id
     * is the later choice, and stays.
     */
    move: (from: string, to: string) =>
      db.transaction().execute(async (trx) => {
        const moved = trx.selectFrom('origins').select('pair_key').where('channel_id', '=', to);
        await trx.deleteFrom('origins').where('channel_id', '=', from).where('pair_key', 'in', moved).execute();
        const reviewChannels = trx.updateTable('database_options').where('name', '=', 'reviewChannel');
        await reviewChannels.set('value', to).where('value', '=', from).execute();
        for (const table of ['questions', 'votes', 'schedules', 'origins', 'objections'] as const) {
          await trx.updateTable(table).set('channel_id', to).where('channel_id', '=', from).execute();
        }
        await trx.updateTable('questions').set('binding_id', to).where('binding_id', '=', from).execute();
        await moveSpending(trx, from, to);
        const row = await deleteRow(trx, from);
        if (row) await insertNew(trx, 'bindings', [{ ...row, channel_id: to }]);
      }),
  };
}

function readRow(db: StoreDb, channelId: string) {
  return db.selectFrom('bindings').selectAll().where('channel_id', '=', channelId).executeTakeFirst();
}

function deleteRow(db: StoreDb, channelId: string) {
  return db.deleteFrom('bindings').where('channel_id', '=', channelId).returningAll().executeTakeFirst();
}

function toLimits(row: Tables['bindings'] | undefined) {
  if (!row) return [];
  const { database, only } = toBinding(row);
  return [{ database, only }, ...readJson(limitSchema.array(), row.former_limits ?? '[]')];
}

function toFlag(value: boolean | undefined) {
  if (value === undefined) return undefined;
  return value ? 1 : 0;
}

function toBinding(row: Tables['bindings']) {
  return {
    channelId: row.channel_id,
    database: row.database_name,
    /** Patterns for the tables that this channel may see. Null for all of them. */
    only: readPatterns(row.only_tables),
    allowGuests: row.allow_guests === 1,
    allowExternal: row.allow_external === 1,
    /** Answers go to the asker by direct message, and never into the channel. */
    directOnly: row.direct_only === 1,
    /** The channel's daily budget of tokens, or null for the operator's default. */
    dailyTokens: row.daily_tokens,
  };
}
