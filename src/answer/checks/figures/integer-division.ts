import { ancestorsOf, isCall, isNumeric, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { inputsOf, isSameValue, namesFor, originsOf, resolved } from '../../../sql/query/lineage.ts';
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
    if ([top, bottom].some((operand) => hasFraction(subject, operand)) || isMeant(subject, division)) continue;
    const wantsFraction = needsFraction(division);
    // An operator that is only for whole numbers was chosen on purpose, unless the question says otherwise.
    const mayWantWhole = ASKS_FOR_WHOLE.test(question) || (!isImplicit && !ASKS_FOR_FRACTION.test(question));
    if (mayWantWhole && !wantsFraction) continue;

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

/** The expressions that take a value as it is, through any aliases and CTEs. */
function usersOf(value: Expression): Expression[] {
  return namesFor(value).flatMap(({ parent }) => parent ?? []);
}

function divisorOf({ operands: [, bottom] }: Expression): number | undefined {
  return bottom && numberOf(resolved(bottom));
}

/** Rounding to decimals has no use if the value is always whole, and neither has making a ratio a percentage afterwards. */
function needsFraction(division: Expression): boolean {
  const isRatio = divisorOf(division) === undefined;
  const isWasted = (user: Expression): boolean =>
    (isCall(user, 'round') && (numberOf(user.args[1]) ?? 0) > 0) ||
    (isRatio && isOperation(user, '*') && user.operands.some((factor) => numberOf(factor) === 100)) ||
    (staysWhole(user) && usersOf(user).some(isWasted));
  return usersOf(division).some(isWasted);
}

/** Whether a whole number is still one after this step. An average of whole numbers is not, nor is one times a price. */
function staysWhole(step: Expression): boolean {
  if (!isNumeric(step.type) || isCall(step, 'avg', 'mean')) return false;
  if (step.kind !== 'operation' || step.type === 'integer') return true;
  return !isOperation(step, '/') && step.operands.some((operand) => Number.isInteger(numberOf(operand)));
}

/** Decades, quarters, bands, the middle row of a median, and minutes beside their remainder want the whole part. */
function isMeant(subject: Subject, division: Expression): boolean {
  const users = usersOf(division);
  if (users.some(takesWholePart)) return true;
  const divisor = divisorOf(division);
  if (divisor === undefined) return false;

  const isBand = (user: Expression) => isOperation(user, '*') && user.operands.some((one) => divides(one, divisor));
  const isNextStep = (user: Expression) => isOperation(user, '/', '//', 'div') && isMeant(subject, user);
  return (
    isRoundedUp(division, divisor) ||
    isGroupedBy(subject, division) ||
    hasRemainder(subject, division, divisor) ||
    users.some((user) => isBand(user) || isNextStep(user)) ||
    [...users, ...ancestorsOf(division).slice(0, 2)].some(isMatchedOrSpelled)
  );
}

const isRemainder = (value: Expression) => isOperation(value, '%') || isCall(value, 'mod');

function takesWholePart(user: Expression): boolean {
  const isCast = user.kind === 'cast' && user.type === 'integer';
  return isCast || isRemainder(user) || isCall(user, 'floor', 'trunc', 'substr', 'substring', 'left', 'right', 'ntile');
}

function isMatchedOrSpelled(user: Expression): boolean {
  return (user.kind === 'comparison' && /^(=|in)$/.test(user.operator)) || isOperation(user, '||');
}

/** Whether a value is a constant above 1 that goes evenly into the divisor, as 60 goes into 60,000. */
function divides(value: Expression, divisor: number): boolean {
  const factor = numberOf(value) ?? 0;
  return factor > 1 && divisor % factor === 0;
}

/** As in `(month + 2) / 3` and `(n + 1) / 2`. */
function isRoundedUp({ operands: [top] }: Expression, divisor: number): boolean {
  return isOperation(top, '+', '-') && [1, 2, divisor - 1].includes(numberOf(top?.operands[1]) ?? 0);
}

function isGroupedBy({ query }: Subject, division: Expression): boolean {
  const grouping = query.scopes.flatMap(({ groups }) => groups.flatMap(inputsOf));
  return grouping.some((part) => part.kind === 'operation' && isSameValue(part, division));
}

/** Whether the query also takes what is left over, as the seconds beside the minutes. */
function hasRemainder({ query }: Subject, division: Expression, divisor: number): boolean {
  const columns = originsOf(division).map(({ column }) => column);
  const isOfSame = (value: Expression) => originsOf(value).every(({ column }) => columns.includes(column));
  return query.expressions.some(
    (part) => isRemainder(part) && isOfSame(part) && part.operands.some((operand) => divides(operand, divisor)),
  );
}
