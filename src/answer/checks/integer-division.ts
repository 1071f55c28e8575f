import type { Block, Query } from '../../sql/query.ts';
import { clauseAt } from '../../sql/select-clauses.ts';
import { contains, operandAt, type Span } from '../../sql/statement.ts';
import { type Finding, replacing, type Subject } from './check.ts';
import { aggregatesOf, groupClause, groupsOf, rowClauses } from './clauses.ts';

export async function* integerDivision({ query, probe }: Subject): AsyncIterable<Finding> {
  if (!query.dialect.divisionIsInteger) return;
  for (const block of query.blocks) {
    for (const at of query.own(block).filter((index) => query.word(index) === '/')) {
      const [left, right] = operands(query, at);
      const clause = clauseAt(block, at);
      if (!['list', 'where', 'having', 'order'].includes(clause ?? '')) continue;
      if (isFractional(query, left) || isFractional(query, right) || isMeant(query, block, left, right)) continue;

      const isPerRow = clause === 'where' || aggregatesOf(query, block).some(({ whole }) => contains(whole, at));
      const own = query.conjuncts(block.where).filter((condition) => contains(condition, at));
      const withoutOwn = own.map((condition): [Span, string] => [condition, '1 = 1']);
      const rows = rowClauses(query, block, withoutOwn);
      const [top, bottom] = [`(${query.text(left)})`, `nullif(${query.text(right)}, 0)`];
      const lost = await probe(
        `SELECT 1 FROM (SELECT ${top} * 1.0 / ${bottom} - ${top} / ${bottom} AS lost
         ${rows} ${isPerRow ? '' : groupClause(query, block)}) AS divided WHERE abs(lost) > 0.000001 LIMIT 1`,
        block.whole.from,
      );
      if (!lost?.rows.length) continue;
      yield {
        kind: 'integer-division',
        warning: 'A division of whole numbers dropped its fraction, as if 7 divided by 2 were 3.',
        advice: `${query.text({ from: left.from, to: right.to })} divides integers and drops the fraction. Multiply by 1.0 first.`,
        fix: [replacing(query, { from: at, to: at + 1 }, ' * 1.0 /')],
      };
    }
  }
}

/** The product before a `/`, and the one factor after it. */
function operands(query: Query, at: number): [Span, Span] {
  const [before, after] = [operandAt(query, at - 1, -1), operandAt(query, at + 1, 1)];
  const start = query.topLevel(before).findLast((index) => /^[-+|&]$/.test(query.word(index)));
  const end = query.topLevel(after).find((index) => index > at + 1 && /^[-+|&*/%]$/.test(query.word(index)));
  return [
    { from: start === undefined ? before.from : start + 1, to: at },
    { from: at + 1, to: end ?? after.to },
  ];
}

function isFractional(query: Query, span: Span): boolean {
  return query.topLevel(span).some((at) => {
    const token = query.tokens[at];
    const word = query.word(at) === 'cast' ? query.word(query.partner(at + 1) - 1) : query.word(at);
    return (token?.kind === 'number' && token.text.includes('.')) || /^(avg|real|float|double)$/.test(word);
  });
}

/** Decades, quarters, bands, the middle row of a median, and minutes beside their remainder want the whole part. */
function isMeant(query: Query, block: Block, left: Span, right: Span): boolean {
  const whole = { from: left.from, to: right.to };
  const level = query.levelOf(left.from);
  const caller = query.word(level.from - 2);
  const isCut = /^(floor|trunc)$/.test(caller) || (caller === 'cast' && /int/.test(query.word(level.to - 1)));
  if (isCut && level.from === left.from && (level.to === right.to || query.word(right.to) === 'as')) return true;
  if (/^(substr|substring|left|right|ntile)$/.test(caller)) return true;
  if (query.only(right)?.kind !== 'number') return false;
  const divisor = query.key(right);
  const usesDivisor = (at: number) => query.tokens[at + 1]?.text === divisor;
  let next = right.to;
  while (query.word(next) === ')') next += 1;
  return (
    (query.word(next) === '*' && usesDivisor(next)) ||
    /^(=|in|\|)$/.test(query.word(next)) ||
    query.find(block.whole, '%').some(usesDivisor) ||
    / [-+] [12] \)$/.test(`${query.key(left)}${query.isBracketed(left) ? ' )' : ''}`) ||
    /^(in|=|offset|limit)$/.test(query.word(left.from - 1)) ||
    /^(in|offset|limit)$/.test(caller) ||
    /^(offset|limit)$/.test(query.word(block.whole.from - 2)) ||
    groupsOf(query, block).some((group) => query.key(group).includes(query.key(whole)))
  );
}
