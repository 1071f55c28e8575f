import type { SlackViewMiddlewareArgs } from '@slack/bolt';
import { asMember } from '../../app/access.ts';
import { addSchedule, changeSchedule, draftSchedule } from '../../app/schedules.ts';
import type { Question } from '../../store/questions/questions.ts';
import { tell } from '../delivery/tell-asker.ts';
import { publishHome } from '../home/home.ts';
import { refusalNotice } from '../messages/notices.ts';
import { describeSchedule, readRepeatForm, repeatForm } from '../messages/schedules.ts';
import type { SlackParts } from '../slack-parts.ts';
import {
  ackOnceDone,
  ackOnceSaved,
  type Click,
  clickedQuestion,
  clickedValue,
  clicker,
  openModal,
  type Saving,
  saving,
  UNKNOWN_QUESTION,
} from './click.ts';

/** "Repeat this" under an answer opens the form for a new schedule. */
export async function repeatClick(parts: SlackParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, openForm(parts, click));
}

export async function repeatSubmission(parts: SlackParts, args: SlackViewMiddlewareArgs): Promise<void> {
  const { view, body, ack } = args;
  const finding = parts.store.questions.find(view.private_metadata);
  const adding = finding.then((question) => submitForm(parts, question, args));
  const { notice } = await ackOnceDone(parts, ack, adding);
  const question = await finding;
  if (question) await tell(parts, body.user.id, question.channelId, notice, question.threadTs ?? undefined);
}

/** Pause, resume or delete in the Home tab. The tab has no channel to reply in, so a notice goes at its top. */
export async function scheduleClick(parts: SlackParts, click: Click): Promise<void> {
  const result = await ackOnceDone(parts, click.ack, change(parts, click));
  await publishHome(parts, click.body.user.id, result?.notice);
}

async function openForm(parts: SlackParts, click: Click): Saving {
  const question = await clickedQuestion(parts, click, clickedValue(click));
  if (!question) return saving(parts, UNKNOWN_QUESTION);
  const draft = await draftSchedule(parts, clicker(click), question);
  if ('refusal' in draft) return saving(parts, draft.refusal);
  return openModal(parts, click, repeatForm(question.id, draft.question, draft.timeZone));
}

async function submitForm(parts: SlackParts, question: Question | undefined, { view, body }: SlackViewMiddlewareArgs) {
  const form = readRepeatForm(view.state.values);
  if (!form) return { notice: 'Nothing was scheduled: the form was not complete.' };
  const added = question
    ? await addSchedule(parts, asMember(body.user.id), question, { ...form, id: view.id })
    : { refusal: UNKNOWN_QUESTION };
  if ('refusal' in added) return { notice: `Nothing was scheduled. ${refusalNotice(parts, added.refusal)}` };
  return { notice: `Scheduled. ${describeSchedule(added)} You can pause or delete it in my Home tab.` };
}

async function change(parts: SlackParts, click: Click): Promise<{ notice: string } | undefined> {
  const actionId = click.action.action_id;
  const wanted = (['pause', 'delete'] as const).find((one) => actionId === `schedule_${one}`) ?? 'resume';
  const refusal = await changeSchedule(parts, clicker(click), clickedValue(click) ?? '', wanted);
  if (!refusal) return undefined;
  const notice = refusalNotice(parts, refusal);
  return { notice: refusal.kind === 'unknown-schedule' ? notice : `It stays paused. ${notice}` };
}
