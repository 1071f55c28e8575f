import { isBlendSql } from '../blend/scan.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { spellName } from '../sql/dialect.ts';
import type { QueryError } from '../sql/query-error.ts';
import { spellTable } from '../sql/schema.ts';
import { isName, tokenize, unquoted } from '../sql/tokens.ts';

const MAX_HINTS = 5;

/** What the model is told about a query that failed. It holds no stored value, unless the model may read rows. */
export function describeFailure(error: QueryError, sql: string, { schema, sharing }: DatabaseView): string {
  const said = sharing === 'rows' ? error.message : error.withoutValues;
  // Engines word this differently, but all repeat the name that they could not find.
  const saidWords = new Set(said.toLowerCase().split(/[^\p{L}\p{N}_]+/u));
  const names = tokenize(sql, schema.dialect)
    .filter(isName)
    .map((token) => unquoted(token).toLowerCase());
  const blamed = new Set(names.filter((name) => saidWords.has(name)));
  const hints = schema.tables.flatMap((table) =>
    table.columns
      .filter((column) => blamed.has(column.name.toLowerCase()))
      .map(
        (column) =>
          `The column ${spellName(column.name, schema.dialect)} is in the table ${spellTable(table, schema)}.`,
      ),
  );
  const searchable = schema.tables.find(({ kind }) => kind === 'fulltext');
  if (searchable && (isBlendSql(sql, schema.dialect) || /\bmatch\b/i.test(sql))) {
    const name = spellTable(searchable, schema);
    const search = `SELECT * FROM ${name} WHERE ${name} MATCH 'word OR word' ORDER BY rank LIMIT 3`;
    const reading = `To answer from text, use: SELECT {{LLMQA('the question', (${search}))}}`;
    hints.push(sharing === 'rows' ? reading : `To find text, use: ${search}`);
  }
  return [`The query failed: ${said}`, ...hints.slice(-MAX_HINTS)].join('\n');
}

export function repairRequest(problem: string, question: string): string {
  return `${problem}\nReply again, with a query that works.\nQuestion: ${question}`;
}
