import { operandAt } from '../../sql/operands.ts';
import type { Query } from '../../sql/query.ts';
import type { Span } from '../../sql/statement.ts';

export interface Comparison {
  whole: Span;
  left: Span;
  /** `=`, `<>`, `<`, `<=`, `>`, `>=`, or `in`, `between`, `like`, `ilike` or `is`, each perhaps after `not `. */
  operator: string;
  /** Two for BETWEEN, any number for IN with a list, and otherwise one. */
  right: Span[];
}

const SIGN = /^[=<>!]$/;
const SPELLINGS: Record<string, string> = { '==': '=', '!=': '<>' };
const MIRRORS: Record<string, string> = { '=': '=', '<>': '<>', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** The comparison whose operator starts at a token. */
function comparisonAt(query: Query, at: number): Comparison | undefined {
  const [operator, next] = operatorAt(query, at) ?? [];
  if (!operator || !next) return undefined;
  const left = operandAt(query, at - 1, -1);
  const first = operandAt(query, next, 1);
  let right = [first];
  if (operator.endsWith('between')) right.push(operandAt(query, first.to + 1, 1));
  const whole = { from: left.from, to: right.at(-1)?.to ?? next };
  if ([left, ...right].some(({ from, to }) => from >= to)) return undefined;
  if (/\bin$/.test(operator) && !query.isSubquery(first)) {
    if (!query.isBracketed(first)) return undefined;
    right = query.items(query.inside(first.from));
  }
  const mirror = MIRRORS[operator];
  const isBackwards = mirror && query.fields(left).length === 0 && query.field(first);
  return isBackwards ? { whole, left: first, operator: mirror, right: [left] } : { whole, left, operator, right };
}

function operatorAt(query: Query, at: number): [operator: string, next: number] | undefined {
  const [before, word, after] = [query.word(at - 1), query.word(at), query.word(at + 1)];
  if (SIGN.test(word) && !SIGN.test(before) && !/^[-@#]$/.test(before)) {
    const sign = SIGN.test(after) ? word + after : word;
    const operator = SPELLINGS[sign] ?? sign;
    return operator in MIRRORS ? [operator, at + sign.length] : undefined;
  }
  if (word === 'is') return after === 'not' ? ['not is', at + 2] : ['is', at + 1];
  const isNamed = (name: string) => /^(in|between|like|ilike)$/.test(name);
  if (word === 'not' && isNamed(after)) return [`not ${after}`, at + 2];
  return isNamed(word) && before !== 'not' ? [word, at + 1] : undefined;
}

export function comparisonsIn(query: Query, indexes: number[]): Comparison[] {
  return indexes.flatMap((at) => comparisonAt(query, at) ?? []);
}

/** The comparison that is the whole of a condition. */
export function asComparison(query: Query, condition: Span): Comparison | undefined {
  const found = comparisonsIn(query, query.topLevel(condition));
  return found.find(({ whole }) => whole.from === condition.from && whole.to === condition.to);
}
