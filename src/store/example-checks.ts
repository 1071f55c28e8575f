import { randomUUID } from 'node:crypto';
import { addErrands } from './errands.ts';
import { lockExampleSet, markChanged } from './example-set.ts';
import { createExamples, EXAMPLE_COLUMNS, type Example } from './examples.ts';
import { refreshVoted } from './standing.ts';
import type { ExampleNews, ExampleStatus, StoreDb } from './tables.ts';

export interface Finding {
  problem: string | null;
  conflict: number | null;
}

export type Checkable = Example & Finding & { status: ExampleStatus };

/** Upkeep's progress. It is saved with each example, so that any worker can go on from where another stopped. */
export interface ExampleChecks {
  /** Those that have examples to check. */
  databases(): Promise<string[]>;
  /** For each of up to `limit` questions, all its examples, where one was last checked against another `state`. */
  unchecked(database: string, state: string, limit: number): Promise<Checkable[][]>;
  /** Saves nothing if the examples have changed since `revision`. */
  save(database: string, basis: { state: string; revision: string }, found: [Checkable, Finding][]): Promise<void>;
  /** Has the admins told, in one message, of all that was found since the last call. */
  report(database: string): Promise<void>;
}

export function createExampleChecks(db: StoreDb): ExampleChecks {
  const kept = db.selectFrom('examples').where('status', '!=', 'retired');

  return {
    databases: async () => (await kept.select('database_name').distinct().execute()).map((row) => row.database_name),

    async unchecked(database, state, limit) {
      const own = kept.where('database_name', '=', database);
      const due = own
        .select('question_key')
        .where(({ or, eb }) => or([eb('checked', 'is', null), eb('checked', '!=', state)]));
      const rows = await own
        .select([...EXAMPLE_COLUMNS, 'status', 'problem', 'conflict', 'question_key'])
        .where('question_key', 'in', due.limit(limit))
        .orderBy('position')
        .execute();
      return [...Map.groupBy(rows, ({ question_key }) => question_key).values()];
    },

    save: (database, { state, revision }, found) =>
      db.transaction().execute(async (trx) => {
        await lockExampleSet(trx, database);
        if (found.length === 0 || revision !== (await createExamples(trx).revision(database))) return;
        const update = trx.updateTable('examples');
        await update
          .set({ checked: state })
          .where(
            'id',
            'in',
            found.map(([{ id }]) => id),
          )
          .execute();
        const changed = found.filter(([was, is]) => was.problem !== is.problem || was.conflict !== is.conflict);
        for (const [was, is] of changed) {
          await update
            .set({ ...is, news: newsOf(was, is) })
            .where('id', '=', was.id)
            .execute();
          if (isHeld(was) !== isHeld(is)) await refreshVoted(trx, database, was);
        }
        if (changed.length > 0) await markChanged(trx, database);
      }),

    async report(database) {
      const hasNews = db
        .selectFrom('examples')
        .select('id')
        .where('database_name', '=', database)
        .where('news', 'is not', null);
      if (!(await hasNews.limit(1).executeTakeFirst())) return;
      await db.transaction().execute(async (trx) => {
        await lockExampleSet(trx, database);
        const rows = await trx.selectFrom('examples').select('news').where('id', 'in', hasNews).execute();
        if (rows.length === 0) return;
        await trx.updateTable('examples').set({ news: null }).where('id', 'in', hasNews).execute();
        const count = (kind: ExampleNews) => rows.filter(({ news }) => news === kind).length;
        const news = { aside: count('aside'), back: count('back'), conflict: count('conflict') };
        await addErrands(trx, [{ kind: 'upkeep', id: randomUUID(), database, news }]);
      });
    },
  };
}

function isHeld({ problem, conflict }: Finding): boolean {
  return problem !== null || Boolean(conflict);
}

function newsOf(was: Finding, is: Finding): ExampleNews | undefined {
  if (was.problem === null && is.problem !== null) return 'aside';
  if (was.conflict === null && is.conflict !== null) return 'conflict';
  return was.problem !== null && is.problem === null ? 'back' : undefined;
}
