import type { ColumnProfile, Value } from '../catalog/profile-table.ts';
import { type Dialect, spellName } from '../sql/dialect.ts';
import { type Schema, spellTable, type Table } from '../sql/schema.ts';
import { countTokens } from './count-tokens.ts';

const EXAMPLES = 3;
const VALUE_CHARS = 60;
const LIST_TOKENS = 120;

export function createStatement(table: Table, schema: Schema): string {
  const spell = (name: string) => spellName(name, schema.dialect);
  const list = (names: string[]) => names.map(spell).join(', ');
  const lines = [
    ...table.columns.map(({ name, type, notNull }) =>
      [spell(name), type, notNull && 'NOT NULL'].filter(Boolean).join(' '),
    ),
    ...(table.primaryKey.length > 0 ? [`PRIMARY KEY (${list(table.primaryKey)})`] : []),
    ...table.foreignKeys.map(
      (key) =>
        `FOREIGN KEY (${list(key.columns)}) REFERENCES ${spellTable(key.target, schema)} (${list(key.targetColumns)})`,
    ),
  ];
  const name = spellTable(table, schema);
  const head = table.kind === 'fulltext' ? `CREATE VIRTUAL TABLE ${name} USING fts5` : `CREATE TABLE ${name}`;
  return `${head} (\n  ${lines.join(',\n  ')}\n)`;
}

/** The two comments that follow a table's statement. Each starts on a new line; one with no columns is left out. */
export function valueLists(table: Table, profiles: ColumnProfile[], schema: Schema): string {
  const { dialect } = schema;
  const line = (name: string, values: Value[]) =>
    `${commentSafe(spellName(name, dialect))}: ${values.map((value) => literal(value, dialect)).join(', ')}`;
  const high: string[] = [];
  const low: string[] = [];
  for (const { name, values, complete } of profiles) {
    // A list that was cut in any way must not be called complete.
    const whole = complete && values.every(fitsWhole) && line(name, values);
    if (whole && countTokens(whole) <= LIST_TOKENS) low.push(whole);
    else high.push(line(name, values.slice(0, EXAMPLES)));
  }
  const comment = (title: string, lines: string[]) =>
    lines.length > 0 ? `\n/* ${commentSafe(spellTable(table, schema))}, ${title}:\n${lines.join('\n')}\n*/` : '';
  return (
    comment(`up to ${EXAMPLES} examples of each high-cardinality column`, high) +
    comment('every value of each low-cardinality column', low)
  );
}

const LINE_BREAKS = /[\p{Cc}\u2028\u2029]+/gu;

function fitsWhole({ text }: Value): boolean {
  return text.length <= VALUE_CHARS && text.search(LINE_BREAKS) < 0;
}

/** SQL for a value, on one line, that can neither end a comment nor start a code block. */
export function literal(value: Value, dialect: Dialect): string {
  if (value.type === 'number' || value.type === 'boolean') return value.text;
  const characters = [...value.text.replace(LINE_BREAKS, ' ')];
  const text = characters.length > VALUE_CHARS ? `${characters.slice(0, VALUE_CHARS).join('')}…` : characters.join('');
  const pieces = text.split(/(?<=\*)(?=\/)|(?<=\/)(?=\*)|(?<=``)(?=`)/).map(dialect.quoteText);
  return pieces.length > 1 ? dialect.concat(pieces) : dialect.quoteText(text);
}

function commentSafe(text: string): string {
  return text.replace(LINE_BREAKS, ' ').replaceAll('*/', '* /').replaceAll('/*', '/ *');
}
