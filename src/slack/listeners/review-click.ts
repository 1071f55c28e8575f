import { verifyExample } from '../../app/review/verify-example.ts';
import { publishHome } from '../home/publish-home.ts';
import { correctionForm } from '../review/correction-form.ts';
import { editForm, readableExample, SETTLED } from '../review/edit-form.ts';
import { MAX_INPUT_CHARS } from '../review/form-parts.ts';
import { ONLY_ADMINS, relatedForm } from '../review/related-form.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceDone, type Click, clickedValue, openModal, type Saving } from './click.ts';

/** A click in the Home tab's review list. What came of it is said at the top of the tab. */
export async function reviewClick(parts: SlackParts, click: Click): Promise<void> {
  const result = await ackOnceDone(parts, click.ack, act(parts, click));
  if ('notice' in result) await publishHome(parts, click.body.user.id, result.notice);
}

async function act(parts: SlackParts, click: Click): Saving {
  const { review } = parts.store;
  const [userId, id, action] = [click.body.user.id, clickedValue(click) ?? '', click.action.action_id];
  if (action === 'review_verify' || action === 'review_edit') {
    const example = await readableExample(parts, id, userId);
    if ('notice' in example) return example;
    if (action === 'review_edit') {
      const fits = example.sql.length <= MAX_INPUT_CHARS;
      return fits
        ? openModal(parts, click, editForm(example))
        : { notice: 'That SQL is too long for a form. Use `askrows examples edit`.' };
    }
    if (example.problem !== null) return { notice: 'That example no longer runs. Edit or retire it.' };
    await verifyExample(parts.store, parts.databases.get(example.database), example, userId);
    return { notice: 'Verified.' };
  }
  if (!(await parts.directory.isAdmin(userId))) return { notice: ONLY_ADMINS };
  if (action === 'review_correct') return openModal(parts, click, correctionForm({ questionId: id }));
  if (action === 'review_related') return openModal(parts, click, await relatedForm(parts, id, userId));
  const [example] = await review.find(id);
  if (!example) return { notice: SETTLED };
  await review.retire(example);
  return { notice: 'Retired.' };
}
