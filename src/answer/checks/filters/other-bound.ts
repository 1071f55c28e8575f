import { numberOf } from '../../../sql/query/expression.ts';
import type { Comparison } from '../../../sql/query/tree.ts';
import { operandSql } from '../../../sql/query/write-sql.ts';
import type { Finding, Subject } from '../check.ts';
import { numbersIn, type WrittenNumber } from '../wording.ts';

type Sign = '<' | '<=' | '>' | '>=';

/** What may stand before a number, and after it, to say how it bounds a value. Longer phrases come first. */
const BOUNDS: [Sign, before: RegExp, after?: RegExp][] = [
  ['>=', /\b(at least|no (less|fewer) than|minimum of) $/i, /^(\+|( \w+)? or (more|higher|above|older|longer)\b)/i],
  ['<=', /\b(at most|no more than|maximum of) $/i, /^( \w+)? or (less|fewer|lower|below|younger|shorter)\b/i],
  ['>', /\b((more|greater|higher|older|longer) than|over|above) $/i],
  ['<', /\b((less|fewer|lower|younger|shorter) than|under|below) $/i],
];

/** Finds `> 3` where the question says "at least 3", and the other ways to be wrong about the number itself. */
export function* otherBound({ query, question }: Subject): Iterable<Finding> {
  const numbers = numbersIn(question);
  const comparisons = query.expressions.filter((part) => part.kind === 'comparison');
  for (const number of numbers) {
    const asked = signAsked(question, number);
    const uses = comparisons.filter(({ right }) => right.length === 1 && numberOf(right[0]) === number.value);
    const isOnlyMention = numbers.filter(({ value }) => value === number.value).length === 1;
    const [use] = uses;
    if (!asked || !use || !isOnlyMention || !uses.every((one) => differsAtBound(one, asked))) continue;
    const [effect, label] = asked.endsWith('=') ? ['leaves out', 'Include'] : ['includes', 'Leave out'];
    yield {
      kind: 'other-bound',
      warning: `This ${effect} those with exactly ${number.text}, unlike the question.`,
      advice: `The question asks for ${asked} ${number.text}, and the query has ${use.operator}.`,
      other: {
        label: `${label} exactly ${number.text}`,
        replacements: uses.map(({ span, left }) => [span, `${operandSql(left)} ${asked} ${number.value}`]),
      },
    };
  }
}

function signAsked(question: string, { text, index }: WrittenNumber): Sign | undefined {
  const [before, rest] = [question.slice(0, index), question.slice(index + text.length)];
  // "Not over 3" turns the bound round, and "over 3 months" may be a stretch of time.
  if (
    /(\bnot|n['’]t|\bnever)\b[^,.?]{0,20}$/i.test(before) ||
    (/\bover $/i.test(before) && /^ (day|week|month|year)/i.test(rest))
  )
    return undefined;
  return BOUNDS.find(([, leading, trailing]) => leading.test(before) || trailing?.test(rest))?.[0];
}

/** A band of a CASE may rightly end where the question's next one starts. */
function differsAtBound({ operator, isNegated, parent }: Comparison, asked: Sign): boolean {
  const isBand = parent?.kind === 'case' && parent.branches.length > 1;
  return !isNegated && !isBand && operator !== asked && operator[0] === asked[0];
}
