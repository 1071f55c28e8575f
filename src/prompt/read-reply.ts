import type { Dialect } from '../sql/dialect.ts';
import { findSql } from './find-sql.ts';
import { CLARIFY_MARK, DECLINE_MARK } from './wording.ts';

export type Reply =
  | { kind: 'sql'; sql: string }
  | { kind: 'declined'; reason: string }
  | { kind: 'clarify'; readings: string[] }
  /** `problem` is for the model. */
  | { kind: 'unusable'; problem: string };

export function readReply(text: string, dialect: Dialect): Reply {
  const { queries, prose } = findSql(withoutThinking(text), dialect);
  const reason = afterMark(DECLINE_MARK, prose);
  if (reason !== undefined) return { kind: 'declined', reason };
  const readings = (afterMark(CLARIFY_MARK, prose) ?? '').split('|').flatMap((reading) => reading.trim() || []);
  if (readings.length > 0) return { kind: 'clarify', readings };

  const [sql, another] = new Set(queries.map((query) => query.trim().replace(/\s*;$/, '')));
  if (another) return { kind: 'unusable', problem: 'The reply held several queries. Give only one.' };
  return sql ? { kind: 'sql', sql } : { kind: 'unusable', problem: 'The reply held no query.' };
}

/** True once a reply that is still being written has all that `readReply` needs. */
export function isReplyComplete(text: string, dialect: Dialect): boolean {
  const { queries, prose, isClosed } = findSql(withoutThinking(text), dialect);
  if (queries.length > 0) return isClosed;
  return text.endsWith('\n') && [DECLINE_MARK, CLARIFY_MARK].some((mark) => afterMark(mark, prose));
}

/** Some servers leave the opening tag in the prompt, so that only the closing one is in the reply. */
export function withoutThinking(text: string): string {
  if (/^\s*<think(ing)?>/.test(text)) return /<\/think(?:ing)?>(.*)/s.exec(text)?.[1] ?? '';
  return /(?:^|\n)<\/think(?:ing)?>(.*)/s.exec(text)?.[1] ?? text;
}

function afterMark(mark: string, prose: string): string | undefined {
  return new RegExp(`^[ \\t*"]*${mark}[*\\s]*(.*)`, 'im').exec(prose)?.[1];
}
