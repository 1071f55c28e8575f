import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';

/** A question file of defog's sql-eval. A gold cell has alternatives split by `;`, and column choices as `{a,b}`. */
export function readDefog(file, { withInstructions = true } = {}) {
  return parse(readFileSync(file), { columns: true, bom: true, relax_quotes: true }).map((row) => ({
    db_id: row.db_name,
    question: [row.question, withInstructions && row.instructions].filter(Boolean).join(' '),
    queries: (row.query ?? '')
      .split(';')
      .filter((sql) => sql.trim())
      .flatMap(withEachChoice),
  }));
}

function withEachChoice(sql) {
  const [group, inner] = /\{([^{}]+)\}/.exec(sql) ?? [];
  if (!group) return [sql.trim()];
  const subsets = inner
    .split(',')
    .reduce((sets, column) => sets.flatMap((set) => [set, [...set, column.trim()]]), [[]]);
  return subsets
    .slice(1)
    .flatMap((set) => withEachChoice(sql.replace(group, set.join(', ')).replaceAll('{}', set.join(', '))));
}
