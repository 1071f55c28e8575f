import type { ModalView } from '@slack/types';
import type { Member } from '../../app/access.ts';
import {
  answerWithReason,
  correctAnswer,
  MAX_COMMENT_CHARS,
  markRelated,
  openAnswer,
  relatedAnswers,
} from '../../app/review/corrections.ts';
import { answerLink, bullets, paragraph, run, smallPrint } from '../messages/blocks.ts';
import { counted } from '../messages/notices.ts';
import type { SlackParts } from '../slack-parts.ts';
import { closingPage, type FormHandler, formPage, previewBlocks, sealOf, textInput } from './forms.ts';

export const CORRECTION_FORM = 'correction_form';
export const RELATED_FORM = 'related_form';

const MAX_LISTED = 40;
const OVERTAKEN = 'The answer, or your vote on it, has changed since this form was opened. Look at it again.';
const HINT =
  'Your thumbs-down counts even if you close this. If you say what to change, as in "leave out refunds", I post that ' +
  'in the thread and answer again. You will see the result of any SQL before it is saved.';
const FOR_MEMBERS = 'Confirm to save this query as an example. An admin will review it.';
const FOR_ADMINS =
  'Confirm to recall the answer. Its message will show your reason, and this result if there is one. ' +
  'Its asker is told, and schedules on its SQL pause.';

interface Page {
  questionId: string;
  comment?: string;
  sql?: string;
  /** The seal of the SQL that is being corrected. */
  answer?: string;
  /** The seal of the preview that is to be confirmed. */
  seal?: string;
}

export function correctionForm({ comment, sql, ...state }: Page, footer = [smallPrint(HINT)]): ModalView {
  const form = { id: CORRECTION_FORM, title: 'What was wrong?', submit: 'Send', close: 'Close' };
  return formPage(form, state, [
    textInput('comment', 'What was wrong', comment, { maxChars: MAX_COMMENT_CHARS }),
    textInput('sql', 'The right SQL, if you know it', sql, { optional: true }),
    ...footer,
  ]);
}

export const submitCorrection: FormHandler = async (parts, { member, state, typed }) => {
  const { questionId = '' } = state;
  const opened = await openAnswer(parts, member, questionId);
  if (!opened) return "I don't know of that answer.";
  const [comment, sql] = [typed('comment'), typed('sql')];
  const [answer, seal] = [sealOf(opened.outcome.sql), sealOf(sql, opened.isAdmin)];
  if (state.answer && state.answer !== answer) return OVERTAKEN;

  const isConfirmed = state.seal === seal;
  const result = await correctAnswer(parts, opened, { comment, sql: sql || undefined, isConfirmed });
  const isSettled = result.kind === 'reason-saved' || (result.kind === 'recalled' && !result.right);
  const isAskedAgain = isSettled && (await answerWithReason(parts, member, opened, comment));
  switch (result.kind) {
    case 'overtaken':
      return OVERTAKEN;
    case 'unconfirmed': {
      const preview = result.right ? previewBlocks(result.right) : [];
      const effect = smallPrint(opened.isAdmin ? FOR_ADMINS : FOR_MEMBERS);
      return correctionForm({ questionId, comment, sql, answer, seal }, [...preview, effect]);
    }
    case 'reason-saved':
      return closingPage(
        'Thank you',
        `${isAskedAgain ? 'A new answer follows in the thread. ' : ''}An admin will review the answer.`,
      );
    case 'sql-saved': {
      const fate = result.isRetired
        ? 'An admin has rejected that query before, so it is not used.'
        : 'Your query is saved as an example.';
      return closingPage('Thank you', `${fate} An admin will review the answer.`);
    }
    case 'recalled':
      return relatedForm(parts, member, questionId);
  }
};

/** Lists the answers that a recall casts doubt on, and offers to mark them. */
export async function relatedForm(parts: SlackParts, admin: Member, questionId: string): Promise<ModalView> {
  const { readable, total } = await relatedAnswers(parts, admin, questionId);
  if (total === 0)
    return closingPage('Recalled', 'The answer is recalled. No unmarked answer ran its SQL or leaned on its example.');
  const items = readable
    .slice(0, MAX_LISTED)
    .map((answer) => [
      answerLink(parts.workspace, answer),
      run(answer.ranSql ? ' · ran that SQL' : ' · leaned on that example'),
    ]);
  if (readable.length > MAX_LISTED) items.push([run(`${readable.length - MAX_LISTED} earlier ones`)]);
  if (readable.length < total) items.push([run(`${total - readable.length} in conversations that you are not in`)]);
  const form = { id: RELATED_FORM, title: 'Recalled', submit: 'Mark them all', close: 'Not now' };
  return formPage(form, { questionId }, [
    paragraph(run(`The answer is recalled. ${counted(total, 'other answer')} may be wrong too:`)),
    bullets(items),
    smallPrint('Marking says so on each message, tells its asker, pauses its schedules and disputes its example.'),
  ]);
}

export const submitRelated: FormHandler = async (parts, { member, state }) => {
  const count = await markRelated(parts, member, state.questionId ?? '');
  return closingPage('Marked', `${counted(count, 'answer')} marked. Slack lets me update about 20 messages a minute.`);
};
