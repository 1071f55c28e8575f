import { type Column, type Schema, sameTable, type Table, tableId, type UserType } from '../../sql/schema.ts';
import type { KnownTable } from '../../store/settings/databases.ts';
import { HiddenMentions } from './hidden-mentions.ts';
import { hiddenTypes } from './hidden-types.ts';
import { brokenViewsInReach, commentFilter, unreadableInReach, withheldTable } from './metadata.ts';
import type { RuleSet } from './rule-set.ts';
import { personalColumns } from './sensitive-views.ts';
import { spread } from './spread.ts';
import { tablesInReach } from './table-patterns.ts';

/** A database with its hidden parts taken out. */
export interface VisibleSchema {
  schema: Schema;
  /** The tables of `schema` that have more columns than it shows. */
  projected: Set<Table>;
  /** Name keys of the tables that are hidden, wholly or in part. */
  restrictedNames: Set<string>;
  /** Name keys of the default schema's hidden tables. Such a name must not come to mean another schema's table. */
  hiddenBareNames: Set<string>;
  /** The columns of `schema` whose values may not be sampled. */
  personal: Set<Column>;
  /** The types that a query may not name, since they would tell of something hidden. */
  hiddenTypes: UserType[];
  /** All that is hidden, as parts of the full schema. */
  hidden: Set<Table | Column>;
  /** The tables of the full schema that match the channel's patterns only because they were renamed. */
  withheld: Table[];
  /** The first hidden table or column that a text names. */
  hiddenNameIn(text: string): string | undefined;
}

export function visibleSchema(
  full: Schema,
  rules: RuleSet,
  only: string[] | null = null,
  known: KnownTable[] = [],
): VisibleSchema {
  const hidden = spread(full, (table, column) =>
    rules.hides(tableId(table, full), column?.name ?? null, (column ?? table).startsHidden),
  );
  // After the spread: a view that a channel is given may well draw on tables that it is not.
  const { given, withheld } = only ? tablesInReach(only, full, known) : { given: full.tables, withheld: [] };
  const inReach = new Set(given);
  const outside = new Set(full.tables.filter((table) => !hidden.has(table) && !inReach.has(table)));
  const unreadable = unreadableInReach(full, rules, only);
  const leftOut = withheld.some((table) => outside.has(table)) ? [withheldTable(), ...(unreadable ?? [])] : unreadable;
  for (const table of outside) hidden.add(table);
  let mentions: HiddenMentions | undefined;
  function hiddenNameIn(text: string): string | undefined {
    mentions ??= new HiddenMentions(full, hidden, outside);
    return mentions.find(text);
  }
  const withoutHidden = commentFilter(full, rules, hidden, hiddenNameIn);
  const personal = personalColumns(full);
  function withSafeComment(column: Column): Column {
    const comment = withoutHidden(column.comment);
    if (comment === column.comment) return column;
    const safe = { ...column, comment };
    if (personal.has(column)) personal.add(safe);
    return safe;
  }

  const shown = (table: Table) => table.columns.filter((column) => !hidden.has(column));
  const kept = full.tables.filter((table) => !hidden.has(table));
  const byName = Map.groupBy(kept, (table) => table.name);
  const allShown = (table: Table | undefined, names: string[]) =>
    table !== undefined && names.every((name) => shown(table).some((column) => column.name === name));

  const projected = new Set<Table>();
  const tables = kept.map((table) => {
    const hasKey = allShown(table, table.primaryKey);
    const visible = {
      ...table,
      comment: withoutHidden(table.comment),
      columns: shown(table).map(withSafeComment),
      primaryKey: hasKey ? table.primaryKey : [],
      // The row id may be another name for the key.
      rowIdNames: hasKey ? table.rowIdNames : [],
      foreignKeys: table.foreignKeys.filter(({ columns, target, targetColumns }) => {
        const targetTable = byName.get(target.name)?.find((other) => sameTable(other, target));
        return allShown(table, columns) && allShown(targetTable, targetColumns);
      }),
    };
    if (visible.columns.length < table.columns.length) projected.add(visible);
    return visible;
  });

  const keys = (some: Table[]) => new Set(some.map((table) => full.dialect.nameKey(table.name, true)));
  const restricted = full.tables.filter((table) => hidden.has(table) || shown(table).length < table.columns.length);
  const secretTypes = new Set(hiddenTypes(full, hidden));
  const userTypes = full.userTypes?.filter((type) => !secretTypes.has(type));
  return {
    schema: {
      ...full,
      tables,
      userTypes,
      unreadable: leftOut,
      brokenViews: brokenViewsInReach(full, rules, only, hiddenNameIn),
    },
    projected,
    restrictedNames: keys(restricted),
    hiddenBareNames: keys(restricted.filter((table) => hidden.has(table) && table.schema === full.defaultSchema)),
    personal,
    hiddenTypes: [...secretTypes],
    hidden,
    withheld,
    hiddenNameIn,
  };
}
