import { readWallTime } from '../../../core/calendar.ts';
import { isCall, isNull, isOperation, literalOf, numberOf, textOf } from '../../../sql/query/expression.ts';
import { inlined, isSameValue, mayBeNull, originOf, resolved } from '../../../sql/query/lineage.ts';
import { looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Comparison, Expression } from '../../../sql/query/tree.ts';
import { columnLabel } from '../../labels.ts';
import { essence, isBlankTest } from '../essence.ts';
import { nameOf } from '../things.ts';
import { listed, quoted, relative, type Test, type Voice, valueWords, withArticle, withoutThe } from '../voice.ts';
import { existenceTest, membershipTest } from './subqueries.ts';
import { namedParts, periodsIn, periodWords } from './times.ts';

/** Tests of which all, or any one, must hold. */
type Clause = Test | { word: 'and' | 'or'; parts: Clause[] };

export function describeConditions(conditions: Expression[], voice: Voice, isNegated: boolean): string {
  return written(combined('and', conditions, voice, isNegated), relativeTest);
}

function relativeTest({ of, says }: Test): string {
  if (!of) return `that ${says.replace(/^is\b/, 'are').replace(/^has\b/, 'have')}`;
  return of.startsWith('the ') ? `whose ${withoutThe(of)} ${says}` : `for which ${of} ${says}`;
}

/** A condition as it follows "if": `the rating is "G"`. */
export function statement(condition: Expression, voice: Voice): string {
  const itself = voice.subject ? `the ${nameOf(voice.subject, voice.story)}` : 'it';
  return written(clauseOf(condition, voice, false), ({ of = itself, says }) => `${of} ${says}`);
}

function written(clause: Clause, say: (test: Test) => string, isNested = false): string {
  if (!('parts' in clause)) return say(clause);
  const parts = clause.parts.map((part, at) => {
    const before = clause.parts[at - 1];
    const isSameSubject = before && 'of' in before && 'of' in part && part.of && before.of === part.of;
    return isSameSubject ? part.says : written(part, say, true);
  });
  const words = listed(parts, clause.word);
  return isNested ? `(${words})` : words;
}

function combined(kind: 'and' | 'or', operands: Expression[], outer: Voice, isNegated: boolean): Clause {
  const voice = { ...outer, isExact: true };
  const conditions = operands.map(inlined).flatMap((operand) => (operand.kind === kind ? operand.operands : operand));
  const word = (kind === 'and') === isNegated ? 'or' : 'and';
  const { periods, rest } =
    kind === 'and' && !isNegated ? periodsIn(conditions, voice) : { periods: [], rest: conditions };
  const parts = [
    ...(kind === 'or' ? withChoicesMerged(rest) : rest).map((condition) => clauseOf(condition, voice, isNegated, rest)),
    ...periods.map((period) => ({ of: valueWords(period.subject, voice), says: `is ${periodWords(period, voice)}` })),
  ].flatMap((part) => ('parts' in part && part.word === word ? part.parts : part));
  return parts.length === 1 && parts[0] ? parts[0] : { word, parts };
}

/** `a = 1 OR a = 2` becomes `a IN (1, 2)`. */
function withChoicesMerged(conditions: Expression[]): Expression[] {
  const isChoice = (one: Expression | undefined): one is Comparison =>
    one?.kind === 'comparison' && /^(=|in)$/.test(one.operator) && !one.isNegated && one.right.every(literalOf);
  const merged: Expression[] = [];
  for (const condition of conditions) {
    const last = merged.at(-1);
    if (isChoice(last) && isChoice(condition) && isSameValue(last.left, condition.left))
      merged.splice(-1, 1, { ...last, operator: 'in', right: [...last.right, ...condition.right] });
    else merged.push(condition);
  }
  return merged;
}

function clauseOf(written: Expression, outer: Voice, isNegated: boolean, siblings: Expression[] = []): Clause {
  const voice = { ...outer, isExact: true };
  const condition = essence(written, true);
  const [operand] = condition.operands;
  if (condition.kind === 'not' && operand) return clauseOf(operand, voice, !isNegated, siblings);
  if (condition.kind === 'and' || condition.kind === 'or')
    return combined(condition.kind, condition.operands, voice, isNegated);
  if (condition.kind === 'exists') return existenceTest(condition.query, voice, isNegated);
  if (condition.kind !== 'comparison') return flagTest(condition, voice, isNegated);
  const [period] = periodsIn([{ ...condition, isNegated: false }], voice).periods;
  const isNot = condition.isNegated !== isNegated;
  if (period && condition.operator !== 'is')
    return { of: valueWords(period.subject, voice), says: `is ${isNot ? 'not ' : ''}${periodWords(period, voice)}` };
  const saysBlank = siblings.some((other) => isBlankTest(other) && isSameValue(other.left, condition.left));
  // What does not hold for all fails for at least one, and the other way round.
  const quantifier =
    isNegated && condition.quantifier ? (condition.quantifier === 'all' ? 'any' : 'all') : condition.quantifier;
  return comparisonTest({ ...condition, isNegated: isNot, quantifier }, voice, saysBlank);
}

