import type { ModalView } from '@slack/types';
import { checkQuestion } from '../../answer/prompter.ts';
import { asMember, isReadable, readableBy } from '../../app/access.ts';
import { distinct, openBindings } from '../../app/grants.ts';
import { tryCorrection } from '../../app/review/corrections.ts';
import { verifyExample } from '../../app/review/examples.ts';
import { UserError } from '../../core/errors.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { publishHome } from '../home/home.ts';
import { ackOnceDone, type Click, clickedValue, openModal, type Saving } from '../listeners/click.ts';
import { asCode, smallPrint } from '../messages/blocks.ts';
import { refusalNotice } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { correctionForm, ONLY_ADMINS, relatedForm } from './correction-form.ts';
import {
  closingPage,
  type FormHandler,
  formPage,
  MAX_INPUT_CHARS,
  type Preview,
  previewBlocks,
  sealOf,
  textInput,
} from './forms.ts';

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

export const EDIT_FORM = 'edit_form';
export const SETTLED = 'That example has been settled or withdrawn meanwhile.';

export function editForm(
  { id, question, sql }: Pick<Reviewed, 'id' | 'question' | 'sql'>,
  preview?: Preview,
): ModalView {
  const form = { id: EDIT_FORM, title: 'Edit the example', submit: 'Run', close: 'Cancel' };
  return formPage(form, { id }, preview, [
    textInput('question', 'Question', question, { maxChars: MAX_QUESTION_CHARS }),
    textInput('sql', 'SQL', sql, {}),
    ...(preview?.blocks ?? []),
    smallPrint('Once you have seen its result and confirmed it, it takes the place of the old one, as verified.'),
  ]);
}

/** The example, if it is still to be reviewed and this person is an admin who may read it. */
export async function readableExample(
  parts: SlackParts,
  id: string,
  userId: string,
): Promise<Reviewed | { notice: string }> {
  const [[example], isAdmin, mayRead] = await Promise.all([
    parts.store.review.find(id),
    parts.directory.isAdmin(userId),
    readableBy(parts, userId),
  ]);
  if (!isAdmin) return { notice: ONLY_ADMINS };
  if (!example || example.status === 'retired') return { notice: SETTLED };
  return isReadable(example, mayRead)
    ? example
    : { notice: 'That example is from a conversation that you are not in.' };
}

export const submitEdit: FormHandler = async (parts, { userId, state, typed }) => {
  const [example, open] = await Promise.all([
    readableExample(parts, state.id ?? '', userId),
    openBindings(parts, asMember(userId)),
  ]);
  if ('notice' in example) return example;
  if ('refusal' in open) return { notice: refusalNotice(parts, open.refusal) };
  const changed = { question: typed('question'), sql: typed('sql') };
  checkQuestion(changed.question);
  const scopes = distinct(open).filter(({ database }) => database === example.database);
  if (scopes.length === 0)
    return { notice: `To run this, join a channel that is bound to ${asCode(example.database)}.` };
  const database = parts.databases.get(example.database);
  // They may be in several channels, each limited to other tables.
  const answer = await Promise.any(scopes.map(({ only }) => tryCorrection(database, { sql: changed.sql, only }))).catch(
    ({ errors }: AggregateError) => Promise.reject(errors.find((error) => !(error instanceof UserError)) ?? errors[0]),
  );
  const seal = sealOf(changed.sql);
  if (state.seal !== seal) return editForm({ id: example.id, ...changed }, { seal, blocks: previewBlocks(answer) });
  await parts.store.review.edit(example, { ...changed, basisId: answer.basisId }, userId);
  await publishHome(parts, userId).catch((error) =>
    parts.logger.warn({ error: loggable(error) }, 'Could not show Home'),
  );
  return closingPage('Saved', 'The example is verified.');
};
