import type { ModalView } from '@slack/types';
import type { Reply } from '../../answer/outcome.ts';
import { MAX_COMMENT_CHARS, tryCorrection } from '../../app/review/try-correction.ts';
import type { Binding, Question } from '../../store/store.ts';
import { admissionOf, findBinding } from '../admission.ts';
import { smallPrint } from '../messages/blocks.ts';
import { noLongerOpen } from '../messages/notices.ts';
import { isPublicChannel, readableBy } from '../readable.ts';
import type { SlackParts } from '../slack-parts.ts';
import { closingPage, formPage, type Preview, previewBlocks, sealOf, textInput } from './form-parts.ts';
import { relatedForm } from './related-form.ts';
import type { FormHandler } from './reply-to-form.ts';

export const CORRECTION_FORM = 'correction_form';

const OVERTAKEN = 'The answer, or your vote on it, has changed since this form was opened. Look at it again.';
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
  preview?: Preview;
}

export function correctionForm({ questionId, comment, sql, answer, preview }: Page): ModalView {
  const form = { id: CORRECTION_FORM, title: 'What was wrong?', submit: 'Send', close: 'Close' };
  return formPage(form, { questionId, answer }, preview, [
    textInput('comment', 'What was wrong', comment, { maxChars: MAX_COMMENT_CHARS }),
    textInput('sql', 'The right SQL, if you know it', sql, { optional: true }),
    ...(preview?.blocks ?? [
      smallPrint(
        'Your thumbs-down counts even if you close this. You will see the result of any SQL before it is saved.',
      ),
    ]),
  ]);
}

export const submitCorrection: FormHandler = async (parts, { userId, state, typed }) => {
  const { store, databases, directory } = parts;
  const question = await store.questions.find(state.questionId ?? '');
  const outcome = question?.outcome as Reply | undefined;
  if (!question?.database || outcome?.status !== 'answered') return { notice: "I don't know of that answer." };
  const { id: questionId, database } = question;
  const isPublic = await isPublicChannel(parts, question.channelId);
  const [binding, isAdmin] = await Promise.all([
    ownBinding(parts, question, userId, isPublic),
    directory.isAdmin(userId),
  ]);
  if ('notice' in binding) return binding;

  const [comment, sql] = [typed('comment'), typed('sql')];
  const wrongSql = outcome.sql;
  const vote = { questionId, userId, isPublic };
  const [answer, seal] = [sealOf(wrongSql), sealOf(sql, isAdmin)];
  if (state.answer && state.answer !== answer) return { notice: OVERTAKEN };
  // The reason is kept even if the SQL is never confirmed.
  if (!isAdmin && !(await store.votes.explain(vote, { comment }))) return { notice: OVERTAKEN };
  if (!isAdmin && !sql) return closingPage('Thank you', 'An admin will review the answer.');
  const right = sql ? await tryCorrection(databases.get(database), { sql, only: binding.only, wrongSql }) : undefined;
  if (state.seal !== seal) {
    const blocks = [...(right ? previewBlocks(right) : []), smallPrint(isAdmin ? FOR_ADMINS : FOR_MEMBERS)];
    return correctionForm({ questionId, comment, sql, answer, preview: { seal, blocks } });
  }
  if (!isAdmin) {
    await store.votes.explain(vote, { comment, rightSql: sql });
    const isRetired = await store.examples.isRetired(database, { question: question.standalone ?? question.text, sql });
    const fate = isRetired
      ? 'An admin has rejected that query before, so it is not used.'
      : 'Your query is saved as an example.';
    return closingPage('Thank you', `${fate} An admin will review the answer.`);
  }
  const replacement = right && { ...right, usage: outcome.usage, understood: outcome.understood, used: outcome.used };
  const correction = { questionId, wrongSql, comment, adminId: userId, right: replacement, isPublic };
  return (await store.recalls.recall(correction)) ? relatedForm(parts, questionId, userId) : { notice: OVERTAKEN };
};

/** The binding under which this person gets the answer's database today. A form can stay open long after its click. */
async function ownBinding(
  parts: SlackParts,
  question: Question,
  userId: string,
  isPublic: boolean,
): Promise<Binding | { notice: string }> {
  const verdict = await findBinding(parts, { userId, channelId: question.channelId }, admissionOf(question));
  if ('notice' in verdict) return verdict;
  const isOpen = 'database' in verdict && verdict.database === question.database;
  return isOpen && (isPublic || (await readableBy(parts, userId))(question))
    ? verdict
    : { notice: noLongerOpen(String(question.database)) };
}
