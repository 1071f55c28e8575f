import { matchValues, type ValueMatch } from '../../../catalog/value-index.ts';
import { fold } from '../../../core/text.ts';
import { isQuestionWord, searchWords } from '../../../core/words.ts';
import { entityOf, parentsOf, type TableColumn } from '../../../sql/keys.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { inputsOf, originsOf, unwrapped } from '../../../sql/query/lineage.ts';
import { fieldSql } from '../../../sql/query/write-sql.ts';
import type { Column, Schema, Table } from '../../../sql/schema.ts';
import { columnLabel, rowLabel } from '../../labels.ts';
import type { Finding, OtherReading, Subject } from '../check.ts';
import { addCondition, nameOf } from '../probe-sql.ts';
import { textsUsedBy } from '../query-uses.ts';
import { limitsTime } from '../time/conditions.ts';
import { isMonthName, namedPeriods, periodAt } from '../time/named-periods.ts';
import { nounOf, nounsIn, numbersIn } from '../wording.ts';
import { spellingKey, type ValueTest, valueTestsIn } from './stored-texts.ts';

/** Tables this many references away from those that the query reads may hold what the question names. */
const REACH = 4;
const MAX_TABLES = 20;
/** A column with no more values than this is a category, whose values people write in lower case. */
const MAX_CHOICES = 30;

/** Finds a stored value that the question names, where the query neither has that value nor picks it in another way. */
export async function* unusedValue(subject: Subject): AsyncIterable<Finding> {
  const { query, question, textsIn } = subject;
  const read = new Set(query.sources.flatMap(({ table }) => table ?? []));
  if (question === '' || read.size === 0) return;
  const indexes = await textsIn([...tablesNear(query.schema, read)].slice(0, MAX_TABLES));
  const matches = matchValues(question, indexes, { allowsTypos: false });

  for (const sameText of Map.groupBy(matches, ({ text }) => spellingKey(text)).values()) {
    const passedOver = sameText.find((one) => picksOnlyOthers(subject, one));
    const match = passedOver ?? sameText.find(({ table }) => read.has(table)) ?? sameText[0];
    const typed = match && typedForm(subject, match.text);
    if (!typed || isWrittenIn(subject, match.text)) continue;
    if (!passedOver && sameText.some((one) => isCovered(subject, one))) continue;
    const { table } = match;
    const column = table.columns.find(({ name }) => name === match.column);
    const choices = indexes.get(table)?.columns.find(({ name }) => name === match.column)?.texts.length ?? 0;
    if (!column || choices < 2) continue;
    const isOwnCategory = choices <= MAX_CHOICES && read.has(table);
    const isFarCategory = choices <= MAX_CHOICES && isLookup({ table, column });
    const role = roleOf(subject, match.text);
    const isDescribing =
      isOwnCategory || holdsCountries(column) ? role !== undefined : isFarCategory && role === 'adjective';
    if (!typed.isName && !isDescribing && !(passedOver && typed.isListed)) continue;

    const label = columnLabel({ table, column });
    const what = label === 'name' ? rowLabel(table) : label;
    const fault = passedOver ? `picks by the ${what} and leaves that one out` : `does not pick by the ${what}`;
    yield {
      kind: 'unused-value',
      warning: `The question names "${typed.text}", but the query ${fault}.`,
      advice: `The question names ${JSON.stringify(typed.text)}, which may be a value of ${nameOf({ table, column })}, and the query has no condition on that value.`,
      other: passedOver ? undefined : onlyValue(subject, { table, column }, typed.text),
    };
  }
}

/** Whether a column names the rows of its table, as `name` does in a table of genres. */
function isLookup({ table, column }: TableColumn): boolean {
  return searchWords(column.name).every((word) => word === 'name' || word === nounOf(table));
}

/** There are many countries, but few of their names are everyday words. */
const holdsCountries = ({ name }: Column) => /country/i.test(name);

