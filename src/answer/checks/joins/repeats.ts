import { spellName } from '../../../sql/dialect.ts';
import { enforcedKeyOf, identityOf } from '../../../sql/keys.ts';
import { isCall, isNumeric } from '../../../sql/query/expression.ts';
import { equalSides, grainOf, knownFrom, outerFieldsOf, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inlined } from '../../../sql/query/lineage.ts';
import type { Call, Expression, Field, Scope, Source } from '../../../sql/query/tree.ts';
import { type Carried, carry, carryField, operandSql } from '../../../sql/query/write-sql.ts';
import { spellTable, type Table } from '../../../sql/schema.ts';
import type { Subject } from '../check.ts';
import { groupBy, numbered, partitionOf, selectRows } from '../probe-sql.ts';
import { PART_ROWS } from '../prober.ts';
import { leavesOf } from './sources.ts';

/** Rows that an aggregate should take once in each of its groups. */
export interface Taken {
  action: 'sum' | 'avg' | 'count';
  leaves: Source[];
  /** Rows where this is NULL, or adds nothing, may be repeated. */
  value?: Expression;
  /** Set where the things are not the leaf's own rows, but those of `entity`, to which this field refers. */
  key?: Field;
  entity?: Table;
  /** A group with just one of the rows may repeat it. */
  needsSeveral?: boolean;
}

/** Proof that some rows are repeated, with their number where that is cheap to find. */
export interface Repeats {
  count?: number;
}

/** What parts the joined rows into those that an aggregate combines. */
export function groupsOf({ scope, window }: Call): Expression[] {
  return [...partitionOf(scope), ...(window?.partition ?? [])];
}

/** An engine's estimate of a table's rows can be this far out. */
const ESTIMATE_MARGIN = 1.25;

/** Finds out whether a join repeats the rows. Undefined if it does not. */
export async function findRepeats(subject: Subject, call: Call, own: Taken): Promise<Repeats | undefined> {
  const { data } = subject;
  const { scope } = call;
  // A lateral source has rows of its own for each row of the sources that it reads.
  const taken = { ...own, leaves: [...new Set([...own.leaves, ...own.leaves.flatMap(readLaterally)])] };
  const given = { values: groupsOf(call), leaves: taken.key ? [] : taken.leaves };
  if (knownFrom(scope, given).isOneRow) return undefined;
  if (!data.isInstant && (await isOutnumbered(subject, call, taken))) return {};
  const whole = data.isQuick ? await data.want(repeatsSql(call, taken)) : undefined;
  if (whole) {
    const count = Number(whole.rows[0]?.[0]?.text ?? 0);
    // A row may be repeated in several groups, and would then be counted for each.
    const isInOneGroup = given.values.every(knownFrom(scope, { leaves: given.leaves, presumed: new Set() }).has);
    return count > 0 ? { count: isInOneGroup ? count : undefined } : undefined;
  }

  const presumed = new Set<Source>();
  if (knownFrom(scope, { ...given, presumed }).isOneRow && (await haveUniqueIds(subject, presumed))) return undefined;
  const part = await data.need(repeatsSql(call, taken, PART_ROWS));
  const [repeated = 0, read = 0] = part?.rows[0]?.map((cell) => Number(cell?.text ?? 0)) ?? [];
  if (repeated > 0) return {};
  // The repeats may all lie beyond the part that was read.
  return read >= PART_ROWS && (await data.number(repeatsSql(call, taken))) ? {} : undefined;
}

/** The leaves beside it that a LATERAL subquery or a table function reads. */
function readLaterally({ query, call, scope }: Source): Source[] {
  const read = query ? outerFieldsOf(query) : call ? fieldsOf(call) : [];
  return read.flatMap(({ source }) => (source.scope === scope ? leavesOf(source) : []));
}

