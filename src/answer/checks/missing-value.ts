import { mayMatchValues, mayShowValues } from '../../catalog/profile-table.ts';
import { isSensitiveValue } from '../../database/sensitive/values.ts';
import { spellName } from '../../sql/dialect.ts';
import { keysOf } from '../../sql/join-path.ts';
import type { Block, Field } from '../../sql/query.ts';
import { type Column, sameTable, spellTable, type Table } from '../../sql/schema.ts';
import { contains, type Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import { type Finding, foundRows, nameOf, replacing, type Subject } from './check.ts';
import { aggregatesOf, type Comparison, comparisonsIn, conditionsOf } from './clauses.ts';

const MAX_LISTED = 12;
const MAX_LISTED_LENGTH = 80;

/** Only the accents of Latin, Greek and Cyrillic letters are dropped: in other scripts a mark makes another word. */
const fold = (text: string) =>
  text
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, '')
    .trim()
    .toLowerCase();

/** Whether the result has rows that it could not have unless some row met the comparison. */
export function wasMet({ query, result }: Subject, block: Block, { whole }: Comparison): boolean {
  if (block !== query.main || !foundRows(result)) return false;
  const isAlwaysOneRow = !block.group && aggregatesOf(query, block).length > 0;
  const hasConstant = query.outputs(block).some(({ value }) => !/^(count|sum|avg|min|max)\b/.test(query.key(value)));
  if (isAlwaysOneRow && hasConstant) return false;
  const required = block.sources.every(({ isInner }) => isInner)
    ? conditionsOf(query, block)
    : query.conjuncts(block.where);
  return required.some(({ from, to }) => from === whole.from && to === whole.to);
}

export async function* missingValue(subject: Subject): AsyncIterable<Finding> {
  const { query, probe } = subject;
  for (const block of query.blocks) {
    for (const comparison of comparisonsIn(query, block)) {
      const { left, operator, right, whole } = comparison;
      const field = ['=', '<>', 'in', 'not in'].includes(operator) && query.field(left);
      const isPositive = operator === '=' || operator === 'in';
      if (!field || (isPositive && right.length === 1 && wasMet(subject, block, comparison))) continue;
      for (const literal of right) {
        const token = query.only(literal);
        // Excluding zero or the empty text is a precaution, and a date is a period.
        const isText = token?.kind === 'string' && /^'(?!'$|\d{4}-\d\d-\d\d)/.test(token.text);
        const isNumber = token?.kind === 'number' && operator === '=' && contains(block.where, whole.from);
        if (!token || !(isText || (isNumber && !foundRows(subject.result)))) continue;
        const { table, column } = spelled(subject, field);
        const found = await probe(`SELECT 1 FROM ${table} WHERE ${column} = ${token.text} LIMIT 1`);
        if (found?.rows.length !== 0) continue;
        const shown = isText ? `"${unquoted(token)}"` : token.text;
        const effect = isPositive ? 'matches nothing' : 'leaves nothing out';
        yield {
          kind: 'missing-value',
          warning: `No row of ${field.table.name} has ${shown} as its ${field.column.name}, so that value ${effect}.`,
          ...(isText && (await remedy(subject, field, comparison, literal, unquoted(token)))),
        };
      }
    }
  }
}

export function spelled({ view }: Subject, { table, column }: Field) {
  return { table: spellTable(table, view.schema), column: spellName(column.name, view.schema.dialect) };
}

