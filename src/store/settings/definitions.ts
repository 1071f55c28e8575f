import { hash } from 'node:crypto';
import { z } from 'zod';
import { type Definitions, definitionsSchema, NO_DEFINITIONS } from '../../metrics/definitions.ts';
import { NO_OWN_METRICS, type OwnMetrics, ownMetricsSchema } from '../../metrics/read/own-format.ts';
import { sqlKey } from '../pair-keys.ts';
import { readJson, type StoreDb, upsert } from '../tables.ts';
import { type Access, accessSchema, NO_ACCESS } from './access.ts';
import { type NoteContent, replaceNotes, revise } from './notes.ts';

export const ruleSchema = z.object({
  /** The table's `tableId`. */
  table: z.string(),
  /** The rows to keep, as SQL over that table's columns. */
  condition: z.string(),
  /** The columns that the condition named when it was added. If one goes, the condition no longer means the same. */
  columns: z.array(z.string()),
  /** The rows of other tables that refer to a row which is left out are left out too. */
  passesOn: z.boolean(),
});
/** A standing rule, such as "leave out test accounts". */
export type Rule = z.infer<typeof ruleSchema>;

/** All that binds a database's answers. */
export interface StoredDefinitions {
  dbt: Definitions;
  own: OwnMetrics;
  rules: Rule[];
  access: Access;
}

/** The parts to replace. `notes` are all of the admins' own. */
export type DefinitionsChange = Partial<StoredDefinitions> & { notes?: NoteContent[] };

/** A rule's id follows from its table and condition. It is short enough to type. */
export function ruleId({ table, condition }: Pick<Rule, 'table' | 'condition'>): string {
  return hash('sha256', JSON.stringify([table, sqlKey(condition)])).slice(0, 6);
}

/** What answers and admins call a rule. */
export function ruleName({ table, condition }: Pick<Rule, 'table' | 'condition'>): string {
  return `${table}: ${condition}`;
}

export function createDefinitions(db: StoreDb) {
  return {
    get: (database: string) => read(db, database),

    /** Reads this part alone, as the others may be large. */
    async access(database: string): Promise<Access> {
      const own = db.selectFrom('definitions').select('content').where('database_name', '=', database);
      const row = await own.where('kind', '=', 'access').executeTakeFirst();
      return row ? readJson(accessSchema, row.content) : NO_ACCESS;
    },

    /**
     * Replaces some parts, all or none, and says which for the audit trail. A function gets the present state, which no
     * other change can alter meanwhile.
     */
    change: (database: string, change: DefinitionsChange | ((now: StoredDefinitions) => DefinitionsChange)) =>
      revise(db, database, async (trx) => {
        const { notes, ...parts } = typeof change === 'function' ? change(await read(trx, database)) : change;
        const rows = (['dbt', 'own', 'rules', 'access'] as const).flatMap((kind) =>
          parts[kind] ? { database_name: database, kind, content: JSON.stringify(parts[kind]) } : [],
        );
        await upsert(trx, 'definitions', rows, ['content']);
        if (notes) await replaceNotes(trx, database, 'admin', notes);
        return {
          dbtMetrics: parts.dbt?.metrics.length,
          metrics: parts.own && Object.keys(parts.own.metrics),
          rules: parts.rules?.map(ruleName),
          access: parts.access,
          notes: notes?.length,
        };
      }),
  };
}

async function read(db: StoreDb, database: string): Promise<StoredDefinitions> {
  const rows = await db.selectFrom('definitions').selectAll().where('database_name', '=', database).execute();
  const part = <Schema extends z.ZodType>(kind: string, schema: Schema) =>
    readJson(schema.nullable(), rows.find((row) => row.kind === kind)?.content ?? null);
  return {
    dbt: part('dbt', definitionsSchema) ?? NO_DEFINITIONS,
    own: part('own', ownMetricsSchema) ?? NO_OWN_METRICS,
    rules: part('rules', ruleSchema.array()) ?? [],
    access: part('access', accessSchema) ?? NO_ACCESS,
  };
}
