import { wordSet } from '../../sql/dialect.ts';
import { isName, keyword, type Token } from '../../sql/tokens.ts';

/** Any run of these characters may be an operator. The parser knows a few, and takes some others for comments. */
const OPERATOR_CHARACTER = /^[-+*/<>=~!@#%^&|?]$/;
const KNOWN_OPERATORS = wordSet('= <> != < > <= >= + - * / % ^ || -> ->> #> #>> @> <@ && ~ ~* !~ !~* =>');

export function parserText(tokens: Token[], index: number): string | undefined {
  const word = keyword(tokens[index]);
  if (OPERATOR_CHARACTER.test(word)) return operatorText(tokens, index);
  // It changes nothing before a function, and makes the parser lose that function's alias.
  if (word === 'lateral' && isName(tokens[index + 1])) return '';
  // The parser knows only the standard's form, with keys and values.
  if (word === 'json_object' && keyword(tokens[index + 3]) !== ':' && keyword(tokens[index + 3]) !== 'value') {
    return 'json_build_object';
  }
  return undefined;
}

function operatorText(tokens: Token[], index: number): string | undefined {
  const joinsNext = (at: number) =>
    tokens[at]?.end === tokens[at + 1]?.start &&
    [tokens[at], tokens[at + 1]].every((token) => OPERATOR_CHARACTER.test(keyword(token)));
  // A name has at most 63 characters, which also bounds the work.
  let [first, last] = [index, index];
  while (index - first < 63 && joinsNext(first - 1)) first -= 1;
  while (last - index < 63 && joinsNext(last)) last += 1;
  const run = tokens.slice(first, last + 1).map(keyword);
  // In `a*-1`, the sign belongs to the number.
  if (KNOWN_OPERATORS.has(run.join('').replace(/(?<=.)[-+]$/, ''))) return undefined;
  if (index > first) return '';
  // A minus can stand before one operand or between two.
  return ['any', 'all', 'some'].includes(keyword(tokens[last + 1])) ? '=' : '-';
}
