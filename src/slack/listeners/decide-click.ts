import { askSuggestion, decideQuestion, stopQuestion } from '../../app/decide.ts';
import { readPressed } from '../messages/buttons.ts';
import { clickedQuestion, messageClick } from './click.ts';

// These clicks are only saved. A worker changes the message, so that no update can overtake the answer.

export const decideClick = messageClick(async (parts, click) => {
  const pressed = readPressed(click.value);
  const question = await clickedQuestion(parts, click, pressed?.questionId);
  return pressed && question ? decideQuestion(parts, click.member, question, pressed) : { kind: 'unknown-question' };
});

export const suggestionClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  return question ? askSuggestion(parts, click.member, question) : { kind: 'unknown-question' };
});

export const stopClick = messageClick(async (parts, click) => {
  const question = await clickedQuestion(parts, click, click.value);
  if (!question) return { kind: 'unknown-question' };
  const ts = click.body.message?.ts;
  // If Slack's reply to the placeholder's post was lost, this click may be the first news of the message.
  if (ts) await parts.store.questions.reportPlaceholder({ questionId: question.id, channelId: question.channelId, ts });
  return stopQuestion(parts, click.member, question);
});
