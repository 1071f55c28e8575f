import {
  type ChatHistoryItem,
  JinjaTemplateChatWrapper,
  type LlamaModel,
  LlamaText,
  resolveChatWrapper,
  SpecialTokensText,
  type Token,
} from 'node-llama-cpp';
import type { Message } from '../model.ts';

/** Turns messages into the tokens after which the model replies. A marker that stands in a message stays text. */
export type ChatFormat = (messages: Message[]) => Token[];

export function chatFormatOf(model: LlamaModel): ChatFormat {
  const { general, tokenizer } = model.fileInfo.metadata;
  if (general.architecture === 'smollm3') return (messages) => smolLm3Prompt(messages).tokenize(model.tokenizer);

  // The file's own template is the one that the model was trained with; the library's stock ones only resemble it.
  const template = tokenizer.chat_template;
  const wrapper = template ? new JinjaTemplateChatWrapper({ template, reasoning: false }) : resolveChatWrapper(model);
  return (messages) => {
    const chatHistory = messages.map(
      ({ role, content }): ChatHistoryItem =>
        role === 'assistant' ? { type: 'model', response: [content] } : { type: role, text: content },
    );
    chatHistory.push({ type: 'model', response: [] });
    return wrapper.generateContextState({ chatHistory }).contextText.tokenize(model.tokenizer);
  };
}

/**
 * What SmolLM3's template gives with `/no_think` and `/system_override`. Left to itself, it would open each prompt with
 * this machine's date, which may not be the asker's, and which would undo all saved work once a day.
 */
function smolLm3Prompt(messages: Message[]): LlamaText {
  const opening = (role: Message['role']) =>
    new SpecialTokensText(`<|im_start|>${role}\n${role === 'assistant' ? '<think>\n\n</think>\n' : ''}`);
  const turns = messages.flatMap(({ role, content }) => [
    opening(role),
    content,
    new SpecialTokensText('<|im_end|>\n'),
  ]);
  return LlamaText(...turns, opening('assistant'));
}
