import { Blender, type BlenderParts, NeedsApproval } from '../blend/ask/blender.ts';
import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import { runBlend } from '../blend/run-blend.ts';
import type { DatabaseView } from '../database/database-view.ts';
import type { QueryError } from '../sql/query-error.ts';
import { type SchemaUsage, schemaUsage } from '../sql/references.ts';
import type { Column, Schema } from '../sql/schema.ts';
import type { Answered, Confirm, Unanswered, Warning } from '../store/outcome.ts';
import { computesOn } from './checks/clauses.ts';
import { causeOf } from './outcomes.ts';

/** What a query with ingredients needs. */
export type Blending = Omit<BlenderParts, 'database' | 'signal'>;

interface RunOptions {
  blending?: Blending;
  signal?: AbortSignal;
  /** Told what a BlendSQL query uses, which running it finds out anyway. */
  onBlended?(uses: SchemaUsage): void;
}

const MAX_UNREADABLE = 3;

/** Runs SQL, or BlendSQL where `blending` is given. Rejects with a `QueryError` or a `ModelError`. */
export async function runSql(
  view: DatabaseView,
  sql: string,
  { blending, signal, onBlended }: RunOptions = {},
): Promise<Answered | Confirm> {
  await view.record(sql);
  const start = performance.now();
  const blender =
    blending && isBlendSql(sql, view.schema.dialect) && new Blender({ ...blending, database: view.name, signal });
  try {
    const { result, judged, warnings, uses } = blender
      ? await runBlend(view, sql, blender, signal)
      : { result: await view.run(sql, { signal }), judged: [], warnings: [] as Warning[], uses: undefined };
    if (uses) onBlended?.(uses);
    const isComputedOn = (column: Column) => uses !== undefined || computesOn(sql, view.schema, column);
    warnings.push(...leftOut(view.schema), ...caveats(uses ?? schemaUsage(sql, view.schema), isComputedOn));
    if (result.doubt) warnings.push({ kind: 'caveat', text: result.doubt });
    return { status: 'answered', sql, result, queryMs: Math.round(performance.now() - start), judged, warnings };
  } catch (error) {
    if (!(error instanceof NeedsApproval)) throw error;
    const message = `A model would have to read up to ${error.calls} values for this, which takes time and may cost money.`;
    return { status: 'confirm', message, sql, calls: error.calls, warnings: [] };
  }
}

function leftOut({ unreadable = [] }: Schema): Warning[] {
  const named = unreadable
    .slice(0, MAX_UNREADABLE)
    .map(({ name, reason }): Warning => ({ kind: 'unreadable', name, reason }));
  const names = unreadable.slice(MAX_UNREADABLE).map(({ name }) => name);
  return names.length > 0 ? [...named, { kind: 'more-unreadable', names }] : named;
}

/** What the source says must be known about the tables and columns that a query read. */
function caveats({ tables, columns }: SchemaUsage, isComputedOn: (column: Column) => boolean): Warning[] {
  const read = columns.flatMap(({ table, column }) => column ?? table.columns);
  const texts = new Set([
    ...[...tables, ...read].flatMap(({ caveat }) => caveat ?? []),
    ...read.flatMap((column) => (column.computingCaveat && isComputedOn(column) ? column.computingCaveat : [])),
  ]);
  return Array.from(texts, (text) => ({ kind: 'caveat', text }));
}

export function queryFailure(error: QueryError, sql: string | null, message = error.message): Unanswered {
  const refused = error.code === 'not-read-only' || error.code === 'not-allowed';
  return { status: refused ? 'refused' : 'failed', cause: causeOf(error), message, sql };
}
