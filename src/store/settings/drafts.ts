import { hash } from 'node:crypto';
import { z } from 'zod';
import { ownMetricSchema } from '../../metrics/read/own-format.ts';
import { insertNew, readJson, type StoreDb } from '../tables.ts';
import { ruleSchema } from './definitions.ts';

const proposalSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('rule'), rule: ruleSchema }),
  z.object({ kind: z.literal('metric'), name: z.string(), metric: ownMetricSchema }),
  z.object({ kind: z.literal('note'), text: z.string() }),
]);
/** A definition that a model wrote. It binds nothing until an admin accepts it. */
export type Proposal = z.infer<typeof proposalSchema>;

/** A proposal that came of someone's correction. */
export interface DraftDefinition {
  id: string;
  proposal: Proposal;
  /** The correction as it was typed. */
  words: string;
  /** Where it was typed and by whom. Both are null for the terminal. */
  channelId: string | null;
  userId: string | null;
  madeAt: Date;
}

export function createDrafts(db: StoreDb) {
  return {
    /** Saves a draft and gives its id. The same proposal makes no second draft. */
    async add(database: string, { proposal, words, channelId, userId }: Omit<DraftDefinition, 'id' | 'madeAt'>) {
      const content = JSON.stringify(proposal);
      const id = hash('sha256', content).slice(0, 8);
      await insertNew(db, 'drafts', [
        { database_name: database, id, content, words, channel_id: channelId, user_id: userId, made_at: Date.now() },
      ]);
      return id;
    },

    /** A database's drafts, the oldest first. */
    async list(database: string): Promise<DraftDefinition[]> {
      const drafts = db.selectFrom('drafts').selectAll().where('database_name', '=', database);
      return (await drafts.orderBy('made_at').orderBy('id').execute()).map((row) => ({
        id: row.id,
        proposal: readJson(proposalSchema, row.content),
        words: row.words,
        channelId: row.channel_id,
        userId: row.user_id,
        madeAt: new Date(row.made_at),
      }));
    },

    /** The verdict is for the audit trail. */
    async remove(database: string, id: string, _verdict: 'accept' | 'dismiss'): Promise<boolean> {
      const draft = db.deleteFrom('drafts').where('database_name', '=', database).where('id', '=', id);
      return (await draft.executeTakeFirstOrThrow()).numDeletedRows > 0;
    },
  };
}