/** A value that is true or false. `is_test` reads "is marked as test". */
function flagTest(value: Expression, voice: Voice, isNegated: boolean): Test {
  const origin = value.kind === 'column' && value.field?.column ? originOf(value) : undefined;
  if (!origin) {
    const words = valueWords(value, voice);
    if (literalOf(value))
      return {
        of: 'a fixed condition',
        says: /^(yes|[1-9])/.test(words) === isNegated ? 'never holds' : 'always holds',
      };
    return { of: words.replace(/^whether .*/, 'the answer to ($&)'), says: `is ${isNegated ? 'no' : 'yes'}` };
  }
  const of = origin.source === voice.subject ? undefined : `the ${nameOf(origin.source, voice.story)}`;
  return { of, says: `is ${isNegated ? 'not ' : ''}marked ${quoted(columnLabel(origin).replace(/^is /, ''))}` };
}

const SIZES = {
  '<': ['under', 'before'],
  '<=': ['at most', 'no later than'],
  '>': ['over', 'after'],
  '>=': ['at least', 'no earlier than'],
};
const OPPOSITES = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' } as const;

function comparisonTest(comparison: Comparison, voice: Voice, saysBlank: boolean): Test {
  const { operator, right, isNegated, quantifier } = comparison;
  const [first] = right;
  if (operator === 'in' && first?.kind === 'subquery' && right.length === 1)
    return membershipTest(comparison, first.query, voice);
  const [origin, constant] = [originOf(comparison.left), literalOf(first)];
  const isFlag =
    [comparison.left, constant].some((side) => side?.type === 'boolean') ||
    (origin && columnLabel(origin).startsWith('is '));
  if (
    isFlag &&
    /^(true|false|0|1)$/.test(constant?.value ?? '') &&
    /^(=|is)$/.test(operator) &&
    essence(comparison.left).kind === 'column'
  ) {
    const test = flagTest(essence(comparison.left), voice, /true|1/.test(constant?.value ?? '') === isNegated);
    return operator === 'is' && isNegated && mayBeNull(comparison.left)
      ? { ...test, says: `${test.says} (or the mark is blank)` }
      : test;
  }

  const { left, ignoresCase, keepsBlanks } = testedValue(comparison);
  const of = valueWords(left, voice);
  const is = isNegated ? 'is not' : 'is';
  if (operator === 'is' && isNull(first)) {
    const isOwn = voice.subject?.table && originOf(left)?.source === voice.subject;
    const label = withoutThe(of);
    return isOwn
      ? { says: `has ${isNegated ? withArticle(label) : `no ${label}`}` }
      : { of, says: isNegated ? 'is filled in' : 'is blank' };
  }
  if (operator === '=' && isNull(first)) return { of, says: 'is compared with a blank, which never matches' };
  const [own, other] = [left, first].map((side) => side && timeFormOf(side));
  const isSameUnit = own?.kind === 'period' && other?.kind === 'period' && own.unit === other.unit;
  if (isSameUnit && originOf(own.of) && originOf(other.of) && /^(=|is)$/.test(operator)) {
    const either = keepsBlanks ? ' (or one of them is blank)' : ' (and neither is blank)';
    const blanks = isNegated && [own.of, other.of].some(mayBeNull) ? either : '';
    const same = `${own.unit === 'day' ? 'on' : 'in'} the same ${own.unit} as ${valueWords(other.of, voice)}`;
    return { of: valueWords(own.of, voice), says: `${is} ${same}${blanks}` };
  }
  const each = quantifier ? `${quantifier === 'all' ? 'every one' : 'any one'} of ` : '';
  const parts = /^(=|in)$/.test(operator) && own && namedParts(left, right);
  const blanks = !isNegated || saysBlank || !mayBeNull(left) ? '' : keepsBlanks ? ' or is blank' : ' and is not blank';
  if (parts && own) return { of: valueWords(own.of, voice), says: `${is} ${parts}${blanks}` };
  // A date that is compared with a time stands for its midnight.
  const isMidnight = (value: Expression) =>
    left.type === 'timestamp' && !own && readWallTime(textOf(value) ?? '')?.unit === 'day';
  const values = right.map(
    (value) => `${each}${isMidnight(value) ? 'the very start of ' : ''}${valueWords(value, voice)}`,
  );
  const anyCase = ignoresCase ? ' (in upper or lower case)' : '';

  const isTime = [left, ...right].some(looksLikeTime);
  // Text that is not a date in the standard form is compared letter by letter, whatever it holds.
  const isText =
    left.type === 'text' &&
    first?.type === 'text' &&
    !(isTime && (!textOf(first) || readWallTime(textOf(first) ?? '')));
  const byLetter = isText ? ' in alphabetical order' : '';
  switch (operator) {
    case '=':
    case 'is':
    case 'in': {
      let tail = blanks;
      if (isNegated && operator === 'in' && right.some(isNull)) tail = ' (with a blank in that list, nothing passes)';
      if (isNegated && operator === '=' && first && first.kind !== 'subquery' && mayBeNull(first))
        tail = ' (and neither is blank)';
      return { of, says: `${is} ${first?.type === 'list' ? 'among ' : ''}${listed(values, 'or')}${anyCase}${tail}` };
    }
    case 'between':
      return { of, says: `${is} from ${values[0]} to ${values[1]}${byLetter}${blanks}` };
    case 'like':
    case 'ilike':
    case 'matches':
      return { of, says: `${patternWords(comparison, values[0] ?? '')}${anyCase}${blanks}` };
    default: {
      const size = SIZES[isNegated ? OPPOSITES[operator] : operator][Number(isTime || isText)];
      return { of, says: `is ${size} ${values[0]}${byLetter}` };
    }
  }
}

