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
    const branches = either.operands.map((branch) => (isBareAnd(branch) ? branch.operands : [branch]));
    const columns = either.operands.map((branch) => new Set(fieldsOf(branch)));
    const isBalanced = columns.every((fields) => fields.symmetricDifference(columns[0] ?? fields).size === 0);
    if (isBalanced || branches.every(({ length }) => length === 1)) continue;

    // The conditions that an OR stands between are the alternatives, and all the others apply to each of them.
    const terms = branches.reduce((before: Expression[][], [first, ...rest]) => {
      const joined = first ? [...(before.at(-1) ?? []), first] : [];
      return [...before.slice(0, -1), joined, ...rest.map((term) => [term])];
    }, []);
    const shared = terms.filter(({ length }) => length === 1).flat();
    const text = ({ outerSpan }: Expression) => query.text(outerSpan);
    const bracketed = terms
      .map((term) => (term.length > 1 ? `(${term.map(text).join(' OR ')})` : term.map(text).join('')))
      .join(' AND ');
    const names = [...new Set(shared.flatMap(originsOf).map(columnLabel))];
    const which =
      names.length > 0 ? `The condition on the ${new Intl.ListFormat('en-GB').format(names)}` : 'One condition';
    const isPlain = terms.some(
      (term) =>
        term.length > 1 && term.every((one) => fieldsOf(one).some((field) => fieldsOf(term[0] ?? one).includes(field))),
    );
    yield {
      kind: 'missing-brackets',
      warning: `${which} applies to only some of the alternatives, and not to all of them.`,
      advice: `AND binds more tightly than OR in ${sqlOf(either)}. Add the brackets that are meant.`,
      other: { label: 'Apply it to all of them', replacements: [[either.span, bracketed]], isOnlyProof: !isPlain },
    };
  }
}

function isBareAnd({ kind, span, outerSpan }: Expression): boolean {
  return kind === 'and' && span.from === outerSpan.from;
}
