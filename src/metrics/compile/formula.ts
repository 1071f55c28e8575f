import type { Dialect } from '../../sql/dialect.ts';
import { type Span, Statement } from '../../sql/statement.ts';
import { foldedName } from '../../sql/tokens.ts';
import { metricError } from '../language/calls.ts';
import { columnsOf, filled, type Group, type Plan, select, type Values } from './plan.ts';

/** Works out a formula over values that stand side by side, and that it calls by these aliases. */
export function formulaValues(
  plan: Plan,
  formula: string,
  aliases: string[],
  values: Values[],
  groups: Group[],
): Values {
  const [first] = values;
  if (!first) throw metricError('Its formula names no metric.');
  const inputs = new Map(values.map((one, at) => [aliases[at] ?? '', filled(one)]));
  const items = [...columnsOf(groups), `${formulaSql(formula, inputs, plan.layer.schema.dialect)} AS m0`];
  return { step: plan.step(select(items, { from: first.step })), column: 'm0' };
}

/**
 * A derived metric's formula, with SQL in the place of its inputs' names. A division keeps its fraction and gives NULL
 * for a divisor of zero, so that it means the same on every engine: `a / b` becomes `a * 1e0 / NULLIF(b, 0)`.
 */
function formulaSql(formula: string, inputs: Map<string, string>, dialect: Dialect): string {
  const statement = new Statement(formula, dialect);
  const texts = statement.tokens.map((token, at) => {
    const input = statement.word(at + 1) === '(' ? undefined : inputs.get(foldedName(token));
    const touchesLast = statement.tokens[at - 1]?.end === token.start;
    return `${touchesLast ? '' : ' '}${input ?? token.text}`;
  });
  statement.tokens.forEach((_, at) => {
    if (statement.word(at) !== '/' || [at - 1, at + 1].some((beside) => statement.word(beside) === '/')) return;
    const divisor = factorAt(statement, at + 1);
    texts[at] = ' * 1e0 /';
    if (statement.word(divisor.from) === 'nullif') return;
    texts[divisor.from] = ` NULLIF(${texts[divisor.from]?.trim()}`;
    texts[divisor.to - 1] += ', 0)';
  });
  return texts.join('').trim();
}

/** The operand that starts at a token and ends before the next operator of arithmetic. */
function factorAt(statement: Statement, from: number): Span {
  const level = statement.levelOf(from);
  const start = /^[-+]$/.test(statement.word(from)) ? from + 1 : from;
  const isEnd = (at: number) =>
    at > start && /^([-+*/%,<>=!|]|and|or|is|when|then|else|end|as)$/.test(statement.word(at));
  return { from, to: statement.topLevel({ from: start, to: level.to }).find(isEnd) ?? level.to };
}
