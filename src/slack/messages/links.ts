import type { RichTextLink } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Workspace } from '../workspace.ts';

const MAX_QUESTION_CHARS = 200;

interface Posted {
  channelId: string;
  threadTs: string | null;
  ts: string;
}

/** Slack decides who can open it. */
export function messageUrl(workspace: Workspace, { channelId, threadTs, ts }: Posted): string {
  const url = new URL(`archives/${channelId}/p${ts.replace('.', '')}`, workspace.url);
  if (threadTs) url.search = `thread_ts=${threadTs}&cid=${channelId}`;
  return url.href;
}

export function answerLink(workspace: Workspace, answer: Posted & { question: string }): RichTextLink {
  return { type: 'link', url: messageUrl(workspace, answer), text: clip(answer.question, MAX_QUESTION_CHARS) };
}
