import { setTimeout as sleep } from 'node:timers/promises';
import type { Refusal } from '../../app/access.ts';
import { castVote } from '../../app/vote.ts';
import { untilStoreIsBack } from '../../store/backends/store-away.ts';
import type { Question } from '../../store/questions/questions.ts';
import { hasExpired, showAgain } from '../delivery/question-message.ts';
import { readVote } from '../messages/buttons.ts';
import { notCounted } from '../messages/notices.ts';
import { correctionForm } from '../review/correction-form.ts';
import { loggable, warnOf } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { type Click, clickedQuestion, notSaved, openModal, tellClicker } from './click.ts';

const TOO_OLD = 'Your vote is saved. The answer is too old for me to show the vote on it.';
const NOT_YET = 'Your vote is saved. I cannot count it just now, and will as soon as I can.';
// A form has to be opened within 3 s of its click.
const FORM_BY_MS = 1000;
const WORKER_TAKES_OVER_MS = 10_000;

/** The check of the voter may be slower than an ack, so the click is first saved as an outbox task for a worker. */
export async function voteClick(parts: SlackParts, click: Click): Promise<void> {
  const slow = sleep(FORM_BY_MS, undefined, { ref: false });
  const noted = await noteVote(parts, click).catch((error) => notSaved(parts, error));
  if (typeof noted === 'string') {
    await tellClicker(click, noted);
    return click.ack();
  }
  const { question, vote, task } = noted;
  // If anything below fails, the task stays in the outbox, and a worker counts and shows the vote.
  const warn = warnOf(parts, 'Left a vote to a worker', question.id);
  // Workers take only one such task every few seconds, so a short outage of the store is better waited out here.
  const patience = AbortSignal.timeout(WORKER_TAKES_OVER_MS);
  const count = () => castVote(parts, click.member, question, vote);
  const counting = untilStoreIsBack(count, patience).catch((error): Refusal => {
    warn(error);
    return { kind: 'cannot-check' };
  });
  const early = await Promise.race([counting, slow]);
  await click.ack();
  // The form holds nothing of the answer, and access is checked when it is sent, so it may open before a slow check ends.
  const asksWhy = vote.direction === 'down' && (!early || early.kind === 'cannot-check');
  const formNotice = asksWhy && (await askWhy(parts, click, question.id));

  const refusal = await counting;
  if (refusal?.kind === 'cannot-check') return tellClicker(click, NOT_YET);
  if (refusal) await tellClicker(click, notCounted(parts, refusal));
  else {
    if (formNotice) await tellClicker(click, `Your vote is saved. ${formNotice}`);
    if (!(await showVote(parts, click, question))) return;
  }
  await parts.store.outbox.finish(task).catch(warn);
}

/** Gives the question as it was before the vote, the vote and its task, or else a notice. */
async function noteVote(parts: SlackParts, click: Click) {
  const read = readVote(click.value);
  const question = await clickedQuestion(parts, click, read?.questionId);
  if (!read || !question?.database || !question.placeholderTs) return notCounted(parts, { kind: 'unknown-answer' });
  const vote = { ...read, userId: click.member.userId, clickedAt: click.receivedAt };
  const task = await parts.store.outbox.addLater({ kind: 'vote', ...vote }, WORKER_TAKES_OVER_MS);
  await parts.store.flush();
  return { question, vote, task };
}

function askWhy(parts: SlackParts, click: Click, questionId: string) {
  return openModal(parts, click, correctionForm({ questionId })).catch((error) => {
    parts.logger.warn({ questionId, error: loggable(error) }, 'Could not open a form');
    return 'Slack did not let me open the form. Click again to say what was wrong.';
  });
}

/** Shows the vote on the answer. False if that failed, and a worker should try again. */
async function showVote(parts: SlackParts, click: Click, question: Question): Promise<boolean> {
  const { id: questionId, recall } = question;
  try {
    // While a click waited for the store, the answer that it was on may have been withheld.
    const isOnShow = !click.isDelayed;
    if (hasExpired(question) && !recall) await tellClicker(click, TOO_OLD);
    else await showAgain(parts, questionId, { isOnShow, wasMarked: recall !== null });
    return true;
  } catch (error) {
    parts.logger.warn({ questionId, error: loggable(error) }, 'Could not show a vote');
    await tellClicker(click, 'Your vote is saved, but I could not show it on the answer yet.');
    return false;
  }
}
