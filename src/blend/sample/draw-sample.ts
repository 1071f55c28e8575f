import { hash } from 'node:crypto';
import { z } from 'zod';
import { unlessInvalid } from '../../sql/query-error.ts';
import { withCtes } from '../../sql/select-clauses.ts';
import type { Cache } from '../../store/cache.ts';
import { InputKey } from '../evaluate/answer-sql.ts';
import type { Tuple } from '../ingredient.ts';
import { lastColumns, rowSourceAt } from '../inputs/find-inputs.ts';
import type { Run } from '../run.ts';
import type { SamplePlan } from './plan-sample.ts';

/** The keys of some rows, in the order in which they were drawn, and how many rows they were drawn from. */
export interface Sample {
  rows: Tuple[];
  total: number;
}

const savedRows = z.array(z.array(z.string().nullable()));

/**
 * Draws `size` of the rows that a map would read, each with the same chance. While those rows stay the same, so does
 * the sample, so that a second run pays for no new values. It is undefined if there are no more rows than that, or if
 * the drawn rows cannot be found again by their keys.
 */
export async function drawSample(
  run: Run,
  { map, key: values }: SamplePlan,
  size: number,
  { cache, database }: { cache: Cache; database: string },
): Promise<Sample | undefined> {
  const { statement, select, from } = map;
  const key = new InputKey(values, statement.dialect);
  const source = rowSourceAt(statement, select, from);
  const list = key.columns.map((column, at) => `${column} AS part_${at}`).join(', ');
  const sqlFor = (taken: string, conditions: string[]) => {
    const rows = `SELECT DISTINCT ${list} FROM ${source.from} WHERE ${conditions.join(' AND ') || '1 = 1'}`;
    return withCtes(statement, from, `SELECT ${taken} FROM (${rows}) AS drawn`);
  };
  const count = async (conditions: string[]) =>
    Number((await run.query(sqlFor('COUNT(*)', conditions))).rows[0]?.[0]?.text);

  // A condition that uses an alias cannot run here. Drawing from more rows than pass it is still fair.
  const canRun = await unlessInvalid(run.query(sqlFor('*', source.conditions), { dryRun: true }));
  const conditions = canRun ? source.conditions : [];
  const total = await count(conditions);
  if (total <= size) return undefined;
  const areAllFound = async (rows: Tuple[]) => (await count([...conditions, key.isAmong(rows)])) === size;

  const random = statement.dialect.functions.has('random') ? 'random()' : 'rand()';
  const sql = `${sqlFor('*', conditions)} ORDER BY ${random} LIMIT ${size}`;
  const cacheKey = hash('sha256', `${total} ${sql}`);
  const saved = (await cache.get(database, 'blend-sample', [cacheKey], savedRows)).get(cacheKey);
  if (saved && (await areAllFound(saved))) return { rows: saved, total };

  const rows = lastColumns(await run.query(sql, { maxRows: size }), values.length);
  if (!(await areAllFound(rows))) return undefined;
  await cache.set(database, 'blend-sample', new Map([[cacheKey, rows]]));
  return { rows, total };
}
