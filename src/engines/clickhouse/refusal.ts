import type { ParsedQuery } from '../../sql/parse.ts';
import { functionNotAvailable, type QueryError } from '../../sql/query-error.ts';
import { foldedName, isName, keyword, type Token, unquoted } from '../../sql/tokens.ts';
import { TABLE_FUNCTIONS } from './functions.ts';

const SYMBOLS = /[-+*/<>=!%|?()[\],.:;]/;
const STARTS_A_VALUE = /^(select|with|null|true|false|case|interval|not)$/;
const TAKES_FUNCTION = /^array(all|avg|count|cumsum|exists|filter|first|last|map|max|min|reversesort|sort|sum)$/;
const STARTS_A_STATEMENT = /^(check|desc|describe|exists|explain|show)$/;
const SPECIAL_JOIN = /^(all|any|anti|array|asof|global|local|paste|semi)$/;
/** Words after which a name is in the place of a value, and so `in(…)` is a call. */
const BEFORE_A_VALUE =
  /^(select|distinct|all|where|prewhere|having|qualify|on|by|and|or|case|when|then|else|between|like|ilike|limit|offset|from|div|mod|regexp|interval|top)$/;

/** Why the guard must refuse a query, for the dangers that only ClickHouse has. */
export function refusal({ tokens, outline }: ParsedQuery): string | QueryError | undefined {
  const inFrom = outline.tableFunctions.map(({ name }) => tokens[name]);
  const barred = inFrom.find((name) => !TABLE_FUNCTIONS.has(foldedName(name)));
  if (barred) return functionNotAvailable(unquoted(barred), 'in a FROM clause here.');
  for (const at of tokens.keys()) {
    const reason =
      unclearSpelling(tokens, at) ?? otherClause(tokens, at) ?? functionAsValue(tokens, at) ?? tableAfterIn(tokens, at);
    if (reason) return reason;
  }
  return undefined;
}

/** Text that ClickHouse would cut into other tokens than we do, or in which an escape disguises a name. */
function unclearSpelling(tokens: Token[], at: number): string | undefined {
  const { kind, text = '', end } = tokens[at] ?? {};
  const touching = tokens[at + 1]?.start === end ? tokens[at + 1] : undefined;
  if (kind === 'word' && /\W/.test(text))
    return `Put double quotes round the name ${text}, or single ones round a text.`;
  if (kind === 'quotedName' && text.includes('\\')) return 'A name cannot be written with a backslash here.';
  if (kind === 'number' && touching?.kind === 'word') return `Put a space after the number ${text}.`;
  const isPipe = text === '|' && touching?.text === '>';
  return kind === 'symbol' && (!SYMBOLS.test(text) || isPipe)
    ? `The query holds ${JSON.stringify(text)} outside quotes, which is not allowed here.`
    : undefined;
}

function otherClause(tokens: Token[], at: number): string | undefined {
  const word = (offset: number) => keyword(tokens[at + offset]);
  if (word(-1) === '.') return undefined;
  const isSetting = word(0) === 'settings' && isName(tokens[at + 1]) && /^([=,)]|)$/.test(tokens[at + 2]?.text ?? '');
  if (isSetting) return 'SETTINGS is not allowed. Use a plain SELECT.';
  if (word(0) === 'parallel' && word(1) === 'with') return 'Only one statement can be run at a time.';
  if (word(-1) === '(' && STARTS_A_STATEMENT.test(word(0)) && word(1) !== '(')
    return `${word(0).toUpperCase()} is not allowed. Use a plain SELECT, and double quotes round a column of that name.`;
  if (SPECIAL_JOIN.test(word(0)) && /^(join|inner|left|right|full|outer)$/.test(word(1)) && word(2) !== '(') {
    return word(0) === 'array'
      ? 'ARRAY JOIN is not available here. Use the function arrayJoin.'
      : `${word(0).toUpperCase()} JOIN is not available here. Use an ordinary join.`;
  }
  return /^current_(user|database|schema)$/.test(word(0)) ? `${word(0)} is not available here.` : undefined;
}

/** `* APPLY file` and `arrayMap(file, paths)` call a function that has no brackets, and that the guard would not see. */
function functionAsValue(tokens: Token[], at: number): string | undefined {
  const isApplied = keyword(tokens[at]) === 'apply' && (isName(tokens[at + 1]) || keyword(tokens[at + 1]) === '(');
  if (isApplied)
    return 'APPLY is not available here. Call the function on each column, or put double quotes round a column of that name.';
  if (!TAKES_FUNCTION.test(foldedName(tokens[at])) || keyword(tokens[at + 1]) !== '(') return undefined;
  const rest = tokens.slice(at + 2);
  const [first, next] = rest.slice(rest.findIndex((token) => keyword(token) !== '('));
  const isWrapped = keyword(rest[0]) === '(';
  const isAlone = /^(,|as)$/.test(keyword(next))
    ? !isWrapped || keyword(next) === 'as'
    : isWrapped && keyword(next) === ')';
  return isName(first) && isAlone ? `Give ${tokens[at]?.text} a lambda, such as x -> x + 1.` : undefined;
}

/** `x IN t`, `x IN (t)` and `in(x, t)` each read a table, although `t` looks like a column. */
function tableAfterIn(tokens: Token[], at: number): string | undefined {
  const word = keyword(tokens[at]);
  const isQuantifier =
    /^(any|all|some)$/.test(word) && /^[=<>]$/.test(keyword(tokens[at - 1])) && keyword(tokens[at - 2]) !== '-';
  if (foldedName(tokens[at]) !== 'in' && !isQuantifier) return undefined;
  let before = at - 1;
  while (/^(not|global)$/.test(keyword(tokens[before]))) before -= 1;
  const isCall = BEFORE_A_VALUE.test(keyword(tokens[before])) || /^[^\w)\]]$/.test(keyword(tokens[before]));
  let first = at + 1;
  while (keyword(tokens[first]) === '(') first += 1;
  const next = tokens[first + 1];
  const isBareName =
    isName(tokens[first]) &&
    !STARTS_A_VALUE.test(keyword(tokens[first])) &&
    keyword(next) !== '(' &&
    next?.kind !== 'string';
  const isListed = /^[([]$/.test(keyword(tokens[at + 1]));
  return (isCall && !isQuantifier) || isBareName || !isListed
    ? 'After IN, write a subquery or a list of constants in brackets. For an array, use has(array, value).'
    : undefined;
}
