import type { ModalView } from '@slack/types';
import { asMember, isPublicChannel, readableBy } from '../../app/access.ts';
import { findGrant, savedGrant } from '../../app/grants.ts';
import { MAX_COMMENT_CHARS, tryCorrection } from '../../app/review/corrections.ts';
import type { Binding, Question } from '../../store/store.ts';
import { answerLink, bullets, paragraph, plain, run, smallPrint } from '../messages/blocks.ts';
import { counted, refusalNotice } from '../messages/notices.ts';
import type { SlackParts } from '../slack-parts.ts';
import { closingPage, type FormHandler, formPage, type Preview, previewBlocks, sealOf, textInput } from './forms.ts';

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
  const outcome = question?.outcome;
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
  const found = await findGrant(parts, asMember(userId), { channelId: question.channelId }, savedGrant(question));
  if ('refusal' in found) return { notice: refusalNotice(parts, found.refusal) };
  const isOpen = 'grant' in found && found.grant.database === question.database;
  return isOpen && (isPublic || (await readableBy(parts, userId))(question))
    ? found.binding
    : { notice: refusalNotice(parts, { kind: 'no-longer-open', database: String(question.database) }) };
}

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
