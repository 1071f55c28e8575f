import { fieldsOf, originsOf } from '../../../sql/query/lineage.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';

/**
 * Finds `a OR b AND c`, which SQL reads as `a OR (b AND c)`. Alternatives that all test the same columns, as in
 * `year = 1 AND month = 12 OR year = 2 AND month = 1`, are meant as they stand.
 */
export function* missingBrackets({ query, question }: Subject): Iterable<Finding> {
  // In "urgent, or high and escalated", the comma says that the alternatives are whole ones.
  if (/^[^,]*, or\b/i.test(question)) return;
  for (const either of query.expressions.filter(({ kind }) => kind === 'or')) {
    if (!either.operands.some(isBareAnd) || testsSameColumns(either.operands)) continue;
    const terms = regrouped(either);
    const shared = terms.filter(({ length }) => length === 1).flat();
    const text = ({ outerSpan }: Expression) => query.text(outerSpan);
    const bracketed = terms
      .map((term) => (term.length > 1 ? `(${term.map(text).join(' OR ')})` : term.map(text).join('')))
      .join(' AND ');
    const names = [...new Set(shared.flatMap(originsOf).map(columnLabel))];
    const which =
      names.length > 0 ? `The condition on the ${new Intl.ListFormat('en-GB').format(names)}` : 'One condition';
    // Alternatives on one column, as in `status = 'a' OR status = 'b' AND …`, are a sign of the slip by themselves.
    const isPlain = terms.some((term) => term.length > 1 && shareColumn(term));
    yield {
      kind: 'missing-brackets',
      warning: `${which} applies to only some of the alternatives, and not to all of them.`,
      advice: `AND binds more tightly than OR in ${sqlOf(either)}. Add the brackets that are meant.`,
      other: { label: 'Apply it to all of them', replacements: [[either.span, bracketed]], isOnlyProof: !isPlain },
    };
  }
}

function testsSameColumns(alternatives: Expression[]): boolean {
  const [first = new Set(), ...others] = alternatives.map((alternative) => new Set(fieldsOf(alternative)));
  return others.every((fields) => fields.symmetricDifference(first).size === 0);
}

function shareColumn([first, ...others]: Expression[]): boolean {
  const fields = first ? fieldsOf(first) : [];
  return others.every((other) => fieldsOf(other).some((field) => fields.includes(field)));
}

/** Groups the conditions as if OR bound more tightly: `a AND b OR c AND d` gives `[a], [b, c], [d]`. */
function regrouped({ operands }: Expression): Expression[][] {
  const terms: Expression[][] = [];
  for (const branch of operands) {
    const conditions = isBareAnd(branch) ? branch.operands : [branch];
    terms.push([...(terms.pop() ?? []), ...conditions.slice(0, 1)], ...conditions.slice(1).map((one) => [one]));
  }
  return terms;
}

function isBareAnd({ kind, span, outerSpan }: Expression): boolean {
  return kind === 'and' && span.from === outerSpan.from;
}
