import { randomUUID } from 'node:crypto';
import { countTokens } from 'gpt-tokenizer/encoding/o200k_base';
import type { Message } from './model.ts';
import type { TokenCounts } from './read-response.ts';

// Some servers, Ollama among them, drop part of a prompt that is longer than their context window, and reply as usual.
// The only sign is their count of the prompt's tokens. A cache or another tokenizer can also lower that count, so a
// suspect count is settled by a second request, which no cache can serve and which is twice as long.

/** Ollama cuts a prompt to its window or to half of it, and its smallest default window is 2,048 tokens. */
const SMALLEST_USUAL_CUT_TOKENS = 1024;
/** Half of 512 tokens, which is the smallest window that people set by hand. */
const SMALLEST_CUT_TOKENS = 256;
/** A count below this share of our own lowest estimate is suspect. */
const SUSPECT_SHARE = 0.9;
/** No tokenizer needs less than this share of that estimate. */
const POSSIBLE_SHARE = 0.55;
const CHARACTERS_PER_TOKEN = 4;

/** Whether the server's count leaves a doubt that it read the whole prompt. */
export function mayBeCut(messages: Message[], { promptTokens, cachedTokens }: TokenCounts): boolean {
  // Windows are powers of two, and a cut prompt fills one, or half of one, to within a few tokens.
  const window = 2 ** Math.round(Math.log2(promptTokens));
  const fillsWindow = window >= SMALLEST_CUT_TOKENS && Math.abs(promptTokens - window) <= 2;
  // A server whose tokenizer counts higher than ours fills its window with what looks like enough.
  if (fillsWindow && window > SMALLEST_USUAL_CUT_TOKENS) return true;
  // Any other small count is what a cache left to be read, or a figure that a gateway made up.
  if (!fillsWindow && promptTokens < SMALLEST_USUAL_CUT_TOKENS) return false;
  return isBelow(promptTokens + cachedTokens, SUSPECT_SHARE, messages);
}

/** The same prompt after a copy of its own text, with a start that no cache has seen. */
export function doubledPrompt(messages: Message[]): Message[] {
  const padding = `${randomUUID()}\n${textOf(messages)}\n`;
  return messages.map((message, at) => (at === 0 ? { ...message, content: padding + message.content } : message));
}

/** A server that reads everything counts about twice as much for the doubled prompt. One that cuts cannot. */
export function readsWhole(doubled: Message[], first: TokenCounts, second: TokenCounts): boolean {
  const read = second.promptTokens + second.cachedTokens;
  return read > 1.5 * first.promptTokens && !isBelow(read, POSSIBLE_SHARE, doubled);
}

export function textOf(messages: Message[]): string {
  return messages.map(({ content }) => content).join('\n');
}

/** Compares a count with a share of the lower of two estimates. The one by length costs nothing, so it comes first. */
function isBelow(tokens: number, share: number, messages: Message[]): boolean {
  const text = textOf(messages);
  return (
    tokens < (share * text.length) / CHARACTERS_PER_TOKEN &&
    tokens < share * countTokens(text, { disallowedSpecial: new Set() })
  );
}
