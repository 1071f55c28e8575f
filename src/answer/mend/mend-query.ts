import { splitCamelCase } from '../../core/text.ts';
import { type BoundQuery, bindQuery } from '../../sql/bind/bind-query.ts';
import { sourceNamed } from '../../sql/bind/resolve-name.ts';
import { spellName } from '../../sql/dialect.ts';
import { joinPaths } from '../../sql/join-path.ts';
import { isCall, numberOf } from '../../sql/query/expression.ts';
import { equalSides, pathTo, rowsOf } from '../../sql/query/grain.ts';
import { expressionsOf, isWithin } from '../../sql/query/scope.ts';
import type { ColumnReference, Expression, Field, Source } from '../../sql/query/tree.ts';
import { carry, fieldSql, type Replacement } from '../../sql/query/write-sql.ts';
import { findTables } from '../../sql/references.ts';
import { type Schema, spellTable, type Table } from '../../sql/schema.ts';
import { applyEdits, covers } from '../../sql/statement.ts';
import { foldedText, unquoted } from '../../sql/tokens.ts';
import { columnOf, isFromStar, only, reachColumn, rejoin, tablesOf } from './mend-joins.ts';

const MAX_FIXES = 8;

/** Corrects each wrong name that can only have been meant one way. Undefined if there is none, or a fault is left. */
export function mendQuery(sql: string, schema: Schema): string | undefined {
  let query = bindQuery(mendTables(bindQuery(sql, schema)), schema);
  const cteReads = (one: BoundQuery) => one.sources.filter(({ cte }) => cte).length;
  for (let fixes = 0; fixes <= MAX_FIXES && isUnderstood(query); fixes += 1) {
    const faulty = query.names.filter((name) => name.kind === 'column').find(isFaulty);
    if (!faulty) return query.sql === sql ? undefined : query.sql;
    const replacements = faulty.resolution === 'ambiguous' ? qualify(faulty) : mendColumn(query, faulty);
    const mended = replacements && bindQuery(query.text(query.all, replacements), schema);
    // A table that was added would mean a CTE of the same name.
    if (!mended || cteReads(mended) > cteReads(query)) return undefined;
    query = mended;
  }
  return undefined;
}

const isFaulty = ({ resolution }: ColumnReference) => resolution === 'missing' || resolution === 'ambiguous';

/** In syntax that was not understood, a change elsewhere could give a name another meaning without being noticed. */
function isUnderstood({ isComplete, expressions }: BoundQuery): boolean {
  return isComplete && expressions.every(({ kind, type }) => kind !== 'unknown' || type === 'text');
}

/** Reduces a name to its words in the singular, so that `OrderItems` and `order_item` compare equal. */
function gist(name: string): string {
  const words = splitCamelCase(name)
    .toLowerCase()
    .split(/[^\p{L}\p{N}]+/u);
  return words.map((word) => word.replace(/ies$/, 'y').replace(/(?<=ss|x|ch|sh)es$|(?<!s)s$/, '')).join('');
}

function mendTables({ sql, schema, sources }: BoundQuery): string {
  const edits = sources.flatMap(({ tableName, name, cte, table, schemaName }) => {
    if (!tableName || cte || table || schemaName) return [];
    const meant = only(schema.tables.filter((other) => gist(other.name) === gist(unquoted(tableName))));
    // If the name is that of a table in some schema, it is not a misspelling, and is left alone.
    if (!meant || findTables(schema, tableName).length > 0) return [];
    const isQualifier = name === tableName && sql.toLowerCase().includes(`${name.text.toLowerCase()}.`);
    return { ...tableName, text: spellTable(meant, schema) + (isQualifier ? ` AS ${tableName.text}` : '') };
  });
  return applyEdits(sql, edits);
}

/** The fields of these sources that have a column's name. */
function namesakes(sources: Source[], { name }: ColumnReference): Field[] {
  return sources.flatMap(({ fields }) => fields).filter((field) => field.name.toLowerCase() === name.toLowerCase());
}

/**
 * Qualifies a name that two sources have, if the query joins them on it, since both columns then hold the same value:
 *
 *     SELECT id FROM a JOIN b ON a.id = b.id  →  SELECT a.id FROM a JOIN b ON a.id = b.id
 */
function qualify(use: ColumnReference): Replacement[] | undefined {
  const { sources } = use.scope;
  const [a, b, third] = namesakes(sources, use);
  const reads = (side: Expression, field: Field | undefined) => side.kind === 'column' && side.field === field;
  const equalities = sources.flatMap(({ conditions }) => conditions).flatMap(equalSides);
  const isEqual = b && equalities.some(([left, right]) => reads(left, a) && reads(right, b));
  const isSafe = a?.source.name && !third && isEqual && sources.every(({ join }) => join === 'inner');
  return isSafe ? [[use.span, fieldSql(a)]] : undefined;
}