/** Counts the repeated rows, and all the joined rows that were read. */
function repeatsSql(call: Call, { action, leaves, value, key, needsSeveral }: Taken, limit?: number): string {
  const { scope, filter } = call;
  const carried = key ? [carryField(key, scope)] : leaves.flatMap((leaf) => rowKey(leaf, scope, limit !== undefined));
  const keys = numbered(
    'key',
    carried.map(({ sql }) => sql),
  );
  const groups = numbered(
    'group',
    groupsOf(call).map((group) => operandSql(group)),
  );
  const amount = value && carry(operandSql(value), 'askrows_amount', value.scope, scope);
  const tests = [`${carried[0]?.sql} IS NOT NULL`];
  if (amount) tests.push(`${amount.sql} IS NOT NULL`);
  if (amount && action !== 'avg' && call.name !== 'count' && hasZeroForNothing(value)) tests.push(`${amount.sql} <> 0`);
  if (filter) tests.push(operandSql(filter));
  const list = [...groups.items, ...keys.items, `CASE WHEN ${tests.join(' AND ')} THEN 1 ELSE 0 END AS askrows_used`];
  // An average is right if all the rows of a group are repeated equally.
  const isWrong = action === 'avg' ? 'min(nullif(times, 0)) < max(times)' : needsSeveral ? 'count(*) > 1' : '1 = 1';
  const replacements = [...carried, ...(amount ? [amount] : [])].flatMap((one) => one.replacements);
  return selectRows(scope, list.join(', '), replacements, (rows) => {
    const byRow = `SELECT ${[...groups.names, 'sum(askrows_used) AS times', 'count(*) AS joined'].join(', ')}
      FROM (${rows}${limit ? ` LIMIT ${limit}` : ''}) AS part ${groupBy([...groups.names, ...keys.names])}`;
    const byGroup = `SELECT CASE WHEN ${isWrong} THEN sum(CASE WHEN times > 1 THEN 1 ELSE 0 END) END AS repeated,
      sum(joined) AS joined FROM (${byRow}) AS by_row ${groupBy(groups.names)}`;
    return `SELECT sum(repeated), sum(joined) FROM (${byGroup}) AS by_group`;
  });
}

/** Whether a value may be a zero that stands for a row which is left out, as in `CASE … ELSE 0 END`. */
function hasZeroForNothing(written: Expression): boolean {
  const value = inlined(written);
  return isNumeric(value.type) && (value.kind === 'case' || isCall(value, 'coalesce', 'ifnull'));
}

/** What tells a leaf's rows apart. Without a key they are numbered, unless that would mean reading all of a large table. */
function rowKey(leaf: Source, scope: Scope, isPart: boolean): Carried[] {
  const { table, name, spans } = leaf;
  const identity = table && isPart ? identityOf(table)?.name : undefined;
  const key = table ? enforcedKeyOf(table) : [];
  const names = key.length > 0 ? key : [identity];
  const fields = leaf.fields.filter(({ column }) => column && names.includes(column.name));
  if (fields.length === names.length) return fields.map((field) => carryField(field, scope));

  const alias = name?.text ?? 'askrows_source';
  const column = `askrows_row${spans.source.from}`;
  const { sql, replacements } = carry(`${alias}.${column}`, `${column}_key`, leaf.scope, scope);
  const lateral = readLaterally(leaf).length > 0 ? 'LATERAL ' : '';
  const numbering = `SELECT *, row_number() OVER () AS ${column} FROM ${scope.statement.text(spans.source)}`;
  return [{ sql, replacements: [...replacements, [spans.source, `${lateral}(${numbering}) AS ${alias}`]] }];
}

/** Whether the ids that were taken for keys by their names have no repeats among their tables' first rows. */
async function haveUniqueIds({ query, data }: Subject, leaves: Set<Source>): Promise<boolean> {
  for (const table of new Set([...leaves].flatMap((leaf) => leaf.table ?? []))) {
    const id = spellName(identityOf(table)?.name ?? '', query.dialect);
    const part = `SELECT ${id} FROM ${spellTable(table, query.schema)} LIMIT ${PART_ROWS}`;
    if ((await data.number(`SELECT count(${id}) - count(DISTINCT ${id}) FROM (${part}) AS part`)) !== 0) return false;
  }
  return true;
}

/** With more lines than orders, some order has several. That proves a repeat if nothing picks among an order's lines. */
async function isOutnumbered({ data }: Subject, call: Call, { leaves, key, value }: Taken): Promise<boolean> {
  const { scope, filter } = call;
  const [finest, another] = grainOf(scope);
  const parent = leaves[0]?.table;
  if (!finest?.table || another || !parent || key || leaves.length > 1) return false;
  const known = knownFrom(scope, { leaves, presumed: new Set() });
  const isJoin = (condition: Expression) =>
    equalSides(condition).filter(([side]) => fieldsOf(side).length > 0).length === 2;
  const conditions = rowsOf(scope).conditions.map(({ expression }) => expression);
  const picking = [...groupsOf(call), ...conditions.filter((one) => !isJoin(one)), value ?? [], filter ?? []].flat();
  if (!picking.every(known.has)) return false;
  const [few, many] = [await data.rowCount(parent), await data.rowCount(finest.table)];
  return few !== undefined && many !== undefined && many > few * ESTIMATE_MARGIN;
}
