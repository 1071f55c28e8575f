import { buildPrompt } from '../../prompt/build-prompt.ts';
import { compactPrompt } from '../../prompt/small-model/compact-prompt.ts';
import { focusedPrompt } from '../../prompt/small-model/focused-prompt.ts';
import type { Strategy } from './strategy.ts';

/** For a model of a few billion parameters. It slips often and makes little of advice, so code and a vote correct it. */
export const SMALL_MODEL_STRATEGY: Strategy = {
  firstPrompt: buildPrompt,
  // A small model gains from seeing less, so each prompt shows less of the schema than the one before.
  opinionPrompts: (parts) => [() => compactPrompt(parts), () => focusedPrompt(parts)],
  // The compact prompt has room for every example.
  examplesSeen: (parts) => parts.examples,
  declinesByItself: false,
  choosesWithCare: false,
  // A small model that has made the same mistake twice makes it again, and each call is slow.
  retriesSameFailure: false,
  // A small model misplaces names all the time, so a mended name says little against a query.
  trustsMendedQueries: true,
};
