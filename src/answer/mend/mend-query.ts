import { splitCamelCase } from '../../core/text.ts';
import { spellName } from '../../sql/dialect.ts';
import { joinPaths } from '../../sql/join-path.ts';
import { parseQuery } from '../../sql/parse.ts';
import { Query, type Source } from '../../sql/query.ts';
import { QueryError } from '../../sql/query-error.ts';
import { findTables, resolveReferences } from '../../sql/references.ts';
import { type Schema, spellTable, type Table } from '../../sql/schema.ts';
import { applyEdits, contains } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import { type ColumnUse, columnOf, columnUses, only } from './column-uses.ts';
import { type Replacements, reachColumn, rejoin } from './mend-joins.ts';

const MAX_FIXES = 8;

/** Corrects each wrong name that can only have been meant one way. Undefined if there is none, or a fault is left. */
export function mendQuery(sql: string, schema: Schema): string | undefined {
  try {
    let query = new Query(mendTables(sql, schema), schema);
    for (let fixes = 0; fixes <= MAX_FIXES; fixes += 1) {
      const uses = columnUses(query);
      const faulty = uses.find(({ resolution }) => resolution !== 'sound');
      if (!faulty) return query.sql === sql ? undefined : query.sql;
      const replacements = faulty.resolution === 'ambiguous' ? qualify(query, faulty) : mendColumn(query, faulty, uses);
      if (!replacements) return undefined;
      query = new Query(query.text(query.all, replacements), schema);
    }
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
  }
  return undefined;
}

/** Reduces a name to its words in the singular, so that `OrderItems` and `order_item` compare equal. */
function gist(name: string): string {
  const words = splitCamelCase(name)
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u);
  return words.map((word) => word.replace(/ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<!s)s$/, '')).join('');
}

function mendTables(sql: string, schema: Schema): string {
  const { relations } = resolveReferences(parseQuery(sql, schema.dialect), schema);
  const edits = relations.flatMap(({ name, alias, cte, table, schema: qualifier }) => {
    if (cte || table || qualifier) return [];
    const meant = only(schema.tables.filter((other) => gist(other.name) === gist(unquoted(name))));
    // If the name is that of a table in some schema, it is not a misspelling, and is left alone.
    if (!meant || findTables(schema, name).length > 0) return [];
    const isQualifier = !alias && sql.toLowerCase().includes(`${name.text.toLowerCase()}.`);
    return { ...name, text: spellTable(meant, schema) + (isQualifier ? ` AS ${name.text}` : '') };
  });
  return applyEdits(sql, edits);
}

/**
 * Qualifies a name that two tables have, if the query joins them on it, since both columns then hold the same value:
 *
 *     SELECT id FROM a JOIN b ON a.id = b.id  →  SELECT a.id FROM a JOIN b ON a.id = b.id
 */
function qualify(query: Query, use: ColumnUse): Replacements | undefined {
  const [a, b, third] = use.sources
    .filter(({ stored }) => columnOf(stored, use.name))
    .map(({ name }) => `${name?.text}.${use.name.text}`);
  const joined = use.sources
    .flatMap(({ on }) => query.conjuncts(on))
    .map((on) => query.text(on).replace(/\s/g, '').toLowerCase());
  const isEqual = [`${a}=${b}`, `${b}=${a}`].some((text) => joined.includes(text.toLowerCase()));
  return a && !third && isEqual && use.sources.every(({ isInner }) => isInner) ? [[use, a]] : undefined;
}

function mendColumn(query: Query, use: ColumnUse, uses: ColumnUse[]): Replacements | undefined {
  const { name, qualifier, sources, named } = use;
  const { schema, dialect } = query;
  const joining = sources.find(({ on }) => contains(on, use.from));
  if (joining) return rejoin(query, use, joining, uses);
  const holders = schema.tables.filter((table) => columnOf(table, name));
  // A double-quoted word that is compared with, and that no table has as a column, is text: `= "Oslo"` → `= 'Oslo'`.
  const isCompared = /^(=|>|like)$/.test(query.word(use.from - 1));
  if (!qualifier && name.text.startsWith('"') && isCompared && holders.length === 0)
    return [[use, dialect.quoteText(unquoted(name))]];

  const spelled = (source: Source, column: string): Replacements => {
    const prefix = qualifier || sources.length > 1 ? `${source.name?.text}.` : '';
    return [[use, prefix + spellName(column, dialect)]];
  };
  const exact = sources.flatMap((source) => {
    const column = columnOf(source.stored, name);
    return column ? [spelled(source, column.name)] : [];
  });
  const alike = (named ? [named] : sources).flatMap((source) =>
    alikeColumns(source.stored, unquoted(name)).map((one) => spelled(source, one)),
  );
  // The query may qualify a column with its table's name, though the table has an alias.
  const isCalled = ({ table }: Source) => !named && table?.text.toLowerCase() === qualifier?.text.toLowerCase();
  const byTable = qualifier && only(sources.filter((source) => isCalled(source) && columnOf(source.stored, name)));
  if (byTable) return spelled(byTable, columnOf(byTable.stored, name)?.name ?? '');
  if (exact.length + alike.length > 0) return only([...exact, ...alike]);

  const own = uses.filter(({ select }) => select.whole.from === use.select.whole.from);
  const [source, second] = sources;
  const readsRows = /\bcount\s*\(\s*(\*|\d)|\bselect\s+\*/i.test(query.text(use.select.whole));
  // If the query uses nothing of its only table, not even a count of its rows, then it is the table that is wrong.
  if (source?.table && !second && !readsRows && own.every(({ resolution }) => resolution === 'missing')) {
    const instead = only(holders.filter((table) => own.every((one) => columnOf(table, one.name))));
    // If keys link the two, either all of the other table's rows or only the linked ones may be meant.
    if (!instead || !source.stored || joinPaths(schema, [source.stored], instead).length > 0) return undefined;
    const isNamed = source.name !== source.table || own.some((one) => one.qualifier);
    return [[source.source, spellTable(instead, schema) + (isNamed ? ` AS ${source.name?.text}` : '')]];
  }
  const goal =
    (qualifier && !named && only(findTables(schema, qualifier).filter((table) => holders.includes(table)))) ||
    nearest(schema, sources, holders);
  return goal && reachColumn(query, use, goal, uses);
}

/** The columns that a wrong name may stand for. In the table `singer`, `singer_name` and `name` are alike. */
function alikeColumns(table: Table | undefined, written: string): string[] {
  const [own, wanted] = [gist(table?.name ?? ''), gist(written)];
  return (table?.columns ?? [])
    .map(({ name }) => name)
    .filter((name) => [gist(name), own + gist(name)].includes(wanted) || gist(name) === own + wanted);
}

function nearest(schema: Schema, sources: Source[], holders: Table[]): Table | undefined {
  const starts = sources.flatMap(({ stored }) => stored ?? []);
  const steps = holders.slice(0, 20).map((table) => joinPaths(schema, starts, table)[0]?.length ?? Infinity);
  return only(holders.filter((_, at) => steps[at] === Math.min(...steps)));
}
