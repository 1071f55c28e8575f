import type { DatabaseView } from '../../database/database-view.ts';
import type { Day } from '../../prompt/wording.ts';
import type { Field, Query } from '../../sql/query.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Edit, Span } from '../../sql/statement.ts';

/** An answer that is being checked. */
export interface Subject {
  view: DatabaseView;
  query: Query;
  result: QueryResult;
  today: Day;
  /** Runs SQL, with the CTEs that are in scope at a token if one is given. Undefined if it fails or is too slow. */
  probe(sql: string, at?: number): Promise<QueryResult | undefined>;
}

export interface Finding {
  kind: string;
  warning: string;
  advice?: string;
  fix?: Edit[];
}

export type Check = (subject: Subject) => AsyncIterable<Finding> | Iterable<Finding>;

export function replacing(query: Query, span: Span, text: string): Edit {
  return { start: query.tokens[span.from]?.start ?? 0, end: query.tokens[span.to - 1]?.end ?? 0, text };
}

export function nameOf({ table, column }: Pick<Field, 'table' | 'column'>): string {
  return `${table.name}.${column.name}`;
}

/** False for no rows, and for the zeros and NULLs that aggregates give over none. */
export function foundRows({ rows }: QueryResult): boolean {
  return rows.length > 1 || rows.some((row) => row.some((cell) => cell !== null && Number(cell.text) !== 0));
}
