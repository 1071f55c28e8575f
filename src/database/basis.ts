import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { type Calendar, USUAL_CALENDAR } from '../core/calendar.ts';
import type { Zones } from '../core/time.ts';
import type { MetricSet } from '../metrics/metric-set.ts';
import { type Column, type Schema, type Table, tableId } from '../sql/schema.ts';
import type { Basis } from '../store/examples/bases.ts';
import { sqlKey } from '../store/pair-keys.ts';
import type { NoteContent } from '../store/settings/notes.ts';
import type { Store } from '../store/store.ts';
import type { Grant } from './grant.ts';

export type SavedBasis = Basis & { id: string };

interface Seen extends Zones {
  schema: Schema;
  grant: Grant;
  calendar: Calendar;
  metrics: MetricSet;
}

const latest = new WeakMap<Schema, { key: string; basis: SavedBasis }>();

/**
 * Saves a basis, which records what the writer of a query could see: the tables, the definitions and the time zones.
 * Comparing two of them tells whether a verified query can still be trusted. Standing rules are not part of it, since
 * every query follows them as they are now.
 */
export async function saveBasis(
  store: Store,
  { schema, grant, timeZone, storedIn, calendar, metrics }: Seen,
  { revision, notes }: { revision?: string; notes: NoteContent[] },
): Promise<SavedBasis> {
  const key = JSON.stringify([grant.key, timeZone, storedIn, calendar, revision]);
  const known = latest.get(schema);
  if (known?.key === key) return known.basis;

  const defined = metrics.offered.map((metric): [string, string] => [metric.name, digest(metrics.trialOf(metric).sql)]);
  // A dimension that is just a column changes only with its table.
  const computed = metrics.layer.definitions.models.flatMap(({ table, dimensions }) =>
    dimensions.flatMap(({ name, sql }): [string, string][] =>
      /\W/.test(sql) ? [[`${table} ${name}`, digest(sql)]] : [],
    ),
  );
  const content: Basis = {
    only: grant.toStored().only,
    tables: schema.tables.map((table) => [tableId(table, schema), fingerprint(table)]),
    definitions: notes.flatMap((note) => (note.kind === 'definition' ? note.text : [])),
    zones: [timeZone, storedIn],
    ...(defined.length > 0 && { metrics: defined }),
    ...(computed.length > 0 && { dimensions: computed }),
    ...(!isDeepStrictEqual(calendar, USUAL_CALENDAR) && { calendar }),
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
  return digest([meaningOf(table), columns]);
}

function digest(meaning: unknown): string {
  return hash('sha256', JSON.stringify(meaning), 'base64url').slice(0, 16);
}
