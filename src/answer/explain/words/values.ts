import { readWallTime } from '../../../core/calendar.ts';
import { parametersIn } from '../../../sql/parameters.ts';
import { isCall, isNull, isNumeric, isOperation, literalOf, numberOf, textOf } from '../../../sql/query/expression.ts';
import { rowsOf } from '../../../sql/query/grain.ts';
import { isSameValue, keyOf, originOf, resolved } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Call, Case, ColumnReference, Expression, Field, Literal, Source } from '../../../sql/query/tree.ts';
import { columnLabel, dayLabel, plainName, spokenName } from '../../labels.ts';
import { aliasOf, define, essence } from '../essence.ts';
import { seriesOf, seriesWords } from '../series.ts';
import { isNameColumn, isSingleRow, keyTo, meaningfulName, nameOf } from '../things.ts';
import {
  filled,
  LONG,
  listed,
  numberWords,
  quoted,
  Unexplainable,
  unique,
  type Voice,
  valueWords,
  withoutThe,
} from '../voice.ts';
import { aggregateWords } from './aggregates.ts';
import { arithmeticWords } from './arithmetic.ts';
import { statement } from './conditions.ts';
import { subqueryWords } from './subqueries.ts';
import { timeWords } from './times.ts';
import { windowWords } from './windows.ts';

export function describeValue(written: Expression, voice: Voice): string {
  voice.story.budget -= 1;
  if (voice.story.budget < 0) throw new Unexplainable();
  const value = essence(written, voice.isExact);
  const name = voice.story.names.get(keyOf(value));
  if (name) return name;
  const words = ownWords(value, voice);
  const alias = value.kind !== 'column' && words.length > LONG && meaningfulName(aliasOf(written));
  if (!alias) return words;
  const defined = quoted(define(value, alias, voice));
  voice.definitions.push(`here ${defined} is ${words}`);
  return `the ${defined}`;
}

function ownWords(value: Expression, voice: Voice): string {
  const time = timeWords(value, voice);
  if (time) return time;
  const parts = () => value.operands.map((operand) => valueWords(operand, voice));
  switch (value.kind) {
    case 'literal':
      return literalWords(value);
    case 'column':
      return columnWords(value, voice);
    case 'call':
      if (value.window) return windowWords(value, value.window, voice);
      return value.isAggregate ? aggregateWords(value, voice).noun : callWords(value, voice);
    case 'cast':
      return `${parts()[0]} as a whole number`;
    case 'operation':
      return value.operator === '||' ? joinedText(value, voice) : arithmeticWords(value, voice);
    case 'case':
      return caseWords(value, voice);
    case 'subquery':
      return subqueryWords(value.query, voice);
    case 'combined':
      return listed(unique(value.parts.map((part) => valueWords(part, voice))), 'or');
    case 'list':
      return listed(parts());
    case 'row':
      return 'all details';
    case 'alias':
    case 'interval':
    case 'unknown': {
      if (value.operands.length > 0) return `a value worked out from ${listed(unique(parts()))}`;
      const [parameter] = parametersIn(value.scope.statement.text(value.span), value.scope.statement.dialect);
      return parameter ? `the asker's ${parameter.replaceAll('_', ' ')}` : 'a fixed value';
    }
    default:
      return `whether ${statement(value, voice)}`;
  }
}

function literalWords({ value, type }: Literal): string {
  if (value === null) return 'blank';
  if (type === 'boolean') return value === 'true' ? 'yes' : 'no';
  if (isNumeric(type)) return value.length > 15 ? value : numberWords(Number(value));
  const date = readWallTime(value);
  return date?.unit === 'day' ? dayLabel(date.time) : value === '' ? 'empty' : quoted(value);
}

