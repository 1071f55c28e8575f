import { UserError } from '../../core/errors.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { meaningOf, namesToGroupBy } from '../../metrics/describe.ts';
import { dayOf } from '../../prompt/wording.ts';
import { spellName } from '../../sql/dialect.ts';
import { spellTable, type Table, tableId } from '../../sql/schema.ts';
import type { Note } from '../../store/settings/notes.ts';

/** Tables whose description is longer than this are listed without their columns, unless they were asked for by name. */
const MAX_TABLES_CHARS = 40_000;

/**
 * What a model needs in order to write SQL for one view: its tables, metrics, rules and notes. It reads no rows. Names
 * are spelled as a query should write them. `wanted` narrows the tables.
 */
export function describeView(view: DatabaseView, notes: Note[], wanted: string[] = []) {
  const { schema, metrics, rules, timeZone } = view;
  const chosen = wanted.length > 0 ? [...new Set(wanted.map((name) => tableNamed(view, name)))] : schema.tables;
  const tables = chosen.map((table) => describeTable(view, table));
  const isTooLong = wanted.length === 0 && JSON.stringify(tables).length > MAX_TABLES_CHARS;
  return {
    database: view.name,
    dialect: schema.dialect.label,
    timeZone,
    today: dayOf(new Date(), timeZone).date,
    columnsLeftOut: isTooLong,
    tables: isTooLong ? tables.map(({ name, kind }) => ({ name, kind })) : tables,
    metrics: metrics.offered.map((metric) => ({
      name: metric.name,
      label: metric.label,
      meaning: meaningOf(metric),
      dimensions: namesToGroupBy(metrics.layer, metric),
    })),
    rules: rules.all.flatMap(({ name }) => name ?? []),
    notes: notes.flatMap((note) => (note.kind === 'definition' && !view.hiddenNameIn(note.text) ? note.text : [])),
  };
}

/** A hidden table gets the same error as one that does not exist. */
function tableNamed({ schema }: DatabaseView, name: string): Table {
  const spellings = (table: Table) => [spellTable(table, schema), tableId(table, schema)];
  const found =
    schema.tables.find((table) => spellings(table).includes(name)) ??
    schema.tables.find((table) => spellings(table).some((one) => one.toLowerCase() === name.toLowerCase()));
  if (!found) throw new UserError(`There is no table named ${name}.`);
  return found;
}

function describeTable({ schema, personal }: DatabaseView, table: Table) {
  const spell = (name: string) => spellName(name, schema.dialect);
  return {
    name: spellTable(table, schema),
    kind: table.kind,
    description: table.comment,
    caveat: table.caveat,
    columns: table.columns.map((column) => ({
      name: spell(column.name),
      type: column.type,
      description: column.comment,
      caveat: column.caveat,
      choices: personal.has(column) ? undefined : column.choices,
    })),
    primaryKey: table.primaryKey.map(spell),
    foreignKeys: table.foreignKeys.map(({ columns, target, targetColumns }) => ({
      columns: columns.map(spell),
      table: spellTable(target, schema),
      references: targetColumns.map(spell),
    })),
  };
}
