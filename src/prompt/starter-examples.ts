import type { ColumnProfile } from '../catalog/profile-table.ts';
import { searchWords } from '../core/words.ts';
import { spellName } from '../sql/dialect.ts';
import { type Schema, spellTable, type Table } from '../sql/schema.ts';
import { said, starterPatterns, type Template } from './starter-patterns.ts';

type Pair = { question: string; sql: string };

interface StarterParts {
  schema: Schema;
  /** Those that the prompt is sure to hold. */
  tables: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  canBlend: boolean;
  question: string;
}

/**
 * Worked examples made from a database's own names, for a small model. Without any,
 * it ignores the reply's format, and joins every table that it can. The first stands nearest to the question.
 */
export function starterExamples(parts: StarterParts): Pair[] {
  const templates = [
    ...starterPatterns(parts.schema, parts.tables).few,
    ...(parts.canBlend ? blendTemplates(parts) : []),
  ];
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

/** More shapes, for a second opinion. In the first prompt they made a small model join tables that it did not need. */
export function variedExamples(schema: Schema, tables: Table[]): Pair[] {
  // Each starts from another table, so that no one table looks like the answer to everything.
  return starterPatterns(schema, tables).many.flatMap((template, place) => {
    const fitting = tables.flatMap((table) => template(table) ?? []);
    return fitting[Math.floor(place / 2) % fitting.length] ?? [];
  });
}

function blendTemplates({ schema, profiles }: StarterParts): Template[] {
  const from = (table: Table) => spellTable(table, schema);
  const wordsOf = (text: string) => text.match(/\p{L}{3,}/gu) ?? [];
  const search =
    (ask: (subject: string) => string, place: number, also: string): Template =>
    (table) => {
      const shown = profiles.get(table)?.find(({ values }) => values.length > 0);
      const words = wordsOf(shown?.values.at(place)?.text ?? '').slice(0, 3);
      if (table.kind !== 'fulltext' || words.length === 0) return undefined;
      const question = ask(words.join(' '));
      const hits = `SELECT * FROM ${from(table)} WHERE ${from(table)} MATCH '${[...words, also].join(' OR ')}' ORDER BY rank LIMIT 3`;
      return { question, sql: `SELECT {{LLMQA('${question}', (${hits}))}}` };
    };
  return [
    (table) => {
      const prose = profiles.get(table)?.find(({ isProse }) => isProse);
      if (!prose || table.kind === 'fulltext') return undefined;
      return {
        question: `How many ${said(table)} records are about money?`,
        sql: `SELECT COUNT(*) FROM ${from(table)} WHERE {{LLMMap('Is it about money?', ${from(table)}.${spellName(prose.name, schema.dialect)})}}`,
      };
    },
    search((subject) => `Who is responsible for ${subject}?`, 0, 'responsible'),
    search((subject) => `In what year did ${subject} begin?`, -1, 'begin'),
  ];
}
