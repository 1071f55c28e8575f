import type { Cause } from '../answer/cause.ts';

/** The endings that count as failures. A question that was stopped, or that waits for its asker, is not one. */
export const FAILURE_WORDS: Record<
  Exclude<Cause, 'stopped'> | 'declined' | 'refused' | 'failed' | 'cancelled' | 'undeliverable',
  string
> = {
  declined: 'The model found no way to answer',
  'no-query': 'The model wrote no usable query',
  'may-not-read': 'It needed text to be read, which the sharing level forbids',
  'query-invalid': 'The database rejected the query',
  'query-not-allowed': 'The query named something unknown or hidden',
  'query-not-read-only': 'The query was not read-only',
  'query-timeout': 'The query took too long',
  'query-too-large': 'The query needed too much memory, or too many model calls',
  'query-unavailable': 'The database was busy or could not be used',
  'query-away': 'The database stayed out of reach',
  'model-bad-key': "The model's provider turned down the key",
  'model-no-credit': "The account at the model's provider has no credit",
  'model-unknown-model': 'The provider does not know the model',
  'model-over-budget': "The channel's daily token budget was used up",
  'model-rate-limited': "The model's provider limited the rate",
  'model-stalled': 'The model took too long',
  'model-cut-off': "The model's reply was cut off",
  'model-prompt-too-long': 'The prompt was too long for the model',
  'model-refused': 'The model refused',
  'model-unavailable': 'The model could not be used',
  'model-away': 'The model kept failing, or stayed out of reach',
  'store-away': "The bot's store stayed out of reach",
  'access-changed': 'Access changed before the answer',
  'workers-died': 'Workers kept dying on the question',
  bug: "An error in askrows; see the bot's log",
  refused: 'The question or its query was refused',
  failed: 'Another failure',
  cancelled: 'Turned away: no access, no binding, too many questions, or a call for help',
  undeliverable: 'Slack would not take the answer',
};
