import { mayMatchValues, mayShowValues } from '../../../catalog/profile-table.ts';
import { fold } from '../../../core/text.ts';
import { isSensitiveValue } from '../../../database/sensitive/values.ts';
import { typeNamed } from '../../../sql/bind/value-type.ts';
import { spellName } from '../../../sql/dialect.ts';
import { referenceOf, type TableColumn } from '../../../sql/keys.ts';
import { isCall } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { unwrapped } from '../../../sql/query/lineage.ts';
import type { Expression, Literal } from '../../../sql/query/tree.ts';
import { operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import { type Column, spellTable, type Table } from '../../../sql/schema.ts';
import { columnLabel, rowLabel } from '../../labels.ts';
import { type Finding, foundRows, type OtherReading, type Subject } from '../check.ts';
import { nameOf, spelled } from '../probe-sql.ts';
import {
  countryOf,
  isSurelySame,
  spellingKey,
  textsOf,
  type ValueTest,
  valuesTestedIn,
  valueTestsIn,
} from './stored-texts.ts';

const MAX_LISTED = 12;
const MAX_LISTED_LENGTH = 80;
const ASKS_ABOUT_SPELLING = /\b((mis)?spel(t|l)|(lower|upper)[- ]?case|case[- ]sensitive|capital(s|i[sz])|typos?\b)/i;
const KEEP = 'If the question means exactly this value, repeat the query unchanged: never put another in its place.';

/** Whether the result has rows that it could not have unless some row met the condition. */
export function wasMet({ query, result }: Subject, condition: Expression): boolean {
  const main = unwrapped(query.root);
  const isAlwaysOneRow = main.isGrouped && main.groups.length === 0;
  const hasConstant = main.outputs.some(({ expression }) => !isCall(expression, 'count', 'sum', 'avg', 'min', 'max'));
  return foundRows(result) && !(isAlwaysOneRow && hasConstant) && requiredOf(main).includes(condition);
}

/** Finds a value that the query looks for in a column that does not have it. */
export async function* missingValue(subject: Subject): AsyncIterable<Finding> {
  const seen = new Set<string>();
  for (const test of valueTestsIn(subject)) {
    const { comparison, origin, literals } = test;
    const { operator, isNegated } = comparison;
    const isPattern = operator.endsWith('like');
    // Leaving out a pattern is often a precaution.
    if (isNegated ? isPattern : comparison.right.length === 1 && wasMet(subject, comparison)) continue;
    for (const literal of literals.filter((one) => isWorthFinding(subject, test, one))) {
      if (!(await isAbsent(subject, test, literal))) continue;
      const wanted = literal.value ?? '';
      const remedied = literal.type === 'text' && !isPattern ? await remedy(subject, test, literal) : {};
      const key = `${nameOf(origin)} ${wanted}`;
      // A CASE that translates many values need not meet each of them.
      const isTranslated = comparison.parent?.kind === 'case' && comparison.parent.branches.length > 2;
      if (!remedied.other && (isTranslated || seen.has(key))) continue;
      seen.add(key);
      const shown = literal.type === 'text' ? `"${isPattern ? wanted.replace(/^%|%$/g, '') : wanted}"` : wanted;
      const effect = isNegated ? 'leaves nothing out' : 'matches nothing';
      yield {
        kind: 'missing-value',
        warning: `No ${rowLabel(origin.table)} has ${shown} ${isPattern || test.isList ? 'in' : 'as'} its ${columnLabel(origin)}, so that value ${effect}.`,
        ...remedied,
      };
    }
  }
}

/** Leaving out zero or the empty text is a precaution, and a date is a period. A number matters if nothing was found. */
function isWorthFinding({ result }: Subject, { comparison, origin }: ValueTest, { type, value }: Literal): boolean {
  if (type === 'text') return !/^(\s*$|%*$|\d{4}-)/.test(value ?? '') && !/date|time/.test(origin.field.type);
  const isPlain =
    comparison.operator === '=' && !comparison.isNegated && requiredOf(comparison.scope).includes(comparison);
  return type !== 'boolean' && isPlain && !foundRows(result);
}

/** A list such as `('paid', 'Paid')` has several spellings as a precaution, so one that is stored is enough. */
async function isAbsent(subject: Subject, test: ValueTest, literal: Literal): Promise<boolean> {
  const key = spellingKey(literal.value ?? '');
  for (const spelling of test.literals.filter(({ value }) => spellingKey(value ?? '') === key)) {
    if ((await isStored(subject, test, spelling)) !== false) return false;
  }
  return true;
}

async function isStored(subject: Subject, test: ValueTest, literal: Literal): Promise<boolean | undefined> {
  const { comparison, origin, isList, isPrepared, prepare } = test;
  const { operator } = comparison;
  const isExact = !isPrepared && !operator.endsWith('like') && literal.type === 'text';
  // An index may be a little old, and holds bytes as the text that they spell.
  const trustsIndex = isExact && origin.field.type === 'text' && foundRows(subject.result);
  if (trustsIndex && (await textsOf(subject, origin)).texts.includes(literal.value ?? '')) return true;
  const { table, column } = spelled(subject.query.schema, origin);
  const sign = operator.endsWith('like') ? operator.toUpperCase() : '=';
  const condition = isList ? `${sqlOf(literal)} = ANY (${column})` : `${prepare(column)} ${sign} ${sqlOf(literal)}`;
  return subject.data.finds(`SELECT 1 FROM ${table} WHERE ${condition} LIMIT 1`);
}

type Remedy = Pick<Finding, 'advice' | 'other'>;

/** Advice, and perhaps another reading, for a text that no row has. */
async function remedy(subject: Subject, test: ValueTest, literal: Literal): Promise<Remedy> {
  const { view, query } = subject;
  const { origin } = test;
  const wanted = literal.value ?? '';
  if (origin.column.choices?.includes(wanted)) return {};
  const absent = `No row has ${nameOf(origin)} = ${sqlOf(literal)}.`;
  const withoutValues = `${absent} Check the column, and compare without regard to case or padding. ${KEEP}`;
  // A query goes into later prompts, so it may only hold values that the model may see. Of a column of people's
  // names, that is how the one that it asked for is spelt, and no other.
  const mayList = await mayShowValues(view, origin.table, origin.column);
  if (!mayList && !mayMatchValues(view, origin.table, origin.column)) return { advice: withoutValues };

  const { stored, isComplete } = await storedValues(subject, test, literal);
  const same = stored.filter((value) => spellingKey(value) === spellingKey(wanted));
  const fixed = respelt(subject, test, literal, same) ?? (await lookedUp(subject, test, wanted));
  if (fixed) return { other: fixed };

  const near = [...new Set([...same, ...stored.filter((value) => isLike(value, wanted))])];
  const worthListing = isComplete && stored.length <= MAX_LISTED ? stored : near;
  const listed = (mayList ? worthListing : same)
    .filter(({ length }) => length <= MAX_LISTED_LENGTH)
    .slice(0, MAX_LISTED);
  const home = await columnHolding(subject, origin, wanted);
  const hints = [
    home && `That value is in ${nameOf(home)}.`,
    listed.length > 0 && `Values of ${nameOf(origin)} include ${listed.map(query.dialect.quoteText).join(', ')}.`,
  ].filter(Boolean);
  const isUnused = (value: string) => !test.literals.some((one) => one.value === value);
  const [nearest, rival] = (same.length > 0 ? same : near).filter((value) => listed.includes(value) && isUnused(value));
  const other = nearest !== undefined && rival === undefined ? using(subject, literal, nearest) : undefined;
  if (hints.length > 0) return { advice: `${absent} ${hints.join(' ')} ${KEEP}`, other };
  return { advice: mayList ? undefined : withoutValues, other };
}

/** All the values of the tested column, or if it has too many, those that are known or are close to the literal. */
async function storedValues(subject: Subject, test: ValueTest, literal: Literal) {
  const { table, column } = spelled(subject.query.schema, test.origin);
  const items = `(SELECT ${test.isList ? `unnest(${column})` : test.prepare(column)} AS item FROM ${table}) AS items`;
  const values = (condition: string) => subject.data.want(`SELECT DISTINCT item FROM ${items} WHERE ${condition}`);
  const all = await values('item IS NOT NULL');
  const isComplete = all?.truncated === false;
  const read = isComplete ? all : await values(`lower(trim(item)) = lower(trim(${sqlOf(literal)}))`);
  const cells = read?.rows.flatMap(([cell]) => (cell && cell.type !== 'binary' ? cell.text : [])) ?? [];
  const known = isComplete || test.isPrepared ? [] : (await textsOf(subject, test.origin)).texts;
  return { stored: [...new Set([...cells, ...known])].filter((value) => !isSensitiveValue(value)), isComplete };
}

function using({ query }: Subject, literal: Literal, value: string): OtherReading {
  return { label: `Use "${value.trim()}"`, replacements: [[literal.span, query.dialect.quoteText(value)]] };
}

/** The fix for a text whose column has it in exactly one other spelling, or has it as bytes. */
function respelt(
  subject: Subject,
  { origin, side }: ValueTest,
  literal: Literal,
  same: string[],
): OtherReading | undefined {
  const wanted = literal.value ?? '';
  if (same.includes(wanted)) {
    return {
      label: 'Compare it as text',
      replacements: [[side.span, subject.query.dialect.bytesAsText(sqlOf(side))]],
      fix: `The ${columnLabel(origin)} is not stored as text, so it was read as text to find "${wanted}".`,
    };
  }
  const [only, another] = same;
  if (only === undefined || another !== undefined || !isSurelySame(only, wanted)) return undefined;
  // A query that also tests for the stored spelling tells the two apart on purpose.
  if (ASKS_ABOUT_SPELLING.test(subject.question) || valuesTestedIn(subject, origin.column).includes(only))
    return undefined;
  const stored = only.trim() === wanted ? 'with spaces around it' : `as "${only.trim()}"`;
  return { ...using(subject, literal, only), fix: `"${wanted}" is stored ${stored}, so that spelling was used.` };
}

/** The fix for a key that is compared with a name. */
async function lookedUp(subject: Subject, test: ValueTest, wanted: string): Promise<OtherReading | undefined> {
  const { comparison, origin, side } = test;
  const keys = comparison.operator === '=' && !comparison.impliedSql && (await keysNamed(subject, origin, wanted));
  if (!keys) return undefined;
  return {
    label: `Look up "${wanted}"`,
    replacements: [[comparison.span, `${operandSql(side)} ${comparison.isNegated ? 'NOT IN' : 'IN'} (${keys})`]],
    fix: `The ${columnLabel(origin)} is a key and not a name, so "${wanted}" was looked up first.`,
  };
}

/** One holds the other, or they start alike: three or four letters catch most plurals, short forms and typos. */
function isLike(stored: string, wanted: string): boolean {
  const [a, b] = [fold(stored).trim(), fold(wanted).trim()];
  if (countryOf(wanted) && countryOf(stored)) return countryOf(wanted) === countryOf(stored);
  return Math.min(a.length, b.length) >= 3 && (a.includes(b) || b.includes(a) || a.slice(0, 4) === b.slice(0, 4));
}

/** Another column, of a table that the query reads, that has the value. */
async function columnHolding(subject: Subject, { column: except }: TableColumn, wanted: string) {
  for (const table of new Set(
    subject.query.scopes.flatMap(({ sources }) => sources.flatMap((source) => source.table ?? [])),
  )) {
    const [column] = await holders(subject, table, wanted, except);
    if (column) return { table, column };
  }
  return undefined;
}

/** Where a key is compared with a name: a subquery for the keys of the rows with that name, if one column has it. */
async function keysNamed(subject: Subject, key: TableColumn, wanted: string): Promise<string | undefined> {
  const { schema } = subject.query;
  // A number is a key that has no rows here. Some other column may hold the same number by chance.
  const target = /\p{L}/u.test(wanted) ? referenceOf(schema, key) : undefined;
  const [column, another] = target ? await holders(subject, target.table, wanted, key.column) : [];
  if (!target || !column || another || column === target.column) return undefined;
  const parent = spelled(schema, target);
  return `SELECT ${parent.column} FROM ${parent.table} WHERE ${spellName(column.name, schema.dialect)} = ${schema.dialect.quoteText(wanted)}`;
}

async function holders({ view, data }: Subject, table: Table, wanted: string, except: Column): Promise<Column[]> {
  const { schema } = view;
  const columns = table.columns.filter(
    (column) =>
      column !== except && typeNamed(column.type) === 'text' && !column.choices && mayMatchValues(view, table, column),
  );
  if (columns.length === 0) return [];
  const tests = columns.map(({ name }) => `${spellName(name, schema.dialect)} = ${schema.dialect.quoteText(wanted)}`);
  const flags = tests.map((test) => `max(CASE WHEN ${test} THEN 1 END)`);
  const found = await data.want(
    `SELECT ${flags.join(', ')} FROM ${spellTable(table, schema)} WHERE ${tests.join(' OR ')}`,
  );
  return columns.filter((_, place) => found?.rows[0]?.[place]);
}
