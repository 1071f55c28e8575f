import { hash } from 'node:crypto';
import type { Answered } from '../../answer/outcome.ts';
import type { Schedule } from '../../store/store.ts';

export function isWorthPosting({ postsWhen, lastDigest }: Schedule, answer: Answered): boolean {
  switch (postsWhen) {
    case 'always':
      return true;
    case 'rows':
      return answer.result.rows.length > 0 || answer.result.truncated;
    case 'changed':
      return lastDigest === null || lastDigest !== resultDigest(answer);
  }
}

/** The same for the same values. Null for a result that was cut or has expired, whose unseen rows may differ. */
export function resultDigest({ sql, result, isExpired }: Answered): string | null {
  if (result.truncated || isExpired) return null;
  const rows = result.rows.map((row) => JSON.stringify(row.map((cell) => cell?.text ?? null)));
  // Unless an order was asked for, a database may give the same rows in another.
  return hash('sha256', (/\border\s+by\b/i.test(sql) ? rows : rows.sort()).join('\n'));
}
