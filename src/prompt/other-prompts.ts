import type { Message } from '../model/model.ts';
import { spellName } from '../sql/dialect.ts';
import { type Schema, sameTable, spellTable, type Table } from '../sql/schema.ts';
import { notesSection, questionAids } from './aids.ts';
import { buildPrompt, type PromptParts } from './build-prompt.ts';
import { countTokens } from './count-tokens.ts';
import { remark } from './describe-table.ts';
import { narrowed } from './fit-schema.ts';
import { FOCUSED_TABLES, focusTables } from './focus-tables.ts';
import { FOCUSED_LESSONS } from './focused-lessons.ts';
import { variedExamples } from './starter-examples.ts';
import { questionMessage } from './wording.ts';

const AFRESH =
  'Work this out afresh. First settle what one row of the result stands for, and every condition that the question ' +
  'sets. Then make sure that no join repeats or drops the rows that you count.';

/**
 * Prompts for a second and a third opinion. Different prompts fail differently, so agreement between their results
 * is evidence. A strong model keeps the whole schema, which is already cached; a small one gains from seeing less.
 */
export function otherPrompts(parts: PromptParts, isSmallModel: boolean): (() => Message[])[] {
  return isSmallModel ? [() => compactPrompt(parts), () => focusedPrompt(parts)] : [() => afreshPrompt(parts)];
}

function afreshPrompt(parts: PromptParts): Message[] {
  return buildPrompt({
    ...parts,
    notes: { ...parts.notes, matched: [...parts.notes.matched, AFRESH] },
    examples: parts.examples.slice(0, 1),
  });
}

/** A line for each table, then the joins, then examples that go straight to their SQL. */
function compactPrompt(parts: PromptParts): Message[] {
  const { schema, ranked, examples, budgetTokens } = parts;
  let room = budgetTokens / 2;
  const fitting = new Map<Table, Table>();
  for (const table of ranked) {
    const shown = slimmed(table, parts);
    room -= countTokens(tableText(shown, schema));
    if (room < 0) break;
    fitting.set(table, shown);
  }
  const tables = schema.tables.flatMap((table) => fitting.get(table) ?? []);
  const system = `Write one ${schema.dialect.label} query for each question.\n${listing(tables, schema)}${notesSection(parts.notes.stable)}`;
  const pairs = [...examples.filter(({ id }) => id), ...variedExamples(schema, tables)];
  const shown = pairs.toReversed().flatMap(({ question, sql }) => shortExample(question, sql));
  return [{ role: 'system', content: system }, ...shown, lastMessage(parts)];
}

/** Only the tables that the question speaks of, after examples that owe nothing to this database. */
function focusedPrompt(parts: PromptParts): Message[] {
  const { schema } = parts;
  const system = `You are an expert in ${schema.dialect.label}. Reply with one query in a \`\`\`sql block, and nothing else. Select only what is asked for.`;
  const asked = lastMessage(parts).content;
  const tables = listing(
    focusTables(parts).map((table) => slimmed(table, parts)),
    schema,
  );
  return [
    { role: 'system', content: system + notesSection(parts.notes.stable) },
    ...FOCUSED_LESSONS.flatMap((lesson) => shortExample(`${lesson.tables}\nQuestion: ${lesson.question}`, lesson.sql)),
    { role: 'user', content: `${tables}\n${asked === parts.question ? `Question: ${asked}` : asked}` },
  ];
}

function shortExample(asked: string, sql: string): Message[] {
  return [
    { role: 'user', content: asked },
    { role: 'assistant', content: `\`\`\`sql\n${sql}\n\`\`\`` },
  ];
}

/** A small model filters on any date that it is shown, so it gets one only if the question may need it. */
function lastMessage(parts: PromptParts): Message {
  const { question, today } = parts;
  const isTimeless =
    /^[ -~]*$/.test(question) &&
    !/\b(today|yesterday|tomorrow|now|ago|last|this|next|past|current\w*|recent\w*|[ymq]td)\b/i.test(question);
  return { role: 'user', content: questionMessage(question, isTimeless ? undefined : today, questionAids(parts)) };
}

function slimmed(table: Table, { schema, question, budgetTokens }: PromptParts): Table {
  return narrowed(table, schema, question, budgetTokens / (FOCUSED_TABLES + 1));
}

/** The columns' names on one line. Each description follows, since one such as "in cents" changes the query. */
function tableText(table: Table, schema: Schema): string {
  const tableName = spellTable(table, schema);
  const spell = (name: string) => spellName(name, schema.dialect);
  const head = `${tableName}(${table.columns.map(({ name }) => spell(name)).join(', ')})${remark(table.comment)}`;
  const described = table.columns.filter(({ comment }) => remark(comment));
  return [head, ...described.map(({ name, comment }) => `  ${tableName}.${spell(name)}${remark(comment)}`)].join('\n');
}

function listing(tables: Table[], schema: Schema): string {
  const column = (table: Pick<Table, 'schema' | 'name'>, name = '') =>
    `${spellTable(table, schema)}.${spellName(name, schema.dialect)}`;
  const joins = tables.flatMap((table) =>
    table.foreignKeys
      .filter(({ target }) => tables.some((other) => sameTable(other, target)))
      .map((key) =>
        key.columns
          .map((name, at) => `${column(table, name)} = ${column(key.target, key.targetColumns[at])}`)
          .join(' AND '),
      ),
  );
  return [
    'Tables:',
    ...tables.map((table) => tableText(table, schema)),
    ...(joins.length > 0 ? ['Joins:', ...joins] : []),
  ].join('\n');
}
