import { decideQuestion, stopQuestion } from '../../app/decide.ts';
import { readPressed } from '../messages/buttons.ts';
import type { ListenerParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click, clickedQuestion, clickedValue, clicker, saving, UNKNOWN_QUESTION } from './click.ts';

// These clicks are only saved. A worker changes the message, so that no update can overtake the answer.

export async function decideClick(parts: ListenerParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saving(parts, decide(parts, click)));
}

export async function stopClick(parts: ListenerParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saving(parts, stop(parts, click)));
}

async function decide(parts: ListenerParts, click: Click) {
  const pressed = readPressed(clickedValue(click));
  const question = await clickedQuestion(parts, click, pressed?.questionId);
  return pressed && question ? decideQuestion(parts, clicker(click), question, pressed) : UNKNOWN_QUESTION;
}

async function stop(parts: ListenerParts, click: Click) {
  const question = await clickedQuestion(parts, click, clickedValue(click));
  if (!question) return UNKNOWN_QUESTION;
  const { id: questionId, channelId } = question;
  const ts = click.body.message?.ts;
  // If Slack's reply to the placeholder's post was lost, this click may be the first news of the message.
  if (ts) await parts.store.questions.reportPlaceholder({ questionId, channelId, ts });
  return stopQuestion(parts, clicker(click), question);
}
