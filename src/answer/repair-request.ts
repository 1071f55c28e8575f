import { spellName } from '../sql/dialect.ts';
import type { QueryError } from '../sql/query-error.ts';
import { type Schema, spellTable } from '../sql/schema.ts';
import { isName, tokenize, unquoted } from '../sql/tokens.ts';

const MAX_HINTS = 5;

/** What the model is told about a query that failed. It holds no stored value. */
export function describeFailure(error: QueryError, sql: string, schema: Schema): string {
  const said = error.withoutValues;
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
  return [`The query failed: ${said}`, ...hints.slice(0, MAX_HINTS)].join('\n');
}

export function repairRequest(problem: string, question: string): string {
  return `${problem}\nReply again, with a query that works.\nQuestion: ${question}`;
}
