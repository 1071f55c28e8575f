import type { KnownBlock } from '@slack/types';
import { requireAdmin } from '../../app/access.ts';
import { editExample, readExample, retireExample, verifyExample } from '../../app/review/examples.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import type { Reviewed } from '../../store/examples/review.ts';
import { publishHome } from '../home/home.ts';
import { ackOnceDone, type Click, openModal } from '../listeners/click.ts';
import { smallPrint } from '../messages/blocks.ts';
import { warnOf } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { correctionForm, relatedForm } from './correction-form.ts';
import { closingPage, type FormHandler, formPage, MAX_INPUT_CHARS, previewBlocks, sealOf, textInput } from './forms.ts';

export const EDIT_FORM = 'edit_form';

/** Handles a click in the Home tab's review list. What came of it is said at the top of the tab. */
export async function reviewClick(parts: SlackParts, click: Click): Promise<void> {
  const notice = await ackOnceDone(parts, click.ack, act(parts, click));
  if (notice) await publishHome(parts, click.member.userId, notice);
}

export const submitEdit: FormHandler = async (parts, { member, state, typed }) => {
  const { id = '' } = state;
  const changed = { question: typed('question'), sql: typed('sql') };
  const seal = sealOf(changed.sql);
  const isConfirmed = state.seal === seal;
  const outcome = await editExample(parts, member, { id }, { ...changed, isConfirmed });
  if (!isConfirmed) return editForm({ id, ...changed }, seal, previewBlocks(outcome));
  await publishHome(parts, member.userId).catch(warnOf(parts, 'Could not show Home'));
  return closingPage('Saved', 'The example is verified.');
};

async function act(parts: SlackParts, click: Click): Promise<string | undefined> {
  const { member: admin, value: id } = click;
  switch (click.action.action_id) {
    case 'review_verify': {
      const { problem } = await verifyExample(parts, admin, { id });
      return problem === null ? 'Verified.' : 'That example no longer runs. Edit or retire it.';
    }
    case 'review_edit': {
      const example = await readExample(parts, admin, id);
      if (example.sql.length <= MAX_INPUT_CHARS) return openModal(parts, click, editForm(example));
      return 'That SQL is too long for a form. Use `askrows examples edit`.';
    }
    case 'review_correct':
      await requireAdmin(parts, admin);
      return openModal(parts, click, correctionForm({ questionId: id }));
    case 'review_related':
      return openModal(parts, click, await relatedForm(parts, admin, id));
    default:
      await retireExample(parts, admin, id);
      return 'Retired.';
  }
}

function editForm(example: Pick<Reviewed, 'id' | 'question' | 'sql'>, seal?: string, preview: KnownBlock[] = []) {
  const form = { id: EDIT_FORM, title: 'Edit the example', submit: 'Run', close: 'Cancel' };
  return formPage(form, { id: example.id, seal }, [
    textInput('question', 'Question', example.question, { maxChars: MAX_QUESTION_CHARS }),
    textInput('sql', 'SQL', example.sql),
    ...preview,
    smallPrint('Once you have seen its result and confirmed it, it takes the place of the old one, as verified.'),
  ]);
}
