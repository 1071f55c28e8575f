import { hash } from 'node:crypto';
import { checkSql } from '../../blend/run-blend.ts';
import type { Database } from '../../database/database.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { wholeDatabase } from '../../database/grant.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Checkable, Finding } from '../../store/examples/review.ts';
import type { Store } from '../../store/store.ts';
import { findConflict } from './find-conflict.ts';

const SLICE_QUESTIONS = 100;
const SLICE_MS = 5000;

/**
 * Checks a slice of the examples that have not been checked against the database as it is now, and says whether more
 * may be left. Rejects, and sets nothing aside, if the database is out of reach.
 */
export async function checkExamples(store: Store, database: Database, signal?: AbortSignal): Promise<boolean> {
  // A file that is being replaced, or a server that is being restored, has no tables for a while.
  if ((await database.schemaForAdmin()).tables.length === 0) return false;
  const view = await database.view(wholeDatabase(database));
  const basis = { state: stateOf(view), revision: await store.examples.revision(view.name) };
  const questions = await store.checks.unchecked(view.name, basis.state, SLICE_QUESTIONS);
  if (questions.length === 0) {
    await store.checks.report(view.name);
    return false;
  }
  const found: [Checkable, Finding][] = [];
  const deadline = performance.now() + SLICE_MS;
  for (const examples of questions) {
    signal?.throwIfAborted();
    const problems = new Map<string, string | null>();
    for (const example of examples) problems.set(example.id, await problemOf(view, example));
    const sound = examples.filter(({ id, status }) => status === 'active' && problems.get(id) === null);
    const conflict = await findConflict(view, sound, signal);
    for (const one of examples)
      found.push([one, { problem: problems.get(one.id) ?? null, conflict: conflict.get(one.id) ?? null }]);
    if (performance.now() > deadline) break;
  }
  await store.checks.save(view.name, basis, found);
  return true;
}

/** With the date, since rows, rights and what lies behind a view can change while the visible schema does not. */
function stateOf({ schema }: DatabaseView): string {
  const tables = schema.tables.map((table) => [
    table.schema,
    table.name,
    table.columns.map(({ name, type }) => [name, type]),
  ]);
  return hash('sha256', JSON.stringify([new Date().toISOString().slice(0, 10), tables]), 'base64url');
}

async function problemOf(view: DatabaseView, example: Checkable): Promise<string | null> {
  try {
    await checkSql(view, example.sql);
    return null;
  } catch (error) {
    if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
    // A lock or a busy server says nothing about the query.
    return error.code === 'timeout' ? example.problem : error.withoutValues;
  }
}
