import { wordSet } from './dialect.ts';
import type { Span, Statement } from './statement.ts';

/** Words that bind less tightly than any arithmetic, and so end an operand. */
const BOUNDARIES = wordSet(`
  = < > ! , and or not xor is in between like ilike glob regexp match escape when then else end as asc desc nulls
  select distinct all any from where on using by group having order limit offset window qualify union intersect except
  join inner left right full cross natural values`);

export function isBoundary(statement: Statement, index: number): boolean {
  const word = statement.word(index);
  // `left(…)` is a function.
  return BOUNDARIES.has(word) && !(/^(left|right)$/.test(word) && statement.word(index + 1) === '(');
}

/** The whole operand that starts at a token, going forwards, or that ends at it, going backwards. */
export function operandAt(statement: Statement, index: number, step: 1 | -1): Span {
  const level = statement.levelOf(index);
  const [opens, closes] = step === 1 ? ['case', 'end'] : ['end', 'case'];
  let at = index;
  for (let cases = 0; at >= level.from && at < level.to; at = farther(at, statement.partner(at), step) + step) {
    const word = statement.word(at);
    if (word === opens) cases += 1;
    else if (word === closes && cases > 0) cases -= 1;
    else if (cases === 0 && (word === closes || isBoundary(statement, at))) break;
  }
  return step === 1 ? { from: index, to: at } : { from: at + 1, to: index + 1 };
}

/** The innermost CASE … END round a token, within its brackets. */
export function caseAround(statement: Statement, index: number): Span | undefined {
  const { from, to } = statement.levelOf(index);
  const open: number[] = [];
  for (let at = from; at < to; at = Math.max(at, statement.partner(at)) + 1) {
    if (statement.word(at) === 'case') open.push(at);
    const start = statement.word(at) === 'end' ? open.pop() : undefined;
    if (start !== undefined && start < index && index < at) return { from: start, to: at + 1 };
  }
  return undefined;
}

function farther(a: number, b: number, step: 1 | -1): number {
  return step === 1 ? Math.max(a, b) : Math.min(a, b);
}
