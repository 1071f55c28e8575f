import type { ColumnProfile } from '../../catalog/profile-table.ts';
import { splitCamelCase } from '../../core/text.ts';
import { searchWords } from '../../core/words.ts';
import { spellName } from '../../sql/dialect.ts';
import { isKeyColumn, type Schema, sameTable, spellColumn, spellTable, type Table } from '../../sql/schema.ts';

type Pair = { question: string; sql: string };
type Template = (table: Table) => Pair | undefined;

interface StarterParts {
  schema: Schema;
  /** The tables that the prompt is sure to hold. */
  tables: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  canBlend: boolean;
  question: string;
}

const NUMERIC = /int|dec|num|real|float|double/i;
const TEXTUAL = /char|text|string/i;

/**
 * Worked examples made from a database's own names, for a small model. Without any, it ignores the reply's format, and
 * joins every table that it can. The first is shown nearest to the question.
 */
export function starterExamples(parts: StarterParts): Pair[] {
  const { schema, tables, canBlend, question } = parts;
  const templates = [...starterPatterns(schema, tables).few, ...(canBlend ? blendTemplates(parts) : [])];
  const pairs = templates.flatMap((template) => tables.map(template).find(Boolean) ?? []);
  // Where a full-text table is most of a database, most questions are about its text.
  const isMostlyText = canBlend && tables.filter(({ kind }) => kind === 'fulltext').length * 2 >= tables.length;
  if (isMostlyText) return pairs.reverse();
  // A small model follows the last example, so one on reading text goes there when the question names its table.
  const asked = new Set(searchWords(question));
  const isNamed = ({ sql }: Pair) =>
    searchWords(/FROM (\S+) WHERE \{\{/.exec(sql)?.[1] ?? '').some((word) => asked.has(word));
  return [...pairs.filter(isNamed), ...pairs.filter((pair) => !isNamed(pair))];
}

/** More kinds of query, for a second opinion. In the first prompt they made a small model join needless tables. */
export function variedExamples(schema: Schema, tables: Table[]): Pair[] {
  // The examples are spread over the tables, so that no one table looks like the answer to everything.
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
        sql: `SELECT COUNT(*) FROM ${from(table)} WHERE {{LLMMap('Is it about money?', ${spellColumn(table, prose.name, schema)})}}`,
      };
    },
    search((subject) => `Who is responsible for ${subject}?`, 0, 'responsible'),
    search((subject) => `In what year did ${subject} begin?`, -1, 'begin'),
  ];
}

/** A name as SQL spells it, and as a person would say it. */
interface Named {
  sql: string;
  said: string;
}

/** The common shapes of a question, to be filled with a table's own names. The simplest come first. */
function starterPatterns(schema: Schema, tables: Table[]): Record<'few' | 'many', Template[]> {
  const named = (table: Table): Named => ({ sql: spellTable(table, schema), said: said(table) });
  const columns = (table: Table, type: RegExp): Named[] =>
    table.columns
      .filter((column) => type.test(column.type) && !isKeyColumn(table, column))
      .map((column) => ({ sql: spellName(column.name, schema.dialect), said: said(column) }));

  const onOne =
    (write: (names: { rows: Named; label: Named; kind: Named; amount: Named }) => Pair): Template =>
    (table) => {
      const [labels, [amount]] = [columns(table, TEXTUAL), columns(table, NUMERIC)];
      const [label, kind = label] = labels;
      return label && kind && amount && write({ rows: named(table), label, kind, amount });
    };
  const onTwo =
    (write: (names: ReturnType<typeof linked> & object) => Pair | undefined): Template =>
    (table) => {
      const names = linked(table);
      return names && write(names);
    };
  function linked(table: Table) {
    const key = table.foreignKeys.find(({ columns, target }) => columns.length === 1 && !sameTable(target, table));
    const target = key && tables.find((other) => sameTable(other, key.target));
    const [label] = target ? columns(target, TEXTUAL) : [];
    if (!key || !target || !label) return undefined;
    const [own, theirs] = [key.columns, key.targetColumns].map(([name = '']) => spellName(name, schema.dialect));
    const [child, parent] = [named(table), named(target)];
    const joined = `${child.sql} AS a JOIN ${parent.sql} AS b ON a.${own} = b.${theirs}`;
    return { child, parent, label, detail: columns(table, /./)[0], own, theirs, joined };
  }

  const count: Template = (table) => ({
    question: `How many ${said(table)} records are there?`,
    sql: `SELECT COUNT(*) FROM ${named(table).sql}`,
  });
  const countEach = onTwo(({ child, parent, label, joined }) => ({
    question: `For each ${parent.said} ${label.said}, how many ${child.said} records are there?`,
    sql: `SELECT b.${label.sql}, COUNT(*) FROM ${joined} GROUP BY b.${label.sql}`,
  }));
  const filter = onOne(({ rows, label, amount }) => ({
    question: `List the ${label.said} of each ${rows.said} with ${amount.said} over 10, highest first.`,
    sql: `SELECT ${label.sql} FROM ${rows.sql} WHERE ${amount.sql} > 10 ORDER BY ${amount.sql} DESC`,
  }));
  const many = [
    count,
    onOne(({ rows, label, amount }) => ({
      question: `List the ${label.said} of every ${rows.said}, in order of ${amount.said}.`,
      sql: `SELECT ${label.sql} FROM ${rows.sql} ORDER BY ${amount.sql}`,
    })),
    onTwo(
      ({ child, parent, label, detail, joined }) =>
        detail && {
          question: `Show the ${detail.said} of each ${child.said} and the ${label.said} of its ${parent.said}.`,
          sql: `SELECT a.${detail.sql}, b.${label.sql} FROM ${joined}`,
        },
    ),
    onOne(({ rows, label, amount }) => ({
      question: `What is the ${label.said} of the ${rows.said} with the highest ${amount.said}?`,
      sql: `SELECT ${label.sql} FROM ${rows.sql} ORDER BY ${amount.sql} DESC LIMIT 1`,
    })),
    countEach,
    onOne(({ rows, kind }) => ({
      question: `Which ${kind.said} is the most common among ${rows.said} records?`,
      sql: `SELECT ${kind.sql} FROM ${rows.sql} GROUP BY ${kind.sql} ORDER BY COUNT(*) DESC LIMIT 1`,
    })),
    onTwo(({ child, parent, label, own, theirs }) => ({
      question: `Give the ${label.said} of each ${parent.said} that has no ${child.said}.`,
      sql: `SELECT ${label.sql} FROM ${parent.sql} WHERE ${theirs} NOT IN (SELECT ${own} FROM ${child.sql} WHERE ${own} IS NOT NULL)`,
    })),
    onTwo(({ child, parent, label, theirs, joined }) => ({
      question: `Find the ${label.said} of each ${parent.said} with at least two ${child.said} records.`,
      sql: `SELECT b.${label.sql} FROM ${joined} GROUP BY b.${theirs}, b.${label.sql} HAVING COUNT(*) >= 2`,
    })),
  ];
  return { few: [count, filter, countEach], many };
}

function said({ name }: { name: string }): string {
  return splitCamelCase(name).replaceAll('_', ' ').toLowerCase();
}
