import type { Block, Query, Source } from '../../sql/query.ts';
import type { Span } from '../../sql/statement.ts';
import type { Finding, Subject } from './check.ts';
import { aggregatesOf, determinedBy, groupClause, groupsOf, rowClauses } from './clauses.ts';

const EFFECTS: Record<string, string> = {
  sum: 'the total includes them more than once',
  total: 'the total includes them more than once',
  avg: 'they weigh more than the others in the average',
  count: 'they are counted more than once',
};

export async function* multipliedRows({ query, probe }: Subject): AsyncIterable<Finding> {
  for (const block of query.blocks.filter(({ sources }) => sources.length > 1)) {
    for (const { name, argument, isDistinct } of aggregatesOf(query, block)) {
      const source = !isDistinct && name in EFFECTS && soleSource(query, block, argument);
      if (!source || determinedBy(query, block, [], [source]).isOneRow) continue;
      const grouped = groupsOf(query, block).flatMap((group) => query.fields(group));
      const fixed = determinedBy(query, block, grouped);
      // Counting a column of what is grouped by is a common way to count the rows joined to it.
      if (name === 'count' && query.fields(argument).some((field) => fixed.has(field))) continue;
      const needsSeveral = name === 'avg' || (name === 'count' && grouped.some((field) => field.source === source));

      const { id, replacements } = rowIdentity(query, source);
      const used = `CASE WHEN (${query.text(argument)}) IS NOT NULL THEN ${id} END`;
      const repeats = await probe(
        `SELECT count(*) ${rowClauses(query, block, replacements)} ${groupClause(query, block)}
         HAVING count(${used}) > count(DISTINCT ${used}) AND count(DISTINCT ${used}) > ${Number(needsSeveral)} LIMIT 1`,
        block.whole.from,
      );
      if (!repeats?.rows.length) continue;
      const table = source.stored?.name ?? source.name?.text;
      const remedy =
        name === 'count'
          ? 'Use COUNT(DISTINCT its key) to count each once, or COUNT(*) if the joined rows are what should be counted.'
          : 'Drop a join that is not needed, filter with EXISTS or IN, or aggregate each table in a subquery before joining.';
      yield {
        kind: 'multiplied-rows',
        warning: `Some rows of ${table} match several rows of another table, so ${EFFECTS[name]}.`,
        advice: `The join repeats rows of ${table} under ${name.toUpperCase()}(${query.text(argument)}). ${remedy}`,
      };
    }
  }
}

/** The one source that supplies an aggregate's values. Columns that only choose a branch of a CASE supply none. */
function soleSource(query: Query, block: Block, argument: Span): Source | undefined {
  const isTested = ({ from }: Span) =>
    query.word(query.find({ from: argument.from, to: from }, 'when', 'then').at(-1) ?? -1) === 'when';
  const sources = query
    .names(argument)
    .filter((name) => !isTested(name))
    .flatMap((name) => {
      const qualifier = query.only(name) ? undefined : query.tokens[name.from]?.text;
      return query.field(name)?.source ?? block.sources.find((one) => qualifier && one.name?.text === qualifier) ?? [];
    });
  return new Set(sources).size === 1 ? block.sources.find((source) => source === sources[0]) : undefined;
}

function rowIdentity(query: Query, source: Source): { id: string; replacements: [Span, string][] } {
  const name = source.name?.text;
  const [key, ...more] = source.stored?.primaryKey ?? [];
  if (key && more.length === 0) return { id: `${name}.${query.dialect.quoteName(key)}`, replacements: [] };
  const numbered = `(SELECT ${name}.*, row_number() OVER () AS askrows_row FROM ${query.text(source.source)}) AS ${name}`;
  return { id: `${name}.askrows_row`, replacements: [[source.source, numbered]] };
}
