import type { Query } from '../../sql/query.ts';
import type { Edit, Span } from '../../sql/statement.ts';
import { type Finding, replacing, type Subject } from './check.ts';
import { aggregatesOf, comparisonsIn } from './clauses.ts';
import { wasMet } from './missing-value.ts';

export async function* nullInList(subject: Subject): AsyncIterable<Finding> {
  const { query } = subject;
  for (const block of query.blocks) {
    for (const comparison of comparisonsIn(query, block)) {
      const { operator, right, whole } = comparison;
      const isNegated = operator === 'not in' || (operator === 'in' && query.word(whole.from - 1) === 'not');
      const [first] = right;
      if (!isNegated || !first || wasMet(subject, block, comparison)) continue;
      const fix = query.isSubquery(first)
        ? await fixSubquery(subject, query.inside(first.from))
        : fixList(query, right);
      if (!fix) continue;
      yield {
        kind: 'null-in-list',
        warning: 'The list of what to leave out has a blank in it, which makes the database leave out everything.',
        advice: 'NOT IN is never true when its list holds a NULL. Use NOT EXISTS, or keep NULLs out of the list.',
        fix: [fix],
      };
    }
  }
}

function fixList(query: Query, items: Span[]): Edit | undefined {
  const kept = items.filter((item) => query.word(item.from) !== 'null' || !query.only(item));
  if (kept.length === items.length || kept.length === 0) return undefined;
  return replacing(query, query.levelOf(items[0]?.from ?? 0), kept.map((item) => query.text(item)).join(', '));
}

async function fixSubquery({ query, probe }: Subject, span: Span): Promise<Edit | undefined> {
  const block = query.blocks.find(({ whole }) => query.levelOf(whole.from).from === span.from);
  const [output, ...more] = block ? query.outputs(block) : [];
  if (!block || !output || more.length > 0) return undefined;
  const field = query.field(output.value);
  const isPlain = !block.isArm && !block.group && !block.limit && aggregatesOf(query, block).length === 0;
  if (isPlain && field?.column.notNull && block.sources.every(({ isInner }) => isInner)) return undefined;

  const value = query.text(output.value);
  const name = output.alias?.text ?? 'listed';
  const from = `FROM (${query.text(span, [[block.list, `${value} AS ${name}`]])}) AS list`;
  const nulls = await probe(`SELECT 1 ${from} WHERE ${name} IS NULL LIMIT 1`, span.from - 1);
  if (!nulls?.rows.length) return undefined;
  if (!isPlain || !field || !block.from)
    return replacing(query, span, `SELECT ${name} ${from} WHERE ${name} IS NOT NULL`);
  return block.where
    ? replacing(query, block.where, `(${query.text(block.where)}) AND ${value} IS NOT NULL`)
    : replacing(query, block.from, `${query.text(block.from)} WHERE ${value} IS NOT NULL`);
}
