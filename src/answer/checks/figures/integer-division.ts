import { ancestorsOf, isCall, isNumeric, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { inputsOf, isSameValue, namesFor, resolved } from '../../../sql/query/lineage.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { sqlOf } from '../../../sql/query/write-sql.ts';
import type { Finding, Subject } from '../check.ts';

const ASKS_FOR_WHOLE = /\b(whole|full|completed?|rounded down|integer)\b/i;
const ASKS_FOR_FRACTION = /\b(percent\w*|share|fraction|proportion|ratio|rate|average|decimals?|cents)\b|%/i;

/** Finds a division of whole numbers that drops a fraction. */
export function* integerDivision(subject: Subject): Iterable<Finding> {
  const { query, question } = subject;
  for (const division of query.expressions.filter((part) => part.kind === 'operation')) {
    const [top, bottom] = division.operands;
    const isImplicit = division.operator === '/' && query.dialect.divisionIsInteger;
    if (!top || !bottom || !(isImplicit || isOperation(division, '//', 'div'))) continue;
    if ([top, bottom].some((operand) => hasFraction(subject, operand)) || isMeant(subject, division, bottom)) continue;
    const wantsFraction = usersOf(division).some(needsFraction);
    if (!wantsFraction && (ASKS_FOR_WHOLE.test(question) || (!isImplicit && !ASKS_FOR_FRACTION.test(question))))
      continue;

    const sign = { from: top.outerSpan.to, to: bottom.outerSpan.from };
    const areWhole = top.type === 'integer' && bottom.type === 'integer';
    yield {
      kind: 'integer-division',
      warning: 'A division of whole numbers dropped its fraction, as if 7 divided by 2 were 3.',
      advice: `${sqlOf(division)} divides integers and drops the fraction. Multiply by 1.0 first, and use /.`,
      other: {
        label: 'Keep the fraction',
        replacements: [[sign, '* 1.0 /']],
        fix: 'A division of whole numbers would have dropped its fraction, as if 7 divided by 2 were 3. The fraction was kept.',
        mayBeMeant: !wantsFraction,
        isOnlyProof: !areWhole,
      },
    };
  }
}

/** Without strict types, a column or a cast that is declared as a decimal may hold whole numbers. */
function hasFraction({ query }: Subject, value: Expression): boolean {
  if (value.type !== 'decimal') return value.type === 'float' || value.type === 'interval';
  return (
    query.dialect.hasStrictTypes ||
    inputsOf(value).some((input) => isCall(input, 'avg') || (input.kind === 'literal' && input.type === 'decimal'))
  );
}

/** The expressions that a value goes into, through any aliases and CTEs. */
function usersOf(value: Expression): Expression[] {
  return namesFor(value).flatMap(({ parent }) =>
    parent ? [parent, ...(isNumeric(parent.type) ? usersOf(parent) : [])] : [],
  );
}

/** Rounding to decimals has no use if the value is always whole, and neither has making it a percentage afterwards. */
function needsFraction(user: Expression): boolean {
  if (isOperation(user, '*')) return user.operands.some((factor) => numberOf(factor) === 100);
  return isCall(user, 'round') && (numberOf(user.args[1]) ?? 0) > 0;
}

/** Decades, quarters, bands, the middle row of a median, and minutes beside their remainder want the whole part. */
function isMeant({ query }: Subject, division: Expression, bottom: Expression): boolean {
  const parents = namesFor(division).flatMap(({ parent }) => parent ?? []);
  const isCut = (user: Expression) =>
    isCall(user, 'floor', 'trunc', 'substr', 'substring', 'left', 'right', 'ntile') ||
    (user.kind === 'cast' && user.type === 'integer');
  if (parents.some(isCut)) return true;
  const divisor = numberOf(resolved(bottom));
  if (divisor === undefined) return false;

  const hasDivisor = ({ operands }: Expression) => operands.some((operand) => numberOf(operand) === divisor);
  const [top] = division.operands;
  const isRoundedUp = top && isOperation(top, '+', '-') && [1, 2, divisor - 1].includes(numberOf(top.operands[1]) ?? 0);
  const isGroup = query.scopes
    .flatMap(({ groups }) => groups.flatMap(inputsOf))
    .some((part) => part.kind === 'operation' && isSameValue(part, division));
  const isMatched = (user: Expression) =>
    (user.kind === 'comparison' && /^(=|in)$/.test(user.operator)) || isOperation(user, '||');
  return (
    isRoundedUp ||
    isGroup ||
    parents.some((user) => isOperation(user, '*') && hasDivisor(user)) ||
    [...parents, ...ancestorsOf(division).slice(0, 2)].some(isMatched) ||
    query.expressions.some((part) => (isOperation(part, '%') || isCall(part, 'mod')) && hasDivisor(part))
  );
}
