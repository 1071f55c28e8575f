import { countTokens as count } from 'gpt-tokenizer/encoding/o200k_base';
import type { Message } from '../model/model.ts';

/** A chat template puts about this many tokens around each message. */
const MESSAGE_TOKENS = 4;
const SPECIAL_TOKENS_ARE_TEXT = { disallowedSpecial: new Set<string>() };

/** Counts with OpenAI's tokenizer. Other models' own counts run up to a third higher. */
export function countTokens(text: string): number {
  return count(text, SPECIAL_TOKENS_ARE_TEXT);
}

export function countMessageTokens(messages: Message[]): number {
  return messages.reduce((sum, { content }) => sum + MESSAGE_TOKENS + countTokens(content), 0);
}
