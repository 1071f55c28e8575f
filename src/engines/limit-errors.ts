import { QueryError } from '../sql/query-error.ts';

export function timeoutError(timeoutMs: number): QueryError {
  return new QueryError(
    'timeout',
    `The query was stopped at the time limit of ${timeoutMs / 1000} s. ` +
      'Ask about less data, or have ASKROWS_QUERY_TIMEOUT_MS raised.',
  );
}

export function memoryError(memoryMb: number): QueryError {
  return new QueryError(
    'too-large',
    `The query was stopped at the memory limit of ${memoryMb} MB. ` +
      'Ask about less data, or have ASKROWS_QUERY_MEMORY_MB raised.',
  );
}

export function rowSizeError(maxBytes: number): QueryError {
  return new QueryError(
    'too-large',
    `The result's first row is over the limit of ${maxBytes} bytes. ` +
      'Ask for fewer or shorter values, or have ASKROWS_MAX_RESULT_BYTES raised.',
  );
}