/** The left side of a comparison, without the wrappers that only say how case and blanks are treated. */
function testedValue({ left: written, right, operator }: Comparison) {
  let left = essence(written, true);
  const isCaseless = (side: Expression) =>
    isOperation(side, 'collate') && /nocase|_ci$/i.test(textOf(side.operands[1]) ?? '');
  let ignoresCase = operator === 'ilike' || [written, ...right].map(inlined).some(isCaseless);
  let keepsBlanks = operator === 'is';
  const texts = right.map((value) => textOf(value));
  while (/^(=|in|like|ilike)$/.test(operator)) {
    const [inner, fallback] = left.operands;
    const inCase = (text: string) => (isCall(left, 'lower') ? text.toLowerCase() : text.toUpperCase());
    const isFolded =
      isCall(left, 'lower', 'upper') &&
      texts.every((text) => text !== undefined && (ignoresCase || inCase(text) === text));
    const standIn = isCall(left, 'coalesce', 'ifnull') && !/like/.test(operator) && literalOf(fallback);
    const isFilled = standIn && right.every((value) => literalOf(value) && literalOf(value)?.value !== standIn.value);
    if (!inner || (!isFolded && !isFilled)) break;
    ignoresCase ||= isFolded;
    keepsBlanks ||= Boolean(isFilled);
    left = essence(inner, true);
  }
  return { left: left === essence(written, true) ? written : left, ignoresCase, keepsBlanks };
}

function patternWords(comparison: Comparison, words: string): string {
  const { operator, right, isNegated } = comparison;
  const [pattern] = right;
  // An ESCAPE changes what the pattern's characters mean.
  const isPlain = operator !== 'matches' && !comparison.escape;
  const text = pattern && isPlain ? textOf(resolved(pattern)) : undefined;
  const [, open, middle, close] = /^(%?)([^%_\\]+)(%?)$/.exec(text ?? '') ?? [];
  if (!middle) {
    const signs = ['% is any text', '_ is any one character'].filter((sign) => text?.includes(sign.charAt(0)));
    const key = signs.length > 0 ? ` (${listed(signs)})` : '';
    return `${isNegated ? 'does not fit' : 'fits'} the pattern ${words}${key}`;
  }
  if (!open && !close) return `${isNegated ? 'is not' : 'is'} ${quoted(middle)}`;
  const [verb, rest] = open && close ? ['contain', ''] : [open ? 'end' : 'start', ' with'];
  return `${isNegated ? `does not ${verb}` : `${verb}s`}${rest} ${quoted(middle)}`;
}

/** As in `whose status is "void" or blank`, for a condition that is best told by what it leaves out. */
export function leftOutBy(written: Expression, voice: Voice): string | undefined {
  const condition = inlined(written);
  if (condition.kind !== 'comparison' || !condition.isNegated || condition.quantifier) return undefined;
  if (isBlankTest(condition)) return relative([condition], voice, true);
  if (!condition.right.every((value) => textOf(value) !== undefined || numberOf(value) !== undefined)) return undefined;
  const { left, keepsBlanks } = testedValue(condition);
  const matches = relative([condition], voice, true);
  if (!mayBeNull(left)) return matches;
  const label = withoutThe(valueWords(left, voice)).replace("'s ", ' ');
  return keepsBlanks ? `${matches}, but keeps those with no ${label}` : `${matches}, and those with no ${label}`;
}
