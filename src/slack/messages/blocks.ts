import type {
  ContextBlock,
  HeaderBlock,
  RichTextBlock,
  RichTextElement,
  RichTextLink,
  RichTextText,
  SectionBlock,
} from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Workspace } from '../workspace.ts';

const MAX_QUESTION_CHARS = 200;

// The builders of blocks take literal text, in which nothing can ping, link or break out.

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

export function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Markup that shows a text as inline code, which a backtick or a line break would end. */
export function asCode(text: string): string {
  return `\`${escapeText(text).replaceAll('`', "'").replace(/\s+/g, ' ')}\``;
}

interface Posted {
  channelId: string;
  threadTs: string | null;
  ts: string;
}

/** The link to a message. Slack decides who can open it. */
export function messageUrl(workspace: Workspace, { channelId, threadTs, ts }: Posted): string {
  const url = new URL(`archives/${channelId}/p${ts.replace('.', '')}`, workspace.url);
  if (threadTs) url.search = `thread_ts=${threadTs}&cid=${channelId}`;
  return url.href;
}

export function answerLink(workspace: Workspace, answer: Posted & { question: string }): RichTextLink {
  return { type: 'link', url: messageUrl(workspace, answer), text: clip(answer.question, MAX_QUESTION_CHARS) };
}

export function noticeBlock(markup: string): SectionBlock {
  return { type: 'section', text: { type: 'mrkdwn', text: markup, verbatim: true } };
}
