import type { SlackViewMiddlewareArgs } from '@slack/bolt';
import { nextRun } from '../../app/schedules.ts';
import { UTC } from '../../core/time.ts';
import { grantOf } from '../../database/grant.ts';
import { isAboutAsker, speaksOfAsker } from '../../knowledge/examples/own-question.ts';
import { isInDoubt } from '../../store/questions/questions.ts';
import type { Question, Schedule } from '../../store/store.ts';
import { resultDigest } from '../../worker/scheduled-runs.ts';
import { findBinding, recheck } from '../admission.ts';
import { tell } from '../delivery/tell-asker.ts';
import { publishHome } from '../home/home.ts';
import { noLongerOpen } from '../messages/notices.ts';
import { describeSchedule, readRepeatForm, repeatForm } from '../messages/schedules.ts';
import type { SlackParts } from '../slack-parts.ts';
import {
  ackOnceDone,
  ackOnceSaved,
  type Click,
  clickedQuestion,
  clickedValue,
  openModal,
  type Saving,
  UNKNOWN_QUESTION,
} from './click.ts';

// All of a person's schedules must fit in the 100 blocks of their Home tab.
const MAX_SCHEDULES = 15;
const TOO_MANY = `You have ${MAX_SCHEDULES} schedules, which is the limit. Delete one in my Home tab first.`;

const ABOUT_ITS_ASKER = 'That answer is about the person who asked for it. Ask the question yourself, and repeat that.';

interface Checked {
  questionId: string;
  timeZone: string;
  schedule: Pick<Schedule, 'userId' | 'channelId' | 'database' | 'only' | 'question' | 'repeats' | 'lastDigest'>;
}

export async function repeatClick(parts: SlackParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, openForm(parts, click));
}

export async function repeatSubmission(parts: SlackParts, args: SlackViewMiddlewareArgs): Promise<void> {
  const { view, body, ack } = args;
  const finding = parts.store.questions.find(view.private_metadata);
  const saving = finding.then((question) => saveSchedule(parts, question, args));
  const { notice } = await ackOnceDone(parts, ack, saving);
  const question = await finding;
  if (question) await tell(parts, body.user.id, question.channelId, notice, question.threadTs ?? undefined);
}

async function openForm(parts: SlackParts, click: Click): Saving {
  const question = await clickedQuestion(parts, click, clickedValue(click));
  const checked = await check(parts, question, click.body.user.id);
  if ('notice' in checked) return checked;
  return openModal(parts, click, repeatForm(checked.questionId, checked.schedule.question, checked.timeZone));
}

async function saveSchedule(parts: SlackParts, question: Question | undefined, args: SlackViewMiddlewareArgs) {
  const { view, body } = args;
  const form = readRepeatForm(view.state.values);
  if (!form) return { notice: 'Nothing was scheduled: the form was not complete.' };
  // The form's id, so that a submission that arrives twice makes one schedule.
  const checked = await check(parts, question, body.user.id, view.id);
  if ('notice' in checked) return { notice: `Nothing was scheduled. ${checked.notice}` };
  const { postsWhen, ...when } = form;
  const recurrence = { ...when, timeZone: checked.timeZone };
  const schedule = { ...checked.schedule, id: view.id, recurrence, postsWhen, nextAt: nextRun(recurrence, Date.now()) };
  await parts.store.schedules.add(schedule);
  return { notice: `Scheduled. ${describeSchedule(schedule)} You can pause or delete it in my Home tab.` };
}

/** What a schedule takes from the answer, if this person may have it repeated. */
async function check(
  parts: SlackParts,
  question: Question | undefined,
  userId: string,
  scheduleId?: string,
): Promise<Checked | { notice: string }> {
  const { store, directory } = parts;
  const outcome = question?.outcome;
  if (!question?.database || !question.askedOn || outcome?.status !== 'answered') return { notice: UNKNOWN_QUESTION };
  if (isInDoubt(question)) return { notice: 'An admin has marked that answer, so it cannot be repeated. Ask again.' };
  const { channelId, database, only, askedOn, basisId } = question;
  const [notice, timeZone, own] = await Promise.all([
    recheck(parts, { ...question, userId, scheduleId: scheduleId ?? null }),
    directory.timeZoneOf(userId),
    store.schedules.listFor(userId),
  ]);
  if (notice) return { notice };
  if (await isAboutSomeoneElse(parts, database, question, outcome.sql, userId)) return { notice: ABOUT_ITS_ASKER };
  if (own.filter(({ id }) => id !== scheduleId).length >= MAX_SCHEDULES) return { notice: TOO_MANY };
  return {
    questionId: question.id,
    timeZone: timeZone ?? (await store.options.get(database)).timeZone ?? UTC,
    schedule: {
      userId,
      channelId,
      database,
      only,
      question: question.standalone ?? question.text,
      repeats: { sql: outcome.sql, warnings: outcome.warnings, askedOn, basisId },
      lastDigest: resultDigest(outcome),
    },
  };
}

async function isAboutSomeoneElse(parts: SlackParts, database: string, asked: Question, sql: string, userId: string) {
  const question = asked.standalone ?? asked.text;
  if (asked.userId === userId || !speaksOfAsker(question)) return false;
  const { schema } = await parts.databases.get(database).view(grantOf({ database, only: asked.only }));
  return isAboutAsker({ question, sql }, schema.dialect);
}

/** A click in the Home tab, which has no channel to reply in, so a notice goes at the top of the tab. */
export async function scheduleClick(parts: SlackParts, click: Click): Promise<void> {
  const result = await ackOnceDone(parts, click.ack, changeSchedule(parts, click));
  await publishHome(parts, click.body.user.id, result?.notice);
}

async function changeSchedule(parts: SlackParts, click: Click): Promise<{ notice: string } | undefined> {
  const { schedules } = parts.store;
  const schedule = await schedules.find(clickedValue(click) ?? '');
  if (schedule?.userId !== click.body.user.id) return { notice: 'You have no such schedule.' };
  const { id } = schedule;
  if (click.action.action_id === 'schedule_pause') await schedules.pause(id);
  else if (click.action.action_id === 'schedule_delete') await schedules.remove(id);
  else {
    const verdict = await findBinding(parts, { ...schedule, scheduleId: id }, schedule);
    if (!('database' in verdict)) {
      return { notice: `It stays paused. ${'notice' in verdict ? verdict.notice : noLongerOpen(schedule.database)}` };
    }
    await schedules.resume(id, nextRun(schedule.recurrence, Date.now()));
  }
  return undefined;
}
