import { typeNamed } from '../../../sql/bind/value-type.ts';
import { identityOf, isNamedAsId } from '../../../sql/keys.ts';
import { ancestorsOf, isCall, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { equalSides, knownFrom, pathTo, rowsOf } from '../../../sql/query/grain.ts';
import {
  fieldsOf,
  inputsOf,
  namesFor,
  type Origin,
  originOf,
  originsOf,
  passesRows,
} from '../../../sql/query/lineage.ts';
import { timeFormOf } from '../../../sql/query/times.ts';
import type { Call, Expression, Field, Scope } from '../../../sql/query/tree.ts';
import { carryField, merged, operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import { type Column, isKeyColumn, type Table } from '../../../sql/schema.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, OtherReading, Subject } from '../check.ts';
import { addCondition, groupBy, nameOf, numbered, partitionOf, selectRows } from '../probe-sql.ts';
import { PART_ROWS } from '../prober.ts';
import { hasAnyWord } from '../wording.ts';

const isSnapshot = (name: string) => /snapshot|as_?of|end.of.(day|week|month)|point.in.time/i.test(name);
const isPeriodic = hasAnyWord('daily weekly monthly quarterly yearly annual history historical balance level position');
const isLevel = hasAnyWord(`balance mrr arr stock inventory hand headcount subscribers followers outstanding cumulative
  ytd level backlog population aum`);
const isFlow = hasAnyWord(
  'change delta new added lost churned net movement sold sales revenue spend paid received inflow outflow expansion',
);

/** A level, such as a balance, that a table records again and again for each of some things. */
interface Snapshots {
  level: Origin;
  date: Field;
  /** What tells the things apart. */
  things: Field[];
}

/** Finds a sum that adds up the same balance or stock on several dates. */
export async function* summedSnapshots(subject: Subject): AsyncIterable<Finding> {
  for (const call of subject.query.scopes.flatMap(({ aggregates }) => aggregates)) {
    const [argument] = isCall(call, 'sum', 'total') ? call.args : [];
    const snapshots = argument && summedLevels(argument).flatMap((level) => snapshotsOf(level) ?? [])[0];
    if (!argument || !snapshots || isAveraged(call)) continue;
    const { level, date } = snapshots;
    const dates = await mostDates(subject, call, argument, snapshots);
    if (!dates || dates < 2) continue;
    const name = columnLabel(level);
    yield {
      kind: 'summed-snapshots',
      warning: `The ${name} is recorded anew for each date, and this adds up ${subject.data.isQuick ? `as many as ${dates}` : 'several'} of those dates. The same amount is counted again for each.`,
      advice: `${nameOf(level)} is a level that is recorded on each ${date.name}, so ${sqlOf(call)} counts it once for each date. Take one date for each period, usually the last.`,
      other: lastDateOnly(call.scope, snapshots),
    };
  }
}

/** The stored columns whose values go into a sum as they are, or as sums themselves. */
function summedLevels(value: Expression): Origin[] {
  const isReduced = inputsOf(value).some(
    (part) =>
      isCall(part, 'max', 'min', 'avg', 'arg_max', 'max_by', 'last', 'lag', 'lead', 'last_value') ||
      isOperation(part, '-'),
  );
  return isReduced ? [] : originsOf(value).filter(({ field }) => /integer|decimal|float/.test(field.type));
}

/** Only names can tell a level from a flow: `mrr_daily.mrr` is one, and `daily_sales.amount` the other. */
function snapshotsOf(level: Origin): Snapshots | undefined {
  const { table, column, source } = level;
  const date = recordingDateOf(table);
  if (!date || column === date || isNamedAsId(column) || isFlow(column.name)) return undefined;
  const isCalledSnapshot = [table.name, date.name, table.comment, column.comment].some((text) =>
    isSnapshot(text ?? ''),
  );
  const isRepeated =
    isPeriodic(table.name) ||
    (table.primaryKey.length > 1 && table.primaryKey.includes(date.name)) ||
    /^(date|day|month|period)$/i.test(date.name);
  if (!isCalledSnapshot && !(isRepeated && (isLevel(column.name) || isLevel(table.name)))) return undefined;
  const fields = (columns: Column[]) => source.fields.filter((field) => field.column && columns.includes(field.column));
  const [dateField] = fields([date]);
  return dateField && { level, date: dateField, things: fields(thingColumns(table, date)) };
}

/** These say when a row was handled, or how long something lasts, and not for which date a level holds. */
const OTHER_DATE = /update|modif|load|creat|refresh|expir|start|end/i;

/** The column that says for which date a row was recorded: one that is named so, is in the key, or is the only date. */
function recordingDateOf(table: Table): Column | undefined {
  const isDate = ({ name, type }: Column) =>
    /date|timestamp/.test(typeNamed(type)) || /(^|_)(date|day|month|period|year)(_key|_id)?$/i.test(name);
  const dates = table.columns.filter((column) => isDate(column) && !OTHER_DATE.test(column.name));
  const marked = dates.find(({ name }) => isSnapshot(name) || table.primaryKey.includes(name));
  return marked ?? (dates.length === 1 ? dates[0] : undefined);
}

/** The columns that say whose level a row holds: the rest of its key, or else its references, or else its texts. */
function thingColumns(table: Table, date: Column): Column[] {
  const others = table.columns.filter((column) => column !== date);
  if (table.primaryKey.includes(date.name)) return others.filter(({ name }) => table.primaryKey.includes(name));
  const unnumbered = others.filter((column) => !table.primaryKey.includes(column.name) && column !== identityOf(table));
  const references = unnumbered.filter((column) => isKeyColumn(table, column) || isNamedAsId(column));
  return references.length > 0 ? references : unnumbered.filter(({ type }) => typeNamed(type) === 'text');
}

/** Whether the sum is divided by something that grows with the dates too, which makes it an average or a share. */
function isAveraged(call: Call): boolean {
  const users = namesFor(call).flatMap((name) => ancestorsOf(name));
  const isDays = (value: Expression) =>
    [7, 28, 29, 30, 31, 365, 366, 12].includes(numberOf(value) ?? 0) ||
    inputsOf(value).some((part) => part.kind !== 'literal' && part.operands.length === 0);
  return users.some((user) => isOperation(user, '/') && user.operands.slice(1).some(isDays));
}

/** The most dates on which one thing goes into one group's sum. */
async function mostDates(
  { data }: Subject,
  call: Call,
  value: Expression,
  { date, things }: Snapshots,
): Promise<number | undefined> {
  const { scope, filter } = call;
  const path = pathTo(date.source, scope);
  if (path.length === 0 || knownFrom(scope, { values: partitionOf(scope) }).hasField(date)) return undefined;
  // Below a subquery that groups, only the date can be followed, and only if it is grouped by.
  const grouped = path.flatMap(({ query }) => (query && !passesRows(query) ? query : []));
  const isKept = (field: Field) =>
    grouped.every(({ isGrouped, groups }) => !isGrouped || groups.some((group) => originOf(group)?.field === field));
  if (!isKept(date)) return undefined;

  const [day, ...keys] = [date, ...things.filter(isKept)].map((field) => carryField(field, scope));
  const parts = numbered('part', [
    ...partitionOf(scope).map((group) => operandSql(group)),
    ...keys.map(({ sql }) => sql),
  ]);
  const isUsed = [`${operandSql(value)} <> 0`, ...(filter ? [operandSql(filter)] : [])].join(' AND ');
  const list = [...parts.items, `CASE WHEN ${isUsed} THEN ${day?.sql} END AS askrows_date`];
  const replacements = [day, ...keys].flatMap((one) => one?.replacements ?? []);
  const probe = (limit: string) =>
    selectRows(scope, list.join(', '), replacements, (rows) => {
      const counts = `SELECT count(DISTINCT askrows_date) AS dates FROM (${rows}${limit}) AS part ${groupBy(parts.names)}`;
      return `SELECT max(dates) FROM (${counts}) AS counted`;
    });
  // The first rows of a large table may all be of one date, so a part that shows no repeat proves nothing.
  const part = data.isQuick ? undefined : await data.want(probe(` LIMIT ${PART_ROWS}`));
  const inPart = Number(part?.rows[0]?.[0]?.text);
  return inPart > 1 ? inPart : data.number(probe(''));
}

/** Keeps the last date of each period that is grouped by, or the last of all. */
function lastDateOnly(scope: Scope, { date }: Snapshots): OtherReading | undefined {
  const { sql, replacements } = carryField(date, scope);
  // A period is worked out from the date, or is looked up in a date table that is joined on it.
  const sides = rowsOf(scope).conditions.flatMap(({ expression }) => equalSides(expression).map(([side]) => side));
  const byDate = knownFrom(scope, {
    values: sides.filter((side) => originOf(side)?.field === date),
    presumed: new Set(),
  });
  const isPeriod = (group: Expression) =>
    byDate.has(group) || (timeFormOf(group) !== undefined && fieldsOf(group).includes(date));
  const periods = scope.groups.filter(isPeriod).map((group) => operandSql(group));
  const where = scope.where ? ` WHERE ${sqlOf(scope.where)}` : '';
  const last = `SELECT max(${sql}) FROM ${scope.statement.text(scope.clauses.from, merged(replacements))}${where} ${groupBy(periods)}`;
  return {
    label: 'Use only the last date',
    replacements: [...replacements, ...addCondition(scope, `${sql} IN (${last.trim()})`)],
  };
}