function columnWords(column: ColumnReference, voice: Voice): string {
  const { field } = column;
  // SQLite reads a name in double quotes as text if there is no such column.
  if (!field) return column.resolution === 'missing' ? quoted(column.name) : `the ${spokenName(column.name)}`;
  const { source } = field;
  if (field.output && source.query) return earlierWords(field, field.output.expression, voice);
  const owner = nameOf(source, voice.story);
  const origin = originOf(column);
  const isOnlyColumn = source.call && source.fields.length === 1;
  const label = origin ? columnLabel(origin) : isOnlyColumn ? owner : (meaningfulName(field.name) ?? 'value');
  if (!isWithin(source.scope, voice.scope))
    return label === owner ? `that ${owner}` : `that ${owner}'s ${label.replace(`${owner} `, '')}`;
  const isEarlierSubject =
    !rowsOf(voice.scope).leaves.includes(source) && voice.story.steps.some(({ subject }) => subject === source);
  if (source === voice.subject && origin && isNameColumn(origin) && label.endsWith(' name')) return 'the name';
  // "Those invoices" of an earlier step are the same things as the invoices that they are matched with.
  const isSameThing =
    voice.subject?.query &&
    keyTo(source, voice.scope, voice.story)?.leaf === voice.subject &&
    nameOf(voice.subject, voice.story) === owner;
  if (source === voice.subject || isEarlierSubject || (isSameThing && !(origin && isNameColumn(origin))))
    return `the ${label}`;
  if (origin && isNameColumn(origin)) return `the ${owner}`;
  if (label === 'ID') return `the ${owner} ID`;
  return `${label} `.startsWith(`${owner} `) ? `the ${label}` : `the ${owner}'s ${withoutOwner(label, owner)}`;
}

/** A stock snapshot has a "date", rather than a "snapshot date". */
const withoutOwner = (label: string, owner: string) =>
  label.replace(/^(\S+) /, (all, word) => (owner.endsWith(` ${word}`) ? '' : all));

/** A value that an earlier step gave. */
function earlierWords({ source, name }: Field, value: Expression, voice: Voice): string {
  const { story } = voice;
  if (isSingleRow(source) && value.scope.sources.length === 0)
    return valueWords(value, { ...voice, scope: value.scope });
  const step = story.tell(source.query ?? value.scope);
  const inner = essence(value);
  const own = inner.kind === 'combined' && (step.row === 'entry' ? (meaningfulName(name) ?? 'value') : step.row);
  const words = own
    ? `the ${own}`
    : valueWords(value, { ...voice, scope: value.scope, subject: step.subject, isExact: false });
  const owner = nameOf(source, story);
  const isPicked =
    step.subject !== undefined && !value.scope.isGrouped && !value.scope.isDistinct && !words.includes("'s ");
  const isAnother = (owner !== step.row || isPicked) && source !== voice.subject;
  if (isAnother)
    return withoutThe(words) === step.row
      ? `the ${owner}`
      : `the ${owner.replace(/combination of .*/, 'one')}'s ${withoutThe(words)}`;
  return hasRival(value, source, voice) ? `${words} from ${step.title}` : words;
}

/** Whether the same stored column also reaches the scope through another of its leaves, other than as a key. */
function hasRival(value: Expression, source: Source, { scope, subject }: Voice): boolean {
  const origin = originOf(value);
  const gives = ({ column, output }: Field) => (column ?? originOf(output?.expression)?.column) === origin?.column;
  if (!origin || source === subject) return false;
  return rowsOf(scope).leaves.some((leaf) => leaf !== source && leaf.fields.some(gives));
}

function caseWords({ branches, otherwise }: Case, voice: Voice): string {
  const [only, second] = branches;
  // `CASE WHEN b = 0 THEN NULL ELSE a / b END` only guards against dividing by zero.
  if (only && !second && only.when.kind === 'comparison' && numberOf(only.when.right[0]) === 0) {
    const { left, operator, isNegated } = only.when;
    const [guarded, fallback] = operator === '=' && !isNegated ? [otherwise, only.result] : [only.result, otherwise];
    const divides = (part: Expression): boolean =>
      (isOperation(part, '/') && part.operands.slice(1).some((divisor) => isSameValue(essence(divisor), left))) ||
      part.operands.some(divides);
    const isHarmless = !fallback || isNull(fallback) || (numberOf(fallback) === 0 && !voice.isExact);
    if (guarded && divides(guarded) && /^[=>]$/.test(operator) && isHarmless) return valueWords(guarded, voice);
  }
  const choices = branches.map(({ when, result }) => `${valueWords(result, voice)} if ${statement(when, voice)}`);
  return `${choices.join(', or else ')}, and otherwise ${otherwise ? valueWords(otherwise, voice) : 'blank'}`;
}

