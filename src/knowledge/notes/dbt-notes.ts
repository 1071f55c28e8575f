import { z } from 'zod';
import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { NoteContent } from '../../store/notes.ts';
import type { DbtManifest, DbtNode } from './dbt-manifest.ts';

const acceptedValues = z.array(z.union([z.string(), z.number(), z.boolean(), z.null()]));

/** The notes that a manifest holds for this database, and a line for each thing in it that could not be placed. */
export function dbtNotes(manifest: DbtManifest, schema: Schema): { notes: NoteContent[]; unmatched: string[] } {
  const tables = matchTables(manifest.tables, schema);
  const notes: NoteContent[] = [];
  const unmatched = new Set(
    manifest.tables.filter((node) => !tables.has(node)).map((node) => `${label(node)}: no such table`),
  );

  function place(node: DbtNode | undefined, written: unknown) {
    const table = node && tables.get(node);
    if (!table) return undefined;
    const name = String(written).replace(/^["`[](.*)["`\]]$/, '$1');
    const column = oneNamed(table.columns, name, (each) => each.name);
    if (!column) unmatched.add(`${tableId(table, schema)}.${name}: no such column`);
    return column && { table: tableId(table, schema), column: column.name };
  }

  for (const [node, table] of tables) {
    const text = oneLine(node.description);
    if (text) notes.push({ kind: 'description', table: tableId(table, schema), column: null, text });
    for (const [key, column] of Object.entries(node.columns ?? {})) {
      const where = place(node, column.name ?? key);
      const text = oneLine(column.description);
      if (where && text) notes.push({ kind: 'description', ...where, text });
    }
  }

  for (const test of manifest.tests) {
    const { name, namespace, kwargs } = test.test_metadata ?? {};
    if ((namespace && namespace !== 'dbt') || (name !== 'relationships' && name !== 'accepted_values')) continue;
    const from = place(manifest.subjectOf(test), test.column_name ?? kwargs?.column_name);
    const to = name === 'relationships' && place(manifest.resolve(kwargs?.to), kwargs?.field);
    const values = acceptedValues.safeParse(kwargs?.values).data?.filter((value) => value !== null);
    // Such a column may point at other tables in the other rows.
    if (to && test.config?.where) unmatched.add(`test ${test.name}: it holds for only some rows`);
    else if (from && to) notes.push({ kind: 'join', ...from, targetTable: to.table, targetColumn: to.column });
    else if (from && name === 'accepted_values' && values?.length && !/\{[{%]/.test(values.join())) {
      // Unquoted values are SQL, such as 1 or true.
      const isSql = (value: unknown) =>
        kwargs?.quote === false && /^(-?(0|[1-9]\d{0,14})|true|false)$/.test(String(value));
      notes.push({
        kind: 'values',
        ...from,
        values: values.map((value) => (isSql(value) ? JSON.parse(String(value)) : value)),
      });
    } else unmatched.add(`test ${test.name}: its tables, columns or values were not found`);
  }
  return { notes, unmatched: [...unmatched] };
}

/**
 * By schema and name. A manifest is often made for another target, so where the database lacks its schema the name
 * alone will do, if it leaves no doubt. A model then comes before a source.
 */
function matchTables(nodes: DbtNode[], schema: Schema): Map<DbtNode, Table> {
  const byName = Map.groupBy(schema.tables, ({ name }) => name.toLowerCase());
  const schemas = new Set(schema.tables.map((table) => table.schema.toLowerCase()));
  const matched = new Map<DbtNode, Table>();
  const adrift: DbtNode[] = [];
  for (const node of nodes) {
    const wanted = node.schema?.toLowerCase() ?? '';
    const namesakes = byName.get(tableName(node).toLowerCase()) ?? [];
    const inSchema = namesakes.filter((table) => table.schema.toLowerCase() === wanted);
    const table = oneNamed(inSchema, tableName(node), ({ name }) => name);
    if (table) matched.set(node, table);
    else if (!schemas.has(wanted)) adrift.push(node);
  }
  const taken = new Set(matched.values());
  for (const [name, rivals] of Map.groupBy(adrift, (node) => tableName(node).toLowerCase())) {
    const [table, ...otherTables] = (byName.get(name) ?? []).filter((each) => !taken.has(each));
    const [node, ...otherNodes] = rivals.length > 1 ? rivals.filter((each) => each.resource_type !== 'source') : rivals;
    if (table && node && otherTables.length + otherNodes.length === 0) matched.set(node, table);
  }
  return matched;
}

function oneNamed<T>(all: T[], name: string, nameOf: (each: T) => string): T | undefined {
  const inAnyCase = all.filter((each) => nameOf(each).toLowerCase() === name.toLowerCase());
  return inAnyCase.length === 1 ? inAnyCase[0] : inAnyCase.find((each) => nameOf(each) === name);
}

function tableName(node: DbtNode): string {
  return node.identifier || node.alias || node.name;
}

function label(node: DbtNode): string {
  return `${node.resource_type} ${node.schema ? `${node.schema}.` : ''}${tableName(node)}`;
}

function oneLine(text: string | null | undefined): string | undefined {
  return text?.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}
