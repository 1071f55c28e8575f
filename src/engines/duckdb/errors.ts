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
