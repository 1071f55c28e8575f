import type { Model } from '../../model/model.ts';
import { buildPrompt, type PromptParts } from '../../prompt/build-prompt.ts';
import { yamlIn } from '../../prompt/drafting.ts';
import { withoutThinking } from '../../prompt/read-reply.ts';

/**
 * Has a model write definitions, and resolves to their YAML. It sees the database just as it would for a question, so
 * hiding and the sharing level hold.
 */
export async function askForDraft(
  model: Model,
  parts: PromptParts,
  { instructions, request, signal }: { instructions: string; request: string; signal?: AbortSignal },
): Promise<string> {
  const plain = { ...parts, question: request, examples: [], definitions: undefined, wordings: [] };
  const { messages } = buildPrompt(plain, { instructions, addsValues: true });
  return yamlIn(withoutThinking((await model.complete({ messages, signal })).text));
}
