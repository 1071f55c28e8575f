import type { ModalView } from '@slack/types';
import { answerLink, bullets, paragraph, plain, run, smallPrint } from '../messages/blocks.ts';
import { counted } from '../messages/notices.ts';
import { readableBy } from '../readable.ts';
import type { SlackParts } from '../slack-parts.ts';
import { closingPage } from './form-parts.ts';
import type { FormHandler } from './reply-to-form.ts';

export const RELATED_FORM = 'related_form';
export const ONLY_ADMINS = 'Only an admin can do that.';

const MAX_LISTED = 40;

/** The answers that a recall casts doubt on. Those that this admin may not read are only counted. */
export async function relatedForm(parts: SlackParts, questionId: string, adminId: string): Promise<ModalView> {
  const related = await parts.store.recalls.related(questionId);
  if (related.length === 0)
    return closingPage('Recalled', 'The answer is recalled. No unmarked answer ran its SQL or leaned on its example.');
  const readable = related.filter(await readableBy(parts, adminId).catch(() => () => false));
  const items = readable
    .slice(0, MAX_LISTED)
    .map((answer) => [
      answerLink(parts.workspace, answer),
      run(answer.ranSql ? ' · ran that SQL' : ' · leaned on that example'),
    ]);
  if (readable.length > MAX_LISTED) items.push([run(`${readable.length - MAX_LISTED} earlier ones`)]);
  if (readable.length < related.length)
    items.push([run(`${related.length - readable.length} in conversations that you are not in`)]);
  return {
    type: 'modal',
    callback_id: RELATED_FORM,
    private_metadata: JSON.stringify({ questionId }),
    title: plain('Recalled'),
    submit: plain('Mark them all'),
    close: plain('Not now'),
    blocks: [
      paragraph(run(`The answer is recalled. ${counted(related.length, 'other answer')} may be wrong too:`)),
      bullets(items),
      smallPrint('Marking says so on each message, tells its asker, pauses its schedules and disputes its example.'),
    ],
  };
}

export const submitRelated: FormHandler = async ({ store, directory }, { userId, state }) => {
  if (!(await directory.isAdmin(userId))) return { notice: ONLY_ADMINS };
  const count = await store.recalls.markRelated(state.questionId ?? '');
  return closingPage('Marked', `${counted(count, 'answer')} marked. Slack lets me update about 20 messages a minute.`);
};