function mendColumn(query: BoundQuery, use: ColumnReference): Replacement[] | undefined {
  const { name, nameToken, qualifier, scope, parent } = use;
  const { schema, dialect } = query;
  const { sources } = scope;
  const named = sourceNamed(scope, qualifier);
  const areTables = (some: Source[]) => some.every(({ table }) => table);
  const spelled = (field: Field): Replacement[] => {
    const isQualified = qualifier || sources.length > 1;
    return [[use.span, isQualified ? fieldSql(field) : spellName(field.name, dialect)]];
  };
  const alike = (named ? [named] : sources).flatMap((source) => alikeFields(source, name));

  const joining = sources.find(({ spans }) => covers(spans.on, use.span));
  if (joining && areTables(sources.slice(0, sources.indexOf(joining) + 1))) return rejoin(query, use, joining);
  // Another source's column would make the condition compare that column with itself.
  if (joining) return named && (alike.length > 0 ? only(alike.map(spelled)) : passOn(query, use, [named]));

  const holders = schema.tables.filter((table) => columnOf(table, name));
  // A double-quoted word that is compared with, and that is no column anywhere, is text: `= "Oslo"` → `= 'Oslo'`.
  const isCompared = parent?.kind === 'comparison' && /^(=|>|like)$/.test(query.word(use.span.from - 1));
  const isColumn = holders.length > 0 || namesakes(query.sources, use).length > 0;
  if (!qualifier && nameToken?.text.startsWith('"') && isCompared && !isColumn)
    return [[use.span, dialect.quoteText(name)]];

  const exact = namesakes(sources, use);
  // The query may qualify a column with its table's name, though the table has an alias.
  const isCalled = ({ source }: Field) => foldedText(source.tableName) === foldedText(qualifier);
  const byTable = qualifier && !named && only(exact.filter(isCalled));
  if (byTable) return spelled(byTable);
  // A subquery or CTE that was asked for a column may have left it out, so another source's is only a guess.
  if (named?.query && alike.length === 0) return passOn(query, use, [named]);
  if (exact.length + alike.length > 0) return only([...exact, ...alike].map(spelled));
  if (!areTables(sources)) return passOn(query, use, sources);

  const [source, second] = sources;
  if (source && !second && usesNothingOf(query, source)) return replaceTable(query, source);
  const goal =
    (qualifier && !named && only(findTables(schema, qualifier).filter((table) => holders.includes(table)))) ||
    nearest(schema, sources, holders);
  return goal && reachColumn(query, use, goal);
}

/** The fields that a wrong name may stand for. In the table `singer`, `singer_name` and `name` are alike. */
function alikeFields({ table, fields }: Source, written: string): Field[] {
  const [own, wanted] = [gist(table?.name ?? ''), gist(written)];
  return fields.filter(({ name }) => [gist(name), own + gist(name)].includes(wanted) || gist(name) === own + wanted);
}

/**
 * Adds a column to the select list of the CTE or subquery that left it out, if that changes none of its rows:
 *
 *     WITH old AS (SELECT name FROM author) SELECT age FROM old  →  WITH old AS (SELECT name, author.age AS age FROM …
 */
function passOn(query: BoundQuery, use: ColumnReference, through: Source[]): Replacement[] | undefined {
  const { scope } = use;
  const { leaves } = rowsOf(scope);
  const below = leaves.filter((leaf) => through.some((source) => source === pathTo(leaf, scope)[0]));
  const field = only(namesakes(below, use));
  // The column may also be one that a grouped subquery left out.
  if (!field || below.some((leaf) => leaf !== field.source && !leaf.table)) return undefined;
  const path = pathTo(field.source, scope).slice(0, -1);
  const isReadAgain = (source: Source) =>
    source.cte && query.sources.filter(({ cte }) => cte?.name === source.cte?.name).length > 1;
  const hasNatural = query.some(query.all, (at) => query.word(at) === 'natural');
  const showsAll = scope.outputs.some(isFromStar);
  if (showsAll || hasNatural || path.some(isReadAgain)) return undefined;
  const { sql, replacements } = carry(fieldSql(field), spellName(field.name, query.dialect), field.source.scope, scope);
  return [[use.span, sql], ...replacements];
}

function columnsBeside({ names }: BoundQuery, { scope }: Source): ColumnReference[] {
  return names.filter((name) => name.kind === 'column').filter((name) => name.scope === scope);
}

/** Whether a scope reads no column of its only table, and does not even count its rows. */
function usesNothingOf(query: BoundQuery, source: Source): boolean {
  const countsRows = (part: Expression) =>
    isCall(part, 'count') && part.args.every((arg) => arg.kind === 'row' || numberOf(arg) !== undefined);
  const readsRows = query.scopes.some(
    (scope) =>
      isWithin(scope, source.scope) && (scope.outputs.some(isFromStar) || expressionsOf(scope).some(countsRows)),
  );
  return !readsRows && columnsBeside(query, source).every(({ resolution }) => resolution === 'missing');
}

/** Reads the one table that has all of a scope's columns, in place of a table that has none of them. */
function replaceTable(query: BoundQuery, source: Source): Replacement[] | undefined {
  const { schema } = query;
  const own = columnsBeside(query, source);
  const instead = only(schema.tables.filter((table) => own.every(({ name }) => columnOf(table, name))));
  // If keys link the two, either all of the other table's rows or only the linked ones may be meant.
  if (!instead || joinPaths(schema, tablesOf([source]), instead).length > 0) return undefined;
  const isNamed = source.name !== source.tableName || own.some(({ qualifier }) => qualifier);
  return [[source.spans.source, spellTable(instead, schema) + (isNamed ? ` AS ${source.name?.text}` : '')]];
}

function nearest(schema: Schema, sources: Source[], holders: Table[]): Table | undefined {
  const starts = tablesOf(sources);
  const steps = holders.slice(0, 20).map((table) => joinPaths(schema, starts, table)[0]?.length ?? Infinity);
  return only(holders.filter((_, at) => steps[at] === Math.min(...steps)));
}
