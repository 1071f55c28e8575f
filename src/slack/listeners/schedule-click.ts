import type { SlackViewMiddlewareArgs } from '@slack/bolt';
import { asMember } from '../../app/access.ts';
import { addSchedule, changeSchedule, draftSchedule, scheduleAsAsked } from '../../app/schedules.ts';
import type { Question } from '../../store/questions/questions.ts';
import { showAgain } from '../delivery/question-message.ts';
import { tell } from '../delivery/tell-asker.ts';
import { publishHome } from '../home/home.ts';
import { refusalNotice } from '../messages/notices.ts';
import { describeSchedule, readRepeatForm, repeatForm } from '../messages/schedules.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceDone, type Click, clickedQuestion, messageClick, openModal, tellClicker } from './click.ts';

/** "Repeat this" under an answer opens the form for a new schedule. */
export const repeatClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  if (!question) return { kind: 'unknown-question' };
  const draft = await draftSchedule(parts, click.member, question);
  if ('refusal' in draft) return draft.refusal;
  return openModal(parts, click, repeatForm(question.id, draft.question, draft.timeZone));
});

/** The button under an answer whose question asks for an alert, or for a schedule that is not set up. */
export async function setUpClick(parts: SlackParts, click: Click): Promise<void> {
  const finding = clickedQuestion(parts, click, click.value);
  const setting = finding.then((question) =>
    question ? scheduleAsAsked(parts, click.member, question) : ({ kind: 'unknown-question' } as const),
  );
  const notice = await ackOnceDone(parts, click.ack, setting);
  if (notice) await tellClicker(click, notice);
  else await showAgain(parts, click.value, { isOnShow: true });
}

export async function repeatSubmission(parts: SlackParts, args: SlackViewMiddlewareArgs): Promise<void> {
  const { view, body, ack } = args;
  const finding = parts.store.questions.find(view.private_metadata);
  const adding = finding.then((question) => question && submitForm(parts, question, args));
  const notice = await ackOnceDone(parts, ack, adding);
  const question = await finding;
  if (question && notice) await tell(parts, body.user.id, question.channelId, notice, question.threadTs ?? undefined);
}

/** Pause, resume or delete in the Home tab. The tab has no channel to reply in, so a notice goes at its top. */
export async function scheduleClick(parts: SlackParts, click: Click): Promise<void> {
  const notice = await ackOnceDone(parts, click.ack, change(parts, click));
  await publishHome(parts, click.member.userId, notice);
}

async function submitForm(parts: SlackParts, question: Question, { view, body }: SlackViewMiddlewareArgs) {
  const form = readRepeatForm(view.state.values);
  if (!form) return 'Nothing was scheduled: the form was not complete.';
  const added = await addSchedule(parts, asMember(body.user.id), question, { ...form, id: view.id });
  if ('refusal' in added) return `Nothing was scheduled. ${refusalNotice(parts, added.refusal)}`;
  return `Scheduled. ${describeSchedule(added)} You can pause or delete it in my Home tab.`;
}

async function change(parts: SlackParts, { action, member, value }: Click) {
  const wanted = (['pause', 'delete'] as const).find((one) => action.action_id === `schedule_${one}`) ?? 'resume';
  const refusal = await changeSchedule(parts, member, value, wanted);
  if (!refusal || refusal.kind === 'unknown-schedule') return refusal;
  return `It stays paused. ${refusalNotice(parts, refusal)}`;
}
