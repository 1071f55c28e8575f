import type { ColumnProfile, Value } from '../catalog/profile-table.ts';
import { type Dialect, spellName } from '../sql/dialect.ts';
import { type Schema, spellTable, type Table } from '../sql/schema.ts';
import { countTokens } from './count-tokens.ts';

const EXAMPLES = 3;
const VALUE_CHARS = 60;
const COMMENT_CHARS = 300;
const LIST_TOKENS = 120;

export function createStatement(table: Table, schema: Schema): string {
  const spell = (name: string) => spellName(name, schema.dialect);
  const list = (names: string[]) => names.map(spell).join(', ');
  const lines: { sql: string; comment?: string }[] = [
    ...table.columns.map(({ name, type, notNull, comment }) => ({
      // Some engines spell out an enum's values in its type. They belong in the lists, which are not always shared.
      sql: [spell(name), type.replace(/\b(enum|set)\s*\((?:'(?:[^']|'')*'|[^')])*\)/gi, '$1'), notNull && 'NOT NULL']
        .filter(Boolean)
        .join(' '),
      comment,
    })),
    ...(table.primaryKey.length > 0 ? [{ sql: `PRIMARY KEY (${list(table.primaryKey)})` }] : []),
    ...table.foreignKeys.map(({ columns, target, targetColumns }) => ({
      sql: `FOREIGN KEY (${list(columns)}) REFERENCES ${spellTable(target, schema)} (${list(targetColumns)})`,
    })),
  ];
  const body = lines.map(({ sql, comment }, at) => `  ${sql}${at < lines.length - 1 ? ',' : ''}${remark(comment)}`);
  const name = spellTable(table, schema);
  const head = table.kind === 'fulltext' ? `CREATE VIRTUAL TABLE ${name} USING fts5` : `CREATE TABLE ${name}`;
  return `${head} (${remark(table.comment)}\n${body.join('\n')}\n)`;
}

function remark(comment: string | undefined): string {
  return comment?.trim() ? ` -- ${clipped(commentSafe(comment.trim()), COMMENT_CHARS)}` : '';
}

/** The comments that follow a table's statement. Each starts on a new line; one with no columns is left out. */
export function valueLists(table: Table, profiles: ColumnProfile[], schema: Schema): string {
  const { dialect } = schema;
  const line = (name: string, values: Value[]) =>
    `${commentSafe(spellName(name, dialect))}: ${values.map((value) => literal(value, dialect)).join(', ')}`;
  const lists: Record<ColumnProfile['list'], string[]> = { examples: [], complete: [], sampled: [] };
  for (const { name, values, list } of profiles) {
    // A list that was cut in any way must not be called complete.
    const whole = values.every(fitsWhole) && line(name, values);
    if (whole && countTokens(whole) <= LIST_TOKENS) lists[list].push(whole);
    else lists.examples.push(line(name, values.slice(0, EXAMPLES)));
  }
  const comment = (title: string, lines: string[]) =>
    lines.length > 0 ? `\n/* ${commentSafe(spellTable(table, schema))}, ${title}:\n${lines.join('\n')}\n*/` : '';
  return (
    comment(`up to ${EXAMPLES} examples of each high-cardinality column`, lists.examples) +
    comment('every value of each low-cardinality column', lists.complete) +
    comment('values seen in a sample of the rows; there may be others', lists.sampled)
  );
}

const LINE_BREAKS = /[\p{Cc}\u2028\u2029]+/gu;

function fitsWhole({ text }: Value): boolean {
  return text.length <= VALUE_CHARS && text.search(LINE_BREAKS) < 0;
}

/** SQL for a value, on one line, that can neither end a comment nor start a code block. */
export function literal(value: Value, dialect: Dialect): string {
  if (value.type === 'number' || value.type === 'boolean') return value.text;
  const text = clipped(value.text.replace(LINE_BREAKS, ' '), VALUE_CHARS);
  const pieces = text.split(/(?<=\*)(?=\/)|(?<=\/)(?=\*)|(?<=``)(?=`)/).map(dialect.quoteText);
  return pieces.length > 1 ? dialect.concat(pieces) : dialect.quoteText(text);
}

function commentSafe(text: string): string {
  return text.replace(LINE_BREAKS, ' ').replaceAll('*/', '* /').replaceAll('/*', '/ *');
}

function clipped(text: string, length: number): string {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length).join('')}…` : text;
}