const EXCLUDES =
  /\b(not|no|non|never|except|excluding|without|other than|outside|but|instead|than|like|same|before|after)\b|n['’]t\b/i;

/** Whether the query keeps only the rows with some other values of this value's column, as `country = 'France'` does. */
function picksOnlyOthers(subject: Subject, { table, column }: ValueMatch): boolean {
  const tests = valueTestsIn(subject).filter(({ origin }) => origin.table === table && origin.column.name === column);
  const keepsListed = ({ comparison }: ValueTest) =>
    /^(=|in)$/.test(comparison.operator) &&
    !comparison.isNegated &&
    requiredOf(unwrapped(subject.query.root)).includes(comparison);
  return tests.length > 0 && tests.every(keepsListed) && !EXCLUDES.test(subject.question);
}

/** The tables that a query reads, and those that they refer to. A link table leads on to its other side. */
function tablesNear(schema: Schema, read: Set<Table>): Set<Table> {
  const links = schema.tables
    .filter(({ primaryKey }) => primaryKey.length > 1)
    .map((table) => parentsOf(schema, table));
  const near = new Set(read);
  for (let step = 0; step < REACH && near.size < MAX_TABLES; step += 1) {
    const linked = links.filter((parents) => parents.some((parent) => near.has(parent)));
    for (const table of [[...near].flatMap((one) => parentsOf(schema, one)), ...linked].flat()) near.add(table);
  }
  return near;
}

/**
 * A stored text as the question has it, unless it is a time, a number or an example there. It is a name if it is
 * quoted, or has a capital within a sentence. It is listed if "and" or "or" joins it to another word.
 */
function typedForm({ query, question, now }: Subject, stored: string) {
  const words = fold(stored).match(/[\p{L}\p{N}]+/gu) ?? [];
  const pattern = String.raw`(?<![\p{L}\p{N}-])${words.join(String.raw`[^\p{L}\p{N}]{1,3}`)}(?![\p{L}\p{N}-])`;
  const found = words.join('').length > 1 ? new RegExp(pattern, 'iu').exec(question) : null;
  if (!found) return undefined;
  const { 0: text, index } = found;
  const [before, after] = [question.slice(0, index), question.slice(index + text.length)];
  const isTime =
    periodAt(namedPeriods(question, now), index) || (isMonthName(text) && query.expressions.some(limitsTime));
  const isExample = /\b(e\.?g\.?|such as|like|for example,?) $/i.test(before);
  const isTimeZone = /^( \p{Lu}\p{L}+)* time\b/u.test(after);
  if (isTime || isExample || isTimeZone || numbersIn(text)[0]?.text === text) return undefined;
  const isCapitalised = /\p{Lu}/u.test(text) && !/(^|[.?!:]\s*)$/.test(before) && /\p{Ll}/u.test(question);
  const isListed = /\b(and|or) $/i.test(before) || /^,? (and|or)\b/i.test(after);
  return { text, isListed, isName: isCapitalised || /["“']$/.test(before) };
}

/** Whether the query has a word of a value, or its initials, as `NY` for New York. */
function isWrittenIn({ query }: Subject, value: string): boolean {
  const used = new Set(textsUsedBy(query).flatMap(searchWords));
  const words = searchWords(value);
  const initials = words.length > 1 ? searchWords(words.map(([first]) => first).join('')) : [];
  const telling = words.filter((word) => !isQuestionWord(word));
  return [...initials, ...(telling.length > 0 ? telling : words)].some((word) => used.has(word));
}

/** These mean something in any question, whatever the data calls its categories. */
const EVERYDAY_WORDS =
  /^(new|other|none|unknown|yes|no|all|total|normal|general|high|low|current|first|last|day|week|month|year)(ly)?$/i;

/**
 * A word in lower case is only taken for a value where it describes the rows: as an adjective, as in "retail accounts",
 * or in a phrase such as "by wire".
 */
function roleOf({ query, question }: Subject, text: string): 'adjective' | 'phrase' | undefined {
  if (EVERYDAY_WORDS.test(text)) return undefined;
  const [words, own] = [searchWords(question), searchWords(text)];
  const at = words.indexOf(own.at(-1) ?? '');
  const [next = '', afterNext = ''] = words.slice(at + 1);
  const nouns = nounsIn(query);
  const isBeforeNoun = nouns.includes(next) || (!isQuestionWord(next) && nouns.includes(afterNext));
  const isAfterPreposition = /^(by|via|through|from|in)$/.test(words[at - own.length] ?? '');
  const startsPhrase = at + 1 === own.length && next !== '' && !isQuestionWord(next);
  if (isBeforeNoun) return 'adjective';
  return isAfterPreposition || startsPhrase || own.length > 1 ? 'phrase' : undefined;
}

/** Whether the query picks by the value's column in some other way, such as by an id, or shows each of its values. */
function isCovered({ query }: Subject, { table, column }: ValueMatch): boolean {
  const isOwn = (origin: TableColumn) => origin.table === table && origin.column.name === column;
  const tests = query.expressions.filter((part) => part.kind === 'comparison' && part.operator !== 'is');
  const tested = tests.filter((test) => inputsOf(test).some(({ kind }) => kind === 'literal')).flatMap(originsOf);
  const isGrouped = query.scopes.some(({ groups }) => groups.flatMap(originsOf).some(isOwn));
  const isShown = unwrapped(query.root).outputs.some(({ expression }) => originsOf(expression).some(isOwn));
  return (isGrouped && isShown) || tested.some((origin) => isOwn(origin) || entityOf(query.schema, origin) === table);
}

/** The value goes into the query as the asker typed it, since the model may not be allowed to see how it is stored. */
function onlyValue({ query }: Subject, { column }: TableColumn, typed: string): OtherReading | undefined {
  const { exactText, quoteText } = query.dialect;
  const [field, another] = query.sources.flatMap(({ fields }) => fields).filter((one) => one.column === column);
  if (!field || another) return undefined;
  const condition = `lower(trim(${exactText(fieldSql(field))})) = ${quoteText(typed.toLowerCase())}`;
  return { label: `Only "${typed}"`, replacements: addCondition(field.source.scope, condition) };
}