/** Advice, and perhaps a fix, for a comparison with a text that no row has. */
async function remedy(subject: Subject, field: Field, comparison: Comparison, literal: Span, wanted: string) {
  const { view, query, probe } = subject;
  const { quoteText } = query.dialect;
  if (field.column.choices?.includes(wanted)) return {};
  const absent = `No row has ${nameOf(field)} = ${query.text(literal)}.`;
  const keep = 'If the question means exactly this value, repeat the query unchanged: never put another in its place.';
  const withoutValues = `${absent} Check the column, and compare without regard to case or padding. ${keep}`;
  // Of a column of people's names, the model may learn how the one that it asked for is spelt, and no other.
  const mayList = await mayShowValues(view, field.table, field.column);
  if (!mayList && !mayMatchValues(view, field.table, field.column)) return { advice: withoutValues };

  const { table, column } = spelled(subject, field);
  const values = (condition: string) => probe(`SELECT DISTINCT ${column} FROM ${table} WHERE ${condition}`);
  const all = await values(`${column} IS NOT NULL`);
  const isComplete = all?.truncated === false;
  const read = isComplete ? all : await values(`lower(trim(${column})) = lower(trim(${query.text(literal)}))`);
  const stored = read?.rows.flatMap(([cell]) => (cell && cell.type !== 'binary' ? cell.text : [])) ?? [];
  const same = stored.filter((value) => fold(value) === fold(wanted));
  const asText = replacing(query, comparison.left, query.dialect.bytesAsText(query.text(comparison.left)));
  if (same.includes(wanted)) return { advice: `${absent} It is stored, but not as text.`, fix: [asText] };
  const [only] = same;
  if (same.length === 1 && only !== undefined && only !== wanted && !isSensitiveValue(only)) {
    const spelling = quoteText(only);
    return { advice: `${absent} It is stored as ${spelling}.`, fix: [replacing(query, literal, spelling)] };
  }

  const keys = comparison.operator === '=' && (await keysNamed(subject, field, wanted));
  if (keys) {
    const byKey = replacing(query, comparison.whole, `${query.text(comparison.left)} IN (${keys})`);
    return { advice: `${absent} That column is a key, and the name is in the table that it points to.`, fix: [byKey] };
  }

  const isShort = isComplete && stored.length <= MAX_LISTED;
  const near = [...new Set([...same, ...stored.filter((value) => isLike(value, wanted))])];
  const listed = (!mayList ? same : isShort ? stored : near)
    .filter((value) => value.length <= MAX_LISTED_LENGTH && !isSensitiveValue(value))
    .slice(0, MAX_LISTED);
  const home = await columnHolding(subject, field, wanted);
  const hints = [
    home && `That value is in ${nameOf(home)}.`,
    listed.length > 0 && `Values of ${nameOf(field)} include ${listed.map(quoteText).join(', ')}.`,
  ].filter(Boolean);
  if (hints.length > 0) return { advice: `${absent} ${hints.join(' ')} ${keep}` };
  return mayList ? {} : { advice: withoutValues };
}

/** One holds the other, or they start alike: three or four letters catch most plurals, short forms and typos. */
function isLike(stored: string, wanted: string): boolean {
  const [a, b] = [fold(stored), fold(wanted)];
  return Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a) || a.slice(0, 4) === b.slice(0, 4));
}

export const holdsText = ({ type }: Column) => /char|text|clob|string/i.test(type);

/** Another column, of a table that the query reads, that has the value. */
async function columnHolding(subject: Subject, field: Field, wanted: string): Promise<Field | undefined> {
  const tables = new Set(subject.query.blocks.flatMap(({ sources }) => sources.flatMap(({ stored }) => stored ?? [])));
  for (const table of tables) {
    const [column] = await holders(subject, table, wanted, field.column);
    if (column) return { ...field, table, column };
  }
  return undefined;
}

/** Where a key is compared with a name: a subquery for the keys of the rows with that name, if one column has it. */
async function keysNamed(subject: Subject, field: Field, wanted: string): Promise<string | undefined> {
  // A number is a key that has no rows here. Some other column may hold the same number by chance.
  if (!/\p{L}/u.test(wanted)) return undefined;
  const { schema } = subject.view;
  const key = keysOf(schema, field.table).find(({ columns }) => columns.join() === field.column.name);
  const parent = key && schema.tables.find((table) => sameTable(table, key.target));
  const [column, another] = parent ? await holders(subject, parent, wanted, field.column) : [];
  const [target] = key?.targetColumns ?? [];
  if (!parent || !target || !column || another || column.name === target) return undefined;
  const [selected, searched] = [target, column.name].map((name) => spellName(name, schema.dialect));
  return `SELECT ${selected} FROM ${spellTable(parent, schema)} WHERE ${searched} = ${schema.dialect.quoteText(wanted)}`;
}

async function holders({ view, probe }: Subject, table: Table, wanted: string, except: Column): Promise<Column[]> {
  const { schema } = view;
  const columns = table.columns.filter(
    (column) => column !== except && holdsText(column) && mayMatchValues(view, table, column),
  );
  if (columns.length === 0) return [];
  const tests = columns.map(({ name }) => `${spellName(name, schema.dialect)} = ${schema.dialect.quoteText(wanted)}`);
  const flags = tests.map((test) => `max(CASE WHEN ${test} THEN 1 END)`);
  const found = await probe(`SELECT ${flags.join(', ')} FROM ${spellTable(table, schema)} WHERE ${tests.join(' OR ')}`);
  return columns.filter((_, place) => found?.rows[0]?.[place]);
}
