import { hash } from 'node:crypto';
import type { Zones } from '../core/time.ts';
import { type Column, type Schema, type Table, tableId } from '../sql/schema.ts';
import type { Basis } from '../store/examples/bases.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { Store } from '../store/store.ts';
import type { Grant } from './grant.ts';

export type SavedBasis = Basis & { id: string };

const latest = new WeakMap<Schema, { key: string; basis: SavedBasis }>();

/**
 * Saves a basis, which records what the writer of a query could see: the tables, the definitions and the time zones.
 * Comparing two of them tells whether a verified query can still be trusted.
 */
export async function saveBasis(
  store: Store,
  { schema, grant, timeZone, storedIn }: Zones & { schema: Schema; grant: Grant },
  notesRevision: string | undefined,
): Promise<SavedBasis> {
  const key = JSON.stringify([grant.key, timeZone, storedIn, notesRevision]);
  const known = latest.get(schema);
  if (known?.key === key) return known.basis;

  const notes = await store.notes.list(grant.database);
  const content: Basis = {
    only: grant.toStored().only,
    tables: schema.tables.map((table) => [tableId(table, schema), fingerprint(table)]),
    definitions: notes.flatMap((note) => (note.kind === 'definition' ? note.text : [])),
    zones: [timeZone, storedIn],
  };
  const basis = { ...content, id: await store.bases.save(grant.database, content) };
  latest.set(schema, { key, basis });
  return basis;
}

/**
 * A hash of what a table means: its columns, their descriptions, and the SQL behind a view or a generated column.
 * A type's length is left out, since in a data file it follows the longest value.
 */
function fingerprint(table: Table): string {
  const meaningOf = ({ comment, definition }: Table | Column) => [comment, definition && sqlKey(definition)];
  const columns = table.columns.map((column) => [
    column.name,
    column.type.replace(/\([\d, ]*\)/g, ''),
    meaningOf(column),
  ]);
  return hash('sha256', JSON.stringify([meaningOf(table), columns]), 'base64url').slice(0, 16);
}
