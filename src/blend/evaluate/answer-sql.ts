import type { Value } from '../../catalog/profile-table.ts';
import type { Dialect } from '../../sql/dialect.ts';
import type { AnswerType } from '../../store/evidence.ts';
import type { Answer, Tuple } from '../ingredient.ts';

/** An answer as SQL. This is the only way that a model's output enters a query. */
export function answerLiteral(answer: Answer, type: AnswerType, dialect: Dialect): string {
  if (answer === null) return 'NULL';
  if (Array.isArray(answer)) return dialect.quoteText(listJson(answer));
  if (answer.type === 'boolean') return answer.text === 'true' ? 'TRUE' : 'FALSE';
  if (answer.type === 'number' && /^-?[\d.]+(e[+-]?\d+)?$/i.test(answer.text)) {
    // A decimal point keeps the engine from using integer division.
    return `(${answer.text}${type.scalar === 'number' && /^-?\d{1,15}$/.test(answer.text) ? '.' : ''})`;
  }
  const isDate = answer.type === 'date' && type.scalar === 'date' && answer.text.length === 'YYYY-MM-DD'.length;
  const quoted = dialect.quoteText(answer.text);
  return isDate && dialect.hasDateType ? `CAST(${quoted} AS DATE)` : quoted;
}

export function listJson(values: Value[]): string {
  return `[${values.map(({ type, text }) => (type === 'number' || type === 'boolean' ? text : JSON.stringify(text)))}]`;
}

/** A literal of the answer's type, from which an engine can type an expression that has no answer in it. */
export function sampleLiteral(type: AnswerType, dialect: Dialect): string {
  const samples: Partial<Record<string, Value>> = {
    boolean: { type: 'boolean', text: 'true' },
    integer: { type: 'number', text: '0' },
    number: { type: 'number', text: '0' },
    date: { type: 'date', text: '2000-01-01' },
  };
  return answerLiteral(type.options?.[0] ?? samples[type.scalar] ?? { type: 'text', text: '' }, type, dialect);
}

/** Ties answers to rows by the exact text of their inputs, whatever the columns' collations. */
export class InputKey {
  /** One expression for each input, whose values make a `Tuple`. */
  readonly columns: string[];
  /** One expression that stands for them all. */
  readonly sql: string;
  readonly #dialect: Dialect;

  constructor(inputs: string[], dialect: Dialect) {
    this.#dialect = dialect;
    this.columns = inputs.map(dialect.exactText);
    const escaped = this.columns.map((column) => `coalesce(replace(replace(${column}, '~', '~~'), '|', '~!'), '~0')`);
    const joined = dialect.concat(escaped.flatMap((part, at) => (at === 0 ? [part] : ["'|'", part])));
    this.sql = `(${inputs.length === 1 ? this.columns[0] : dialect.exactText(joined)})`;
  }

  /** A condition, never NULL, that a row's input is one of these. A single NULL input passes, as it needs no answer. */
  isAmong(tuples: Tuple[]): string {
    const list = this.#list(tuples);
    return list ? `coalesce(${this.sql} IN (${list}), TRUE)` : `(${this.sql} IS NULL)`;
  }

  /**
   * An expression that gives each input its answer, and NULL for any other: `CASE WHEN name IN ('apple') THEN TRUE
   * END`. The same answers always give the same SQL, so that GROUP BY recognises it in the select list.
   */
  lookUp(answers: [Tuple, Answer][], type: AnswerType): string {
    const given = answers.filter(([, answer]) => answer !== null);
    const groups = Map.groupBy(given, ([, answer]) => answerLiteral(answer, type, this.#dialect));
    const arms = [...groups].map(
      ([literal, pairs]) => `WHEN ${this.sql} IN (${this.#list(pairs.map(([tuple]) => tuple))}) THEN ${literal}`,
    );
    const sample = type.list ? "''" : sampleLiteral(type, this.#dialect);
    return `(CASE ${arms.sort().join(' ') || `WHEN ${this.sql} IS NULL AND 1 = 0 THEN ${sample}`} END)`;
  }

  #list(tuples: Tuple[]): string {
    const escaped = (value: string | null) => value?.replaceAll('~', '~~').replaceAll('|', '~!') ?? '~0';
    const keys = tuples.flatMap((tuple) => (tuple.length === 1 ? (tuple[0] ?? []) : tuple.map(escaped).join('|')));
    return keys.sort().map(this.#dialect.quoteText).join(', ');
  }
}
