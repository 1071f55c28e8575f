import type { KnownBlock } from '@slack/types';
import { answerLink, bullets, header, run } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { Viewer } from './section.ts';

const MAX_ANSWERS = 5;

/** Links and no rows, so that Slack decides who can still read an answer. */
export async function answersSection({ store, workspace }: SlackParts, viewer: Viewer): Promise<KnownBlock[]> {
  const databases = viewer.open.map(({ database }) => database);
  const answers = await store.questions.recentAnswers(viewer.userId, databases, MAX_ANSWERS);
  if (answers.length === 0) return [];
  const items = answers.map((answer) => [answerLink(workspace, answer), run(` · ${answer.database}`)]);
  return [header('Your recent answers'), bullets(items)];
}
