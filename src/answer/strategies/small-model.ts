import type { Message } from '../../model/model.ts';
import { buildPrompt, type PromptParts } from '../../prompt/build-prompt.ts';
import { compactPrompt } from '../../prompt/small-model/compact-prompt.ts';
import { focusedPrompt, focusTables } from '../../prompt/small-model/focused-prompt.ts';
import type { Strategy } from './strategy.ts';
import { holdsText, subjectOf } from './unknown-words.ts';

type Form = (parts: PromptParts) => Message[];

/** For a model of a few billion parameters. It slips often and makes little of advice, so code and a vote correct it. */
export const SMALL_MODEL_STRATEGY: Strategy = {
  prompts(parts) {
    const [first, ...others] = formsFor(parts);
    return {
      first: first(parts),
      others: others.map((form) => () => form(parts)),
      fullest: () => fullPrompt(parts),
      // The compact prompt has room for every example.
      examples: parts.examples,
    };
  },
  declines: 'when-asked',
  choosesWithCare: false,
  // A small model that has made the same mistake twice makes it again, and each call is slow.
  retriesSameFailure: false,
  // A small model misplaces names all the time, so a mended name says little against a query.
  trustsMendedQueries: true,
};

const fullPrompt: Form = (parts) => buildPrompt(parts).messages;

/**
 * A small model reads slowly and gains from seeing less, so it starts with the shortest prompt that holds what the
 * question may need. The focused one lacks the examples that people taught.
 */
function formsFor(parts: PromptParts): [Form, ...Form[]] {
  // Only the full prompt offers metrics, and a query that goes without them would outvote one that calls them.
  if (parts.definitions?.hints.length)
    return [fullPrompt, (all) => fullPrompt({ ...all, examples: all.examples.slice(0, 1) })];
  if (needsFullPrompt(parts)) return [fullPrompt, compactPrompt, focusedPrompt];
  const isTaught = parts.examples.some(({ id }) => id);
  return isTaught ? [compactPrompt, focusedPrompt, fullPrompt] : [focusedPrompt, compactPrompt, fullPrompt];
}

/**
 * Only the full prompt lists the keys in JSON, and teaches BlendSQL, which prose or an unknown word may call for. The
 * words of another language cannot choose the tables for a shorter one.
 */
function needsFullPrompt(parts: PromptParts): boolean {
  const tables = focusTables(parts);
  const { words, unknown, isEnglish } = subjectOf(parts);
  const hasJson = tables.some((table) => parts.profiles.get(table)?.some(({ jsonPaths }) => jsonPaths.length > 0));
  const mayNeedBlendSql = unknown.length > 0 || tables.some((table) => holdsText(table, parts));
  const isForeign = !isEnglish && unknown.length > words.length / 2;
  return hasJson || isForeign || (mayNeedBlendSql && parts.lesson !== 'none');
}
