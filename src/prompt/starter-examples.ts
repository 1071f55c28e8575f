import type { ColumnProfile } from '../catalog/profile-table.ts';
import { searchWords } from '../catalog/words.ts';
import { spellName } from '../sql/dialect.ts';
import { type Column, type Schema, sameTable, spellTable, type Table } from '../sql/schema.ts';

type Pair = { question: string; sql: string };
type Template = (table: Table) => Pair | undefined;

interface StarterParts {
  schema: Schema;
  /** Those that the prompt is sure to hold. */
  tables: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  canBlend: boolean;
  question: string;
}

const NUMERIC = /int|dec|num|real|float|double/i;
const TEXTUAL = /char|text|string/i;
/** A value with this many words is prose, and not a name. */
const PROSE_WORDS = 7;

/**
 * Worked examples made from a database's own names, for a small model when people have confirmed none. Without any,
 * it ignores the reply's format, and joins every table that it can. The first stands nearest to the question.
 */
export function starterExamples(parts: StarterParts): Pair[] {
  const templates = [...plainTemplates(parts), ...(parts.canBlend ? blendTemplates(parts) : [])];
  const pairs = templates.flatMap((template) => parts.tables.map(template).find(Boolean) ?? []);
  // Where a full-text table is most of a database, most questions are about its text.
  const isMostlyText =
    parts.canBlend && parts.tables.filter(({ kind }) => kind === 'fulltext').length * 2 >= parts.tables.length;
  if (isMostlyText) return pairs.reverse();
  // A small model follows the last example, so one on reading text goes there when the question names its table.
  const asked = new Set(searchWords(parts.question));
  const isNamed = ({ sql }: Pair) =>
    searchWords(/FROM (\S+) WHERE \{\{/.exec(sql)?.[1] ?? '').some((word) => asked.has(word));
  return [...pairs.filter(isNamed), ...pairs.filter((pair) => !isNamed(pair))];
}

function plainTemplates({ schema, tables }: StarterParts): Template[] {
  const { from, name } = spelling(schema);
  return [
    (table) => ({ question: `How many ${said(table)} records are there?`, sql: `SELECT COUNT(*) FROM ${from(table)}` }),
    (table) => {
      const [label, amount] = [plainColumn(table, TEXTUAL), plainColumn(table, NUMERIC)];
      if (!label || !amount) return undefined;
      return {
        question: `List the ${said(label)} of each ${said(table)} with ${said(amount)} over 10, highest first.`,
        sql: `SELECT ${name(label)} FROM ${from(table)} WHERE ${name(amount)} > 10 ORDER BY ${name(amount)} DESC`,
      };
    },
    (table) => {
      const key = table.foreignKeys.find(({ columns, target }) => columns.length === 1 && !sameTable(target, table));
      const parent = key && tables.find((other) => sameTable(other, key.target));
      const label = parent && plainColumn(parent, TEXTUAL);
      if (!label) return undefined;
      const [own, theirs] = [key.columns, key.targetColumns].map(([column = '']) => name({ name: column }));
      const joined = `${from(table)} AS a JOIN ${from(parent)} AS b ON a.${own} = b.${theirs}`;
      return {
        question: `For each ${said(parent)} ${said(label)}, how many ${said(table)} records are there?`,
        sql: `SELECT b.${name(label)}, COUNT(*) FROM ${joined} GROUP BY b.${name(label)}`,
      };
    },
  ];
}

function blendTemplates({ schema, profiles }: StarterParts): Template[] {
  const { from, name } = spelling(schema);
  const wordsOf = (text: string) => text.match(/\p{L}{3,}/gu) ?? [];
  const search =
    (ask: (subject: string) => string, place: number, also: string): Template =>
    (table) => {
      const words = wordsOf(profiles.get(table)?.[0]?.values.at(place)?.text ?? '').slice(0, 3);
      if (table.kind !== 'fulltext' || words.length === 0) return undefined;
      const question = ask(words.join(' '));
      const hits = `SELECT * FROM ${from(table)} WHERE ${from(table)} MATCH '${[...words, also].join(' OR ')}' ORDER BY rank LIMIT 3`;
      return { question, sql: `SELECT {{LLMQA('${question}', (${hits}))}}` };
    };
  return [
    (table) => {
      const prose = profiles
        .get(table)
        ?.find(({ values }) => values.every(({ text }) => text.split(' ').length >= PROSE_WORDS));
      if (!prose || table.kind === 'fulltext') return undefined;
      return {
        question: `How many ${said(table)} records are about money?`,
        sql: `SELECT COUNT(*) FROM ${from(table)} WHERE {{LLMMap('Is it about money?', ${from(table)}.${name(prose)})}}`,
      };
    },
    search((subject) => `Who is responsible for ${subject}?`, 0, 'responsible'),
    search((subject) => `In what year did ${subject} begin?`, -1, 'begin'),
  ];
}

function spelling(schema: Schema) {
  return {
    from: (table: Table) => spellTable(table, schema),
    name: (column: { name: string }) => spellName(column.name, schema.dialect),
  };
}

function said({ name }: { name: string }): string {
  return name
    .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
    .replaceAll('_', ' ')
    .toLowerCase();
}

function plainColumn(table: Table, type: RegExp): Column | undefined {
  const keys = [...table.primaryKey, ...table.foreignKeys.flatMap((key) => key.columns)];
  return table.columns.find((column) => type.test(column.type) && !keys.includes(column.name));
}
