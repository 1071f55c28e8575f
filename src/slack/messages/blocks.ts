import type { ActionsBlock, Button, InputBlock, KnownBlock, RichTextBlock, RichTextElement } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Workspace } from '../workspace.ts';

const MAX_QUESTION_CHARS = 200;

// The builders of blocks take literal text, in which nothing can ping, link or break out.

export function run(text: string, style?: 'bold' | 'italic' | 'code') {
  return { type: 'text', text, ...(style && { style: { [style]: true } }) } as const;
}

export function channelLink(channelId: string): RichTextElement {
  return { type: 'channel', channel_id: channelId };
}

export function paragraph(...elements: RichTextElement[]): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] };
}

export function bullets(items: RichTextElement[][]): RichTextBlock {
  const elements = items.map((item) => ({ type: 'rich_text_section' as const, elements: item }));
  return { type: 'rich_text', elements: [{ type: 'rich_text_list', style: 'bullet', elements }] };
}

/** Joins rich texts into one block, since a view may have only so many. */
export function joined(...pieces: RichTextBlock[]): RichTextBlock {
  return { type: 'rich_text', elements: pieces.flatMap(({ elements }) => elements) };
}

export function actions(...elements: Button[]): ActionsBlock {
  return { type: 'actions', elements };
}

/** A form's field. Its block and its element share one id. */
export function input(label: string, element: InputBlock['element']): InputBlock {
  return { type: 'input', block_id: element.action_id, label: plain(label), element };
}

export function smallPrint(...texts: string[]): KnownBlock {
  return { type: 'context', elements: texts.map(literal) };
}

export function header(text: string): KnownBlock {
  return { type: 'header', text: literal(text) };
}

export function preformatted(text: string): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_preformatted', elements: [run(text)] }] };
}

export function plain(text: string) {
  return { type: 'plain_text', text } as const;
}

/** Plain text from outside, in which `:smile:` stays as it is. */
export function literal(text: string) {
  return { ...plain(text), emoji: false };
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

export function answerLink(workspace: Workspace, answer: Posted & { question: string }): RichTextElement {
  return { type: 'link', url: messageUrl(workspace, answer), text: clip(answer.question, MAX_QUESTION_CHARS) };
}

export function noticeBlock(markup: string): KnownBlock {
  return { type: 'section', text: { type: 'mrkdwn', text: markup, verbatim: true } };
}