function joinedText(value: Expression, voice: Voice): string {
  const pieces = (part: Expression): Expression[] =>
    isOperation(part, '||') || isCall(part, 'concat', 'concat_ws') ? part.operands.flatMap(pieces) : [part];
  const said = pieces(value).filter((piece) => !/^[\s\p{P}]*$/u.test(textOf(piece) ?? 'a column'));
  const words = said.map((piece) => valueWords(piece, voice));
  const [first = '', second] = words;
  const isName =
    words.length === 2 && first.endsWith('first name') && second === first.replace(/first name$/, 'last name');
  return isName ? first.replace(/first name$/, 'full name') : `${listed(words)} put together`;
}

/** `$1` is a function's first argument. A wording is used only if it mentions the last one. */
const FUNCTIONS: [names: RegExp, ...wordings: string[]][] = [
  [/^(lower|lcase)$/, '$1 in lower case'],
  [/^(upper|ucase)$/, '$1 in capitals'],
  [/^[lrb]?trim$/, '$1 without outer spaces'],
  [/^(len|length|char_length)$/, 'the length of $1'],
  [/^abs$/, 'the size of $1, whether plus or minus'],
  [/^(floor|trunc)$/, '$1, rounded down'],
  [/^ceil(ing)?$/, '$1, rounded up'],
  [/^round$/, '$1, rounded', '$1, rounded to $2 decimals'],
  [/^nullif$/, '$1 (taking $2 as blank)'],
  [/^replace$/, '$1 with $2 changed to $3'],
  [/^left$/, 'the first $2 characters of $1'],
  [/^right$/, 'the last $2 characters of $1'],
  [/^substr(ing)?$/, 'the part of $1 from character $2', 'the $3 characters of $1 from character $2'],
  [/^split_part$/, 'part $3 of $1, split at $2'],
  [/^(instr|strpos)$/, 'the position of $2 in $1'],
  [/^pow(er)?$/, '$1 to the power of $2'],
  [/^sqrt$/, 'the square root of $1'],
  [/^mod$/, 'the remainder of $1 divided by $2'],
  [/^unnest$/, 'each item of $1'],
  [/^(array_length|cardinality)$/, 'the number of items in $1'],
  [/^json_extract(_string|_path_text)?$/, 'the $2 in $1'],
  [/^(to_date|to_timestamp|str_to_date|strptime|from_unixtime)$/, '$1 read as a date', '$1 read as a date like $2'],
  [/^grouping$/, 'whether the row is a total over $1'],
  [/^rand(om)?$/, 'a random number'],
];

function callWords(call: Call, voice: Voice): string {
  const { name, args } = call;
  if (isCall(call, 'concat', 'concat_ws')) return joinedText(call, voice);
  const series = seriesOf(call);
  if (series) return seriesWords(series, voice);
  const parts = args.map((arg) => valueWords(arg, voice));
  if (/^(coalesce|ifnull|nvl)$/.test(name)) {
    const [first, ...rest] = parts;
    const isEarlierTotal =
      numberOf(args[1]) === 0 && !voice.isExact && args[0] && isCall(essence(resolved(args[0])), 'sum', 'count');
    if (isEarlierTotal || unique(parts).length === 1) return first ?? 'blank';
    return `${first} (or ${rest.join(', or else ')} if ${args.slice(1).every(literalOf) ? 'blank' : 'that is blank'})`;
  }
  if (name === 'replace' && textOf(args[2]) === '') return `${parts[0]} without any ${parts[1]}`;
  if (name === 'greatest' || name === 'least')
    return `the ${name === 'least' ? 'lower' : 'higher'} of ${listed(parts)}`;
  const fits = (wording: string) =>
    Math.max(0, ...[...wording.matchAll(/\$(\d)/g)].map(([, at]) => Number(at))) === parts.length;
  const [, ...wordings] = FUNCTIONS.find(([names]) => names.test(name)) ?? [];
  const wording = wordings.find(fits);
  if (wording) return filled(wording, parts);
  return `the result of the function ${quoted(plainName(name))}${parts.length > 0 ? ` on ${listed(parts)}` : ''}`;
}
