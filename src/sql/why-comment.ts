import type { Dialect } from './dialect.ts';
import { commentsIn } from './tokens.ts';

// A plain query asks what drove its figure's change in a comment that names two periods: `-- why 2026-02 2026-03`.

/** A remark such as `-- why we join twice` is no mark. */
const MARK = /^[ \t]*--[ \t]*why:?((?:[ \t,]+(?:\d[\w./-]*|Q[1-4]|vs\.?|to|and))+)[ \t\r]*$/im;

/** The periods that a query's mark names, as they were written. There should be two. Undefined if it has no mark. */
export function periodsInComment(sql: string, dialect: Dialect): string[] | undefined {
  const [, words] = (/why/i.test(sql) && MARK.exec(commentsIn(sql, dialect))) || [];
  return words?.replace(/[ \t]+(?=Q\d)/gi, '-').match(/\d[\w./-]*/g) ?? undefined;
}

export function askingWhy(periods: string[], sql: string): string {
  return `-- why ${periods.join(' ')}\n${sql}`;
}
