import type { KnownBlock } from '@slack/types';
import { clip } from '../messages/clip.ts';
import { bullets, header, run } from '../messages/rich-text.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { Viewer } from './section.ts';

const MAX_ANSWERS = 5;
const MAX_QUESTION_CHARS = 200;

/** Links and no rows, so that Slack decides who can still read an answer. */
export async function answersSection({ store, workspace }: SlackParts, viewer: Viewer): Promise<KnownBlock[]> {
  const databases = viewer.open.map(({ database }) => database);
  const answers = await store.questions.recentAnswers(viewer.userId, databases, MAX_ANSWERS);
  if (answers.length === 0) return [];
  const items = answers.map(({ question, database, channelId, threadTs, ts }) => {
    const url = new URL(`archives/${channelId}/p${ts.replace('.', '')}`, workspace.url);
    if (threadTs) url.search = `thread_ts=${threadTs}&cid=${channelId}`;
    return [{ type: 'link', url: url.href, text: clip(question, MAX_QUESTION_CHARS) } as const, run(` · ${database}`)];
  });
  return [header('Your recent answers'), bullets(items)];
}
