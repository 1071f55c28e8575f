import type { ContextBlock, HeaderBlock, RichTextBlock, RichTextElement, RichTextText } from '@slack/types';

// These take literal text, in which nothing can ping, link or break out.

export function run(text: string, style?: 'bold' | 'italic' | 'code'): RichTextText {
  return { type: 'text', text, ...(style && { style: { [style]: true } }) };
}

export function paragraph(...elements: RichTextElement[]): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] };
}

export function bullets(items: RichTextElement[][]): RichTextBlock {
  const elements = items.map((item) => ({ type: 'rich_text_section' as const, elements: item }));
  return { type: 'rich_text', elements: [{ type: 'rich_text_list', style: 'bullet', elements }] };
}

export function smallPrint(...texts: string[]): ContextBlock {
  return { type: 'context', elements: texts.map((text) => ({ type: 'plain_text', text, emoji: false })) };
}

export function header(text: string): HeaderBlock {
  return { type: 'header', text: { type: 'plain_text', text, emoji: false } };
}

export function preformatted(text: string): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_preformatted', elements: [run(text)] }] };
}

export function plain(text: string) {
  return { type: 'plain_text', text } as const;
}
