/** A mistake that the person can put right. Its message says how, and is shown without a stack trace. */
export class UserError extends Error {
  override name = 'UserError';
}
