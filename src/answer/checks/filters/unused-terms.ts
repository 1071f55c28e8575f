import { matchValues, type ValueMatch } from '../../../catalog/value-index.ts';
import { fold } from '../../../core/text.ts';
import { isQuestionWord, searchWords } from '../../../core/words.ts';
import { entityOf, referenceOf } from '../../../sql/keys.ts';
import { literalOf, textOf } from '../../../sql/query/expression.ts';
import { inputsOf, type Origin, originsOf, unwrapped } from '../../../sql/query/lineage.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { fieldSql } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { unquoted } from '../../../sql/tokens.ts';
import { columnLabel, rowLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { addCondition, nameOf } from '../probe-sql.ts';
import { namedPeriods } from '../time/named-periods.ts';
import { nounOf, numbersIn } from '../wording.ts';
import { spellingKey } from './stored-texts.ts';

const SETS_BOUND =
  /(\b(than|least|most|over|under|above|below|exceed\w*|within|between|exactly|up to|minimum of|maximum of)|[<>]=?) ?$/i;
const FOLLOWS_BOUND = /^(\+|\s*\w*\s+or (more|fewer|less|higher|lower|above|below|older|younger|longer|shorter))/i;
const SETS_LIMIT = /\b(top|bottom|first|the|our|which|what) $/i;
const RANKS = /^ (\w+est|most|least|best|worst|top|(\w+ ){1,3}(the )?(most|\w+est))\b/i;
/** A number may be converted to another unit: cents, percent, minutes, days, months or bytes. */
const SCALES = [1, 3, 7, 12, 24, 30, 60, 365, 1024, 1440, 3600, 86_400, 1024 ** 2, 1024 ** 3];

/** Finds a bound, a count or an id that the question gives as a number, and the query has in no form. */
export function* unusedNumber({ query, question, result, now }: Subject): Iterable<Finding> {
  const periods = namedPeriods(question, now);
  const written = query.tokens.flatMap((token) => (token.text.match(/\d+(\.\d+)?/g) ?? []).map(Number));
  const hasDate = query.tokens.some(({ text }) => /^'\d{4}-\d\d/.test(text));
  const nouns = nounsIn(query);
  // A pattern without letters, such as `____`, may count something.
  if (
    query.expressions.some(
      (part) => part.kind === 'comparison' && part.operator === 'like' && /^\P{L}+$/u.test(textOf(part.right[0]) ?? ''),
    )
  )
    return;
  for (const { text, value: number, index } of numbersIn(question)) {
    const [before, rest] = [question.slice(0, index), question.slice(index + text.length)];
    const isLimit = /\b(top|bottom) $/i.test(before) || (SETS_LIMIT.test(before) && RANKS.test(rest));
    const isId =
      /\d/.test(text) && /\S $/.test(before) && nouns.includes(searchWords(before).at(-1) ?? '') && !/s $/.test(before);
    const isBound = SETS_BOUND.test(before) || FOLLOWS_BOUND.test(rest);
    const isInPeriod = periods.some(({ start, end }) => start <= index && index < end);
    if (number <= 1 || isInPeriod || !(isBound || isId || (isLimit && result.rows.length > number))) continue;
    if (written.some((used) => standsFor(used, number)) || (hasDate && /^ (day|week|month|year)/i.test(rest))) continue;
    yield {
      kind: 'unused-number',
      warning: `The question says "${text}", but the query does not use that number.`,
      advice: `The question says ${text}, and the query does not use that number.`,
    };
  }
}

function nounsIn({ sources }: Subject['query']): string[] {
  return sources.flatMap(({ table }) => (table ? nounOf(table) : []));
}

/** Whether a number in the query may be the question's: in another unit, one off, or as its complement or inverse. */
function standsFor(used: number, asked: number): boolean {
  const isPowerOfTen = (ratio: number) => Math.abs(Math.log10(ratio) - Math.round(Math.log10(ratio))) < 1e-9;
  const forms = [asked, 100 - asked, 100 + asked, 100 / asked].filter((form) => form > 0);
  // A bare 1 or 100 is in too many queries to stand for 10 or 1,000.
  const isTelling = used > 0 && !(used === 1 || used === 100);
  return (
    Math.abs(used - asked) <= 1 ||
    (isTelling &&
      forms.some((form) =>
        SCALES.some(
          (scale) => (isPowerOfTen(used / form / scale) && (form === asked || scale === 1)) || used * scale === form,
        ),
      ))
  );
}

/** Tables this many references away from those that the query reads may hold what the question names. */
const REACH = 3;
const MAX_TABLES = 20;

/** Finds a stored value that the question names, where the query neither has that value nor limits its column. */
export async function* unusedValue(subject: Subject): AsyncIterable<Finding> {
  const { query, question, textsIn } = subject;
  const sources = query.scopes.flatMap((scope) => scope.sources);
  const read = new Set(sources.flatMap(({ table }) => table ?? []));
  const used = new Set(query.tokens.flatMap((token) => searchWords(unquoted(token))));
  const hasName = /(?<![.?!:] |^)\b\p{Lu}|["“]/u.test(question);
  if (question === '' || read.size === 0) return;

  const indexes = await textsIn([...(hasName ? tablesNear(subject, read) : read)].slice(0, MAX_TABLES));
  const matches = matchValues(question, indexes).filter(({ text }) => isNamedExactly(question, text));
  for (const named of Map.groupBy(matches, ({ text }) => spellingKey(text)).values()) {
    const match = named.find(({ table }) => read.has(table)) ?? named[0];
    if (!match || isWrittenIn(used, match.text) || named.some((one) => isCovered(subject, one))) continue;
    const column = match.table.columns.find(({ name }) => name === match.column);
    const choices = indexes.get(match.table)?.columns.find(({ name }) => name === match.column)?.texts ?? [];
    const isCategory = read.has(match.table) && choices.length <= MAX_CHOICES && qualifiesNoun(subject, match.text);
    const typed = typedForm(question, match.text);
    if (!column || !typed || choices.length < 2 || !(isCategory || typed.isName)) continue;

    const [field, another] = sources.flatMap(({ fields }) => fields).filter((one) => one.column === column);
    const origin = { table: match.table, column };
    // The asker typed the value, and the query that the model saw no value for gets only that spelling.
    const condition =
      field &&
      !another &&
      `lower(${query.dialect.exactText(fieldSql(field))}) = ${query.dialect.quoteText(typed.text.toLowerCase())}`;
    yield {
      kind: 'unused-value',
      warning: `The question names "${typed.text}", but the query does not pick by the ${columnLabel(origin) === 'name' ? rowLabel(match.table) : columnLabel(origin)}.`,
      advice: `The question names ${JSON.stringify(typed.text)}, which may be a value of ${nameOf(origin)}, and the query has no condition on that.`,
      other:
        field && condition
          ? { label: `Only "${typed.text}"`, replacements: addCondition(field.source.scope, condition) }
          : undefined,
    };
  }
}

const MAX_CHOICES = 30;

/** The tables that the query reads, and those that they refer to. A link table leads on to its other side. */
function tablesNear({ query: { schema } }: Subject, read: Set<Table>): Set<Table> {
  const parentsOf = (table: Table) =>
    table.columns.flatMap((column) => referenceOf(schema, { table, column })?.table ?? []);
  const links = schema.tables.filter(({ primaryKey }) => primaryKey.length > 1);
  const near = new Set(read);
  for (let step = 0; step < REACH + 1 && near.size < MAX_TABLES; step += 1) {
    const linked = links.map(parentsOf).filter((parents) => parents.some((parent) => near.has(parent)));
    for (const table of [[...near].flatMap(parentsOf), ...linked].flat()) near.add(table);
  }
  return near;
}

/** Whether the query has a word of a value, or its initials, as `NY` for New York. */
function isWrittenIn(used: Set<string>, value: string): boolean {
  const words = searchWords(value);
  const [initials = ''] = words.length > 1 ? searchWords(words.map(([first]) => first).join('')) : [];
  return (
    used.has(initials) ||
    words.some((word) => used.has(word) && !isQuestionWord(word)) ||
    words.every((word) => used.has(word))
  );
}

function isNamedExactly(question: string, text: string): boolean {
  return typedForm(question, text) !== undefined;
}

/** A stored text as the question has it. It is a name if it is quoted, or has a capital within a sentence. */
function typedForm(question: string, stored: string): { text: string; isName: boolean } | undefined {
  const words = fold(stored).match(/[\p{L}\p{N}]+/gu) ?? [];
  const pattern = new RegExp(
    String.raw`(?<![\p{L}\p{N}-])${words.join(String.raw`[^\p{L}\p{N}]{1,3}`)}(?![\p{L}\p{N}-])`,
    'iu',
  );
  const found = words.join('').length > 1 ? pattern.exec(question) : null;
  if (!found) return undefined;
  const before = question.slice(0, found.index);
  const isMonth = namedPeriods(question, 0).some(({ start, end }) => start <= found.index && found.index < end);
  const isCapitalised = /\p{Lu}/u.test(found[0]) && !/(^|[.?!:]\s*)$/.test(before) && /\p{Ll}/u.test(question);
  const isExample = /\b(e\.?g\.?|such as|like|for example,?) $/i.test(before);
  return isMonth || isExample || numbersIn(stored)[0]?.text === stored
    ? undefined
    : { text: found[0], isName: isCapitalised || /["“']$/.test(before) };
}

/** A word in lower case is only taken for a value where it describes the rows, as in "retail accounts". */
function qualifiesNoun({ query, question }: Subject, text: string): boolean {
  const [words, own] = [searchWords(question), searchWords(text)];
  const at = words.indexOf(own.at(-1) ?? '');
  const nouns = nounsIn(query);
  const [next = '', afterNext = ''] = words.slice(at + 1);
  return nouns.includes(next) || (!isQuestionWord(next) && nouns.includes(afterNext));
}

/** Whether the query picks by the value's column in some other way, such as by an id, or shows each of its values. */
function isCovered({ query }: Subject, { table, column }: ValueMatch): boolean {
  const isConstant = (value: Expression) => inputsOf(value).some((input) => literalOf(input) !== undefined);
  const tested = query.expressions.flatMap((part) =>
    part.kind === 'comparison' && part.operands.some(isConstant) ? originsOf(part) : [],
  );
  const shown = unwrapped(query.root).outputs.flatMap(({ expression }) => originsOf(expression));
  const isOwn = (origin: Origin) => origin.table === table && origin.column.name === column;
  const isGrouped = query.scopes.some(({ groups }) => groups.flatMap(originsOf).some(isOwn));
  return (
    tested.some((origin) => isOwn(origin) || entityOf(query.schema, origin) === table) ||
    (isGrouped && shown.some(isOwn))
  );
}
