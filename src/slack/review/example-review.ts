import type { ModalView } from '@slack/types';
import { RefusedError, requireAdmin } from '../../app/access.ts';
import { editExample, readExample, retireExample, verifyExample } from '../../app/review/examples.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { publishHome } from '../home/home.ts';
import { ackOnceDone, type Click, clickedValue, clicker, openModal, type Saving } from '../listeners/click.ts';
import { smallPrint } from '../messages/blocks.ts';
import { refusalNotice } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { correctionForm, relatedForm } from './correction-form.ts';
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

export const EDIT_FORM = 'edit_form';

/** Handles a click in the Home tab's review list. What came of it is said at the top of the tab. */
export async function reviewClick(parts: SlackParts, click: Click): Promise<void> {
  const acting = act(parts, click).catch((error) => {
    if (!(error instanceof RefusedError)) throw error;
    return { notice: refusalNotice(parts, error.refusal) };
  });
  const result = await ackOnceDone(parts, click.ack, acting);
  if ('notice' in result) await publishHome(parts, click.body.user.id, result.notice);
}

export const submitEdit: FormHandler = async (parts, { member, state, typed }) => {
  const { id = '' } = state;
  const changed = { question: typed('question'), sql: typed('sql') };
  const seal = sealOf(changed.sql);
  const isConfirmed = state.seal === seal;
  const outcome = await editExample(parts, member, { id }, { ...changed, isConfirmed });
  if (!isConfirmed) return editForm({ id, ...changed }, { seal, blocks: previewBlocks(outcome) });
  await publishHome(parts, member.userId).catch((error) =>
    parts.logger.warn({ error: loggable(error) }, 'Could not show Home'),
  );
  return closingPage('Saved', 'The example is verified.');
};

async function act(parts: SlackParts, click: Click): Saving {
  const [admin, id] = [clicker(click), clickedValue(click) ?? ''];
  switch (click.action.action_id) {
    case 'review_verify': {
      const { problem } = await verifyExample(parts, admin, { id });
      return { notice: problem === null ? 'Verified.' : 'That example no longer runs. Edit or retire it.' };
    }
    case 'review_edit': {
      const example = await readExample(parts, admin, id);
      if (example.sql.length <= MAX_INPUT_CHARS) return openModal(parts, click, editForm(example));
      return { notice: 'That SQL is too long for a form. Use `askrows examples edit`.' };
    }
    case 'review_correct':
      await requireAdmin(parts, admin);
      return openModal(parts, click, correctionForm({ questionId: id }));
    case 'review_related':
      return openModal(parts, click, await relatedForm(parts, admin, id));
    default:
      await retireExample(parts, admin, id);
      return { notice: 'Retired.' };
  }
}

function editForm({ id, question, sql }: Pick<Reviewed, 'id' | 'question' | 'sql'>, preview?: Preview): ModalView {
  const form = { id: EDIT_FORM, title: 'Edit the example', submit: 'Run', close: 'Cancel' };
  return formPage(form, { id }, preview, [
    textInput('question', 'Question', question, { maxChars: MAX_QUESTION_CHARS }),
    textInput('sql', 'SQL', sql, {}),
    ...(preview?.blocks ?? []),
    smallPrint('Once you have seen its result and confirmed it, it takes the place of the old one, as verified.'),
  ]);
}
