import { USUAL_CALENDAR } from '../../core/calendar.ts';
import { subjectWords } from '../../core/words.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { grantOf } from '../../database/grant.ts';
import { Definition as SqlDefinition } from '../../database/hiding/derived-data.ts';
import { metricsNamedIn } from '../../metrics/named-metrics.ts';
import { queriesIn } from '../../sql/parts.ts';
import type { SchemaUsage } from '../../sql/query/usage.ts';
import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { Bases, Basis } from '../../store/examples/bases.ts';
import type { Pair } from '../../store/examples/pairs.ts';
import { onlyTermOf } from '../notes/definition.ts';
import { dependsOnZone } from './dates.ts';

/** A saved query, with the tables and columns that it reads today. */
type SavedQuery = Pair & { usage: SchemaUsage };

/**
 * Whether a query that was right on one of these bases is still known to be. It is not once anything has changed that
 * could have led its writer to another query: see docs/learning.md.
 */
export async function restsOnSameBasis(bases: Bases, basisIds: string[], view: DatabaseView, query: SavedQuery) {
  const now = await view.basis();
  if (basisIds.includes(now.id)) return true;
  for (const id of basisIds) {
    const then = await bases.find(id);
    if (!then || tablesChanged(then, now, view, query) || definitionsChanged(then, now, query)) continue;
    if (metricsChanged(then, now, view, query) || calendarChanged(then, now, query)) continue;
    if (String(then.zones) === String(now.zones) || !dependsOnZone(query, view.schema.dialect)) return true;
  }
  return false;
}

/** Whether a table that bears on the query is new or has changed. An unused one that is gone does not count. */
function tablesChanged(then: Basis, now: Basis, { schema, grant }: DatabaseView, query: SavedQuery): boolean {
  const [before, after] = [new Map(then.tables), new Map(now.tables)];
  const hasChanged = (id: string) => before.get(id) !== after.get(id);
  const changed = schema.tables.filter((table) => hasChanged(tableId(table, schema)));
  // The patterns were part of what the question meant: in a channel on `sales_eu`, "total sales" are Europe's.
  const isOtherGrant = grantOf({ database: grant.database, only: then.only }).key !== grant.key;
  const isWidened = isOtherGrant && changed.some((t) => !before.has(tableId(t, schema)));
  const read = withSources(query.usage.tables, schema);
  return isWidened || changed.some((table) => read.has(table)) || changed.some(mayBearOn(query));
}

/** These tables, and those that the views among them draw on, however indirectly. */
function withSources(tables: Table[], schema: Schema): Set<Table> {
  const found = new Set(tables);
  for (const { definition } of found) {
    if (!definition) continue;
    const sql = new SqlDefinition(definition, schema.dialect);
    for (const table of schema.tables) if (sql.mentions(table.name)) found.add(table);
  }
  return found;
}

/** Tests if a table shares a word with the question or the names read, or most of its columns with the tables read. */
function mayBearOn({ question, usage }: SavedQuery): (table: Table) => boolean {
  const read = [...usage.tables, ...usage.columns.flatMap(({ column }) => column ?? [])];
  const words = tellingWords([question, ...read.map(({ name }) => name)]);
  const readColumns = new Set(usage.tables.flatMap(({ columns }) => columns.map(({ name }) => name.toLowerCase())));
  return (table) => {
    const texts = [table, ...table.columns].flatMap(({ name, comment = '' }) => [name, comment]);
    const names = table.columns.map(({ name }) => name.toLowerCase()).filter((name) => name !== 'id');
    const alike = names.filter((name) => readColumns.has(name));
    return !tellingWords(texts).isDisjointFrom(words) || alike.length > names.length / 2;
  };
}

/** Whether a definition was added or removed, other than one of a term that the question has nothing to do with. */
function definitionsChanged(then: Basis, now: Basis, { question, sql, usage }: SavedQuery): boolean {
  const [before, after] = [new Set(then.definitions), new Set(now.definitions)];
  const asked = tellingWords([question]);
  // One definition may use the term of another.
  const used = tellingWords([question, sql, ...before.intersection(after)]);
  const readColumns = tellingWords(usage.tables.flatMap(({ columns }) => columns.map(({ name }) => name)));
  return [...before.symmetricDifference(after)].some((text) => {
    const term = tellingWords([onlyTermOf(text) ?? '']);
    // An empty term is a subset too, so a note that defines none always counts.
    return term.isSubsetOf(readColumns) || !term.isDisjointFrom(used) || !tellingWords([text]).isDisjointFrom(asked);
  });
}

/**
 * Whether a metric that the question names is new or has changed, and the query does not call it; or a dimension
 * that it filters by has changed. A query that calls a
 * metric follows its definition, whatever that is now.
 */
function metricsChanged(then: Basis, now: Basis, { metrics }: DatabaseView, { question, sql }: SavedQuery): boolean {
  const [before, after] = [new Map(then.metrics), new Map(now.metrics)];
  const calls = queriesIn(sql, metrics.layer.schema.dialect).flatMap((query) => metrics.callsIn(query));
  const called = calls.flatMap((call) => call.metrics);
  const [sqlThen, sqlNow] = [new Map(then.dimensions), new Map(now.dimensions)];
  const changed = [...sqlThen.keys(), ...sqlNow.keys()].filter((key) => sqlThen.get(key) !== sqlNow.get(key));
  // The values in its filter were chosen for the dimension as it was.
  const filters = calls.flatMap(({ query }) => query.where).join();
  if (changed.some((key) => filters.includes(`__${key.split(' ').at(-1)}`))) return true;
  return metricsNamedIn(question, metrics.offered).some(
    (one) => before.get(one.name) !== after.get(one.name) && !called.includes(one),
  );
}

function calendarChanged(
  { calendar: then = USUAL_CALENDAR }: Basis,
  { calendar: now = USUAL_CALENDAR }: Basis,
  query: SavedQuery,
) {
  const text = `${query.question} ${query.sql}`;
  const isOtherWeek = then.firstWeekday !== now.firstWeekday && /week|%[uvw]/i.test(text);
  return isOtherWeek || (then.fiscalMonth !== now.fiscalMonth && /fiscal|financial|\bfy/i.test(text));
}

/** The words that say what a text is about. Nearly every table has an `id`, so that word says nothing. */
function tellingWords(texts: string[]): Set<string> {
  return new Set(texts.flatMap(subjectWords).filter((word) => word !== 'id'));
}
