import { QueryError } from '../../sql/query-error.ts';
import { memoryError } from '../engine.ts';

/** The kinds of error that are not the query's fault. `connectionError` puts them into words. */
const ENGINE_FAULTS = new Set(['Out of Memory', 'IO', 'FATAL', 'Serialization']);
/** The kinds of error that quote only names, types and syntax. Others may quote a value of a view or of statistics. */
const WORDING_FAULTS = new Set(['Parser', 'Syntax', 'Binder', 'Catalog', 'Not implemented', 'Mismatch Type']);

export interface DriverError {
  /** DuckDB's name for the kind of error, such as `Binder` or `Out of Memory`. */
  type: string;
  message: string;
}

/** Reads an error of a session, which reports them as JSON. Undefined for one that DuckDB did not raise. */
export function driverError(error: unknown): DriverError | undefined {
  const json = error instanceof Error ? /\{"exception_type".*\}/s.exec(error.message)?.[0] : undefined;
  if (!json) return undefined;
  const { exception_type: type, exception_message: message } = JSON.parse(json);
  return { type, message };
}

/** The `QueryError` for a fault of the query itself. Any other error is returned as it is. */
export function queryError(error: unknown, stage: 'prepare' | 'read'): unknown {
  const fault = driverError(error);
  if (!fault || ENGINE_FAULTS.has(fault.type)) return error;
  if (fault.type === 'Permission') return new QueryError('not-allowed', 'A query cannot reach files or the network.');
  // The hint on a missing name lists whatever is near it in the catalog, hidden or not.
  const detail = fault.type === 'Catalog' ? fault.message.replace(/\nDid you mean.*/s, '') : fault.message;
  const message = `${fault.type} Error: ${detail}`;
  const withoutValues = `${fault.type} Error: the query failed on one of the values that it read.`;
  const isFreeOfValues = stage === 'prepare' && WORDING_FAULTS.has(fault.type);
  return new QueryError('invalid', message, isFreeOfValues ? message : withoutValues);
}

/** The `QueryError` for a fault of the file or the machine. An error that DuckDB did not raise is returned as it is. */
export function connectionError(error: unknown, memoryMb: number): unknown {
  const fault = driverError(error);
  if (!fault) return error;
  if (fault.type === 'Out of Memory') return memoryError(memoryMb);
  const advice = 'Check that it is not damaged, and that the disk is not full.';
  return new QueryError('unavailable', `The database file cannot be read (${fault.type} error). ${advice}`);
}
