import { ModelError } from '../model/model.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Cause, Warning } from '../store/outcome.ts';

/** The warnings about how a query was written, which are as true of its hundredth run as of its first. */
const LASTING = new Set<Warning['kind']>([
  'repaired',
  'mended',
  'unconfirmed',
  'no-table',
  'note-did-not-fit',
  'note-withheld',
]);

/** The cause to record when this error ends a question. Undefined if it came from neither a model nor a database. */
export function causeOf(error: unknown): Cause | undefined {
  if (error instanceof QueryError) return error.isTemporary ? 'query-away' : `query-${error.code}`;
  if (!(error instanceof ModelError)) return undefined;
  return error.isTemporary && error.code !== 'rate-limited' ? 'model-away' : `model-${error.code}`;
}

/** The warnings that still hold when a query runs on later data. Those about the data have to be found afresh. */
export function lastingWarnings(warnings: Warning[]): Warning[] {
  return warnings.flatMap((warning): Warning[] => {
    if (warning.kind === 'disagreed') return [{ kind: 'disagreed', isFromFirstRun: true }];
    return LASTING.has(warning.kind) ? [warning] : [];
  });
}
