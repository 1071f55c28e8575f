import type { QueryErrorCode } from '../../sql/query-error.ts';

/** A child sends `ready` once, then one reply for each request. */
export type ChildMessage =
  | { kind: 'ready' }
  | { kind: 'value'; value: unknown }
  | { kind: 'error'; code: QueryErrorCode; message: string; withoutValues: string; isTemporary: boolean };

/** What the watchdog writes to standard error before it kills its process. */
export const OUT_OF_MEMORY = 'askrows: memory limit';
