import type { Button, KnownBlock, RichTextElement } from '@slack/types';
import { isReadable, type MayRead, readableBy } from '../../app/access.ts';
import { standingWords } from '../../app/review/examples.ts';
import { clip } from '../../core/text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { header, paragraph, preformatted, run, smallPrint } from '../messages/blocks.ts';
import { button } from '../messages/buttons.ts';
import { counted } from '../messages/notices.ts';
import { MAX_INPUT_CHARS } from '../review/forms.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { Viewer } from './home.ts';

export const REVIEW_ACTION = /^review_(?:verify|edit|retire|correct|related)$/;

const MAX_SHOWN = 7;
const MAX_UNREADABLE = 2;
const LOOKED_AT = 200;
const MAX_COMMENTS = 3;
const MAX_TEXT_CHARS = 1000;
const MAX_RECALLS = 2;
const RECALL_MS = 7 * 24 * 3_600_000;

export async function reviewSection(parts: SlackParts, { userId, isAdmin }: Viewer): Promise<KnownBlock[]> {
  if (!isAdmin) return [];
  const { items, total } = await parts.store.review.waiting(parts.databases.names(), LOOKED_AT);
  const recalls = await unmarked(parts);
  if (total === 0) return recalls.length > 0 ? [header('To review'), ...recalls] : [];

  const mayRead = await readableBy(parts, userId);
  // Those that this admin cannot judge must not crowd out those that they can.
  const blind = items.filter((item) => !isReadable(item, mayRead) && needsAdmin(item)).slice(0, MAX_UNREADABLE);
  const shown = items.filter((item) => isReadable(item, mayRead) || blind.includes(item)).slice(0, MAX_SHOWN);
  const rest = `${counted(total - shown.length, 'further example')} can be reviewed after these, by an admin who is in their conversation, or with "askrows examples review".`;
  return [
    header('To review'),
    ...recalls,
    ...shown.flatMap((item) => (blind.includes(item) ? blindBlocks(item) : exampleBlocks(item, mayRead))),
    ...(total > shown.length ? [smallPrint(rest)] : []),
  ];
}

function needsAdmin({ status, problem, conflict }: Reviewed): boolean {
  return status !== 'active' || problem !== null || conflict !== null;
}

function exampleBlocks(example: Reviewed, mayRead: MayRead): KnownBlock[] {
  const { id, question, sql, database, problem } = example;
  const objections = example.objections.filter(mayRead);
  const lines: RichTextElement[] = [
    run(clip(question, MAX_TEXT_CHARS), 'bold'),
    run(`\n${database} · ${standingWords(example)}`),
  ];
  if (problem) lines.push(run(`\n${clip(problem, MAX_TEXT_CHARS)}`));
  for (const { comment } of objections.filter((one) => one.comment).slice(0, MAX_COMMENTS))
    lines.push(run(`\n👎 ${comment}`, 'italic'));
  // One block, as the tab has few to spare.
  const text = paragraph(...lines);
  text.elements.push(...preformatted(clip(sql, MAX_INPUT_CHARS)).elements);
  const buttons: Button[] = [
    ...(problem === null ? [button('review_verify', 'Verify', id)] : []),
    button('review_edit', 'Edit', id),
    button('review_retire', 'Retire', id),
    ...objections.slice(0, 1).map(({ questionId }) => button('review_correct', 'Correct the answer', questionId)),
  ];
  return [text, { type: 'actions', elements: buttons }];
}

function blindBlocks(example: Reviewed): KnownBlock[] {
  return [
    paragraph(
      run('From a private conversation that you are not in', 'italic'),
      run(`\n${example.database} · ${standingWords(example)}`),
    ),
    { type: 'actions', elements: [button('review_retire', 'Retire', example.id)] },
  ];
}

/** For an admin who closed the list that a recall ends in. */
async function unmarked({ store }: SlackParts): Promise<KnownBlock[]> {
  const blocks: KnownBlock[] = [];
  for (const id of await store.recalls.since(Date.now() - RECALL_MS, 10 * MAX_RECALLS)) {
    const { length } = await store.recalls.related(id);
    if (length === 0) continue;
    const list = button('review_related', `List ${counted(length, 'answer')} in doubt`, id);
    if (blocks.push({ type: 'actions', elements: [list] }) === MAX_RECALLS) break;
  }
  return blocks;
}
