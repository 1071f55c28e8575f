import type { KnownBlock } from '@slack/types';
import type { Member } from '../../app/access.ts';
import { unfinishedRecalls } from '../../app/review/corrections.ts';
import { type PrivateExample, reviewQueue, reviewStatus } from '../../app/review/examples.ts';
import { clip } from '../../core/text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { actions, header, joined, paragraph, preformatted, run, smallPrint } from '../messages/blocks.ts';
import { button } from '../messages/buttons.ts';
import { counted } from '../messages/notices.ts';
import { MAX_INPUT_CHARS } from '../review/forms.ts';
import type { SlackParts } from '../slack-parts.ts';

export const REVIEW_ACTION = /^review_(?:verify|edit|retire|correct|related)$/;

const MAX_SHOWN = 7;
const MAX_PRIVATE = 2;
const MAX_COMMENTS = 3;
const MAX_TEXT_CHARS = 1000;
const MAX_RECALLS = 2;

/** It lists fewer examples by the room that the inbox's blocks take. Each example has two. */
export async function reviewSection(parts: SlackParts, admin: Member, inboxBlocks: number): Promise<KnownBlock[]> {
  const { items, total } = await reviewQueue(parts, admin);
  // These buttons are for an admin who closed the list of answers in doubt that follows a recall.
  const recalls = (await unfinishedRecalls(parts, admin, MAX_RECALLS)).map(({ questionId, inDoubt }) =>
    actions(button('review_related', `List ${counted(inDoubt, 'answer')} in doubt`, questionId)),
  );
  if (total === 0 && recalls.length === 0) return [];

  // Only a few private examples are shown, so that they do not crowd out those that this admin can judge.
  const leftOut = items.filter((item) => !('sql' in item)).slice(MAX_PRIVATE);
  const shown = items.filter((item) => !leftOut.includes(item)).slice(0, MAX_SHOWN - Math.floor(inboxBlocks / 2));
  const rest = `${counted(total - shown.length, 'further example')} can be reviewed after these, by an admin who is in their conversation, or with "askrows examples review".`;
  return [
    header('To review'),
    ...recalls,
    ...shown.flatMap((item) => ('sql' in item ? exampleBlocks(item) : privateBlocks(item))),
    ...(total > shown.length ? [smallPrint(rest)] : []),
  ];
}

function exampleBlocks(example: Reviewed): KnownBlock[] {
  const { id, question, sql, database, problem, objections } = example;
  const lines = [run(clip(question, MAX_TEXT_CHARS), 'bold'), run(`\n${database} · ${reviewStatus(example)}`)];
  if (problem) lines.push(run(`\n${clip(problem, MAX_TEXT_CHARS)}`));
  for (const { comment } of objections.filter((one) => one.comment).slice(0, MAX_COMMENTS))
    lines.push(run(`\n👎 ${comment}`, 'italic'));
  const buttons = [
    ...(problem === null ? [button('review_verify', 'Verify', id)] : []),
    button('review_edit', 'Edit', id),
    button('review_retire', 'Retire', id),
    ...objections.slice(0, 1).map(({ questionId }) => button('review_correct', 'Correct the answer', questionId)),
  ];
  return [joined(paragraph(...lines), preformatted(clip(sql, MAX_INPUT_CHARS))), actions(...buttons)];
}

function privateBlocks({ id, database, reviewStatus }: PrivateExample): KnownBlock[] {
  return [
    paragraph(run('From a private conversation that you are not in', 'italic'), run(`\n${database} · ${reviewStatus}`)),
    actions(button('review_retire', 'Retire', id)),
  ];
}
