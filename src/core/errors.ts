/** A mistake that the person can put right. Its message says how, and is shown without a stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}

/**
 * The parts of an error that are safe to log. Client libraries attach whole requests to their errors, with passwords
 * and rows, and pino would log every property.
 */
export function loggableError(error: unknown): { name: string; message: string; code?: string; frames?: string[] } {
  if (!(error instanceof Error)) return { name: typeof error, message: 'A value that is not an error was thrown' };
  const stack = (error.stack ?? '').replace(error.message, '');
  return {
    name: error.name,
    message: error.message,
    code: 'code' in error ? String(error.code) : undefined,
    frames: stack.match(/(?<=^ {4}at ).+/gm)?.slice(0, 5),
  };
}
