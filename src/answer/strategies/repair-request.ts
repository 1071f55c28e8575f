import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { spellName, wordSet } from '../../sql/dialect.ts';
import { joinPaths } from '../../sql/join-path.ts';
import { schemaUsage } from '../../sql/query/usage.ts';
import type { QueryError } from '../../sql/query-error.ts';
import { type Schema, spellColumn, spellTable } from '../../sql/schema.ts';
import { foldedName, isName, tokenize } from '../../sql/tokens.ts';

const MAX_HINTS = 7;
const KINDRED_FUNCTIONS = [
  'year month day quarter week extract date_part datepart strftime date_format to_char date_trunc trunc',
  'datediff date_diff timestampdiff age julianday dateadd date_add date_sub adddate date datetime',
  'now getdate curdate sysdate today date datetime',
  'len length char_length left right substr substring charindex instr strpos position locate split_part',
  'nvl isnull ifnull coalesce iif if',
  'listagg string_agg group_concat array_agg',
].map(wordSet);

/** What the model is told about a query that failed. It holds no stored value, unless the model may read rows. */
export function describeFailure(error: QueryError, sql: string, { schema, sharing }: DatabaseView): string {
  const said = sharing === 'rows' ? error.message : error.withoutValues;
  // Engines word their errors differently, but all repeat the name that they could not find.
  const saidWords = new Set(said.toLowerCase().split(/[^\p{L}\p{N}_]+/u));
  const names = tokenize(sql, schema.dialect).filter(isName).map(foldedName);
  const blamed = new Set(names.filter((name) => saidWords.has(name)));
  const hints = schema.tables.flatMap((table) =>
    table.columns
      .filter((column) => blamed.has(column.name.toLowerCase()))
      .map(({ name }) => `The column ${spellName(name, schema.dialect)} is in the table ${spellTable(table, schema)}.`),
  );
  hints.push(...joinHints(sql, blamed, schema), ...functionHints(error, schema));
  const searchable = schema.tables.find(({ kind }) => kind === 'fulltext');
  if (searchable && (isBlendSql(sql, schema.dialect) || /\bmatch\b/i.test(sql))) {
    const name = spellTable(searchable, schema);
    const search = `SELECT * FROM ${name} WHERE ${name} MATCH 'word OR word' ORDER BY rank LIMIT 3`;
    const reading = `To answer from text, use: SELECT {{LLMQA('the question', (${search}))}}`;
    hints.push(sharing === 'rows' ? reading : `To find text, use: ${search}`);
  }
  return [`The query failed: ${said}`, ...hints.slice(-MAX_HINTS)].join('\n');
}

/** Tells the model how to join the query's tables to a table that has a column which the error names. */
function joinHints(sql: string, blamed: Set<string>, schema: Schema): string[] {
  const used = schemaUsage(sql, schema).tables;
  const holders = schema.tables.filter(
    (table) => !used.includes(table) && table.columns.some(({ name }) => blamed.has(name.toLowerCase())),
  );
  return holders.slice(0, 2).flatMap((goal) => {
    const conditions = joinPaths(schema, used, goal)[0]?.flatMap(({ from, to, pairs }) =>
      pairs.map(([a, b]) => `${spellColumn(from, a, schema)} = ${spellColumn(to, b, schema)}`),
    );
    return conditions ? `To reach ${spellTable(goal, schema)}, join on ${conditions.join(' and ')}.` : [];
  });
}

/** Names this dialect's counterparts of a function that the model has carried over from another dialect. */
function functionHints({ refusedFunction = '' }: QueryError, { dialect }: Schema): string[] {
  const kin = KINDRED_FUNCTIONS.find((group) => group.has(refusedFunction.toLowerCase())) ?? [];
  const offered = [...kin].filter((other) => dialect.functions.has(other));
  return offered.length > 0 ? [`${dialect.label} has these for that: ${offered.join(', ')}.`] : [];
}
