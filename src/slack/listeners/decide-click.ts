import { clarified } from '../../answer/follow-up/restate.ts';
import { decideQuestion, stopQuestion } from '../../app/decide.ts';
import type { Question } from '../../store/store.ts';
import { openBindings, recheck } from '../admission.ts';
import { type Pressed, readPressed } from '../messages/buttons.ts';
import type { ListenerParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click, clickedQuestion, clickedValue, type Saving, UNKNOWN_QUESTION } from './click.ts';

const NOT_WAITING = 'That has been decided already, so this click changed nothing.';
const NOT_OPEN = 'That database is no longer open to you. Pick another, or ask again.';

/** Only saves the decision. A worker changes the message, so that no update can overtake the answer. */
export async function decideClick(parts: ListenerParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saveDecision(parts, click));
}

async function saveDecision(parts: ListenerParts, click: Click): Saving {
  const pressed = readPressed(clickedValue(click));
  const question = await clickedQuestion(parts, click, pressed?.questionId);
  if (!pressed || !question) return { notice: UNKNOWN_QUESTION };
  const { userId } = question;
  if (userId !== click.body.user.id) return { notice: `Only <@${userId}>, who asked, can decide that.` };
  const decided = await decide(parts, question, pressed);
  if (typeof decided === 'string') return { notice: decided };
  return decided ? { saved: true } : { notice: NOT_WAITING };
}

/** Whether the decision was taken, or else a notice of why the asker may not take it. */
async function decide(parts: ListenerParts, question: Question, { kind, chosen }: Pressed): Promise<boolean | string> {
  const outcome = question.outcome;
  switch (kind) {
    // Cancelling reads and shows no data, so it needs no access.
    case 'cancel':
    case 'go': {
      if (outcome?.status !== 'confirm' || String(outcome.calls) !== chosen) return false;
      const offer = { awaits: 'confirm', calls: outcome.calls } as const;
      if (kind === 'cancel') return decideQuestion(parts, question, offer, 'cancel');
      return (await recheck(parts, question)) ?? decideQuestion(parts, question, offer, {});
    }
    case 'reading': {
      const reading = outcome?.status === 'clarify' && outcome.readings[Number(chosen)];
      if (!reading) return false;
      const standalone = clarified(question.standalone ?? question.text, reading);
      return (await recheck(parts, question)) ?? decideQuestion(parts, question, { awaits: 'clarify' }, { standalone });
    }
    case 'database': {
      const open = await openBindings(parts, question.userId);
      if ('notice' in open) return open.notice;
      const offered = outcome?.status === 'choose' && outcome.choices.find(({ channelId }) => channelId === chosen);
      if (!offered) return false;
      const scope = open.find(({ channelId, database }) => channelId === chosen && database === offered.database);
      return scope ? decideQuestion(parts, question, { awaits: 'choose' }, { scope }) : NOT_OPEN;
    }
  }
}

export async function stopClick(parts: ListenerParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saveStop(parts, click));
}

async function saveStop(parts: ListenerParts, click: Click): Saving {
  const question = await clickedQuestion(parts, click, clickedValue(click));
  if (!question) return { notice: UNKNOWN_QUESTION };
  const { id: questionId, channelId } = question;
  const ts = click.body.message?.ts;
  // The click may be the first that is heard of a placeholder whose post got no reply.
  if (ts) await parts.store.questions.reportPlaceholder({ questionId, channelId, ts });
  const userId = click.body.user.id;
  if (userId !== question.userId && !(await parts.directory.isAdmin(userId))) {
    return { notice: `Only <@${question.userId}>, who asked, or an admin can stop that.` };
  }
  const isStopped = await stopQuestion(parts, question, userId);
  return isStopped ? { saved: true } : { notice: 'That is no longer running, so there was nothing to stop.' };
}
