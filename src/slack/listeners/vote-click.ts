import type { Outcome } from '../../answer/outcome.ts';
import type { PostedQuestion } from '../../jobs/delivery.ts';
import type { Question } from '../../store/store.ts';
import { NOBODY_EXTRA } from '../access.ts';
import { admissionOf, findBinding } from '../admission.ts';
import { readVote } from '../messages/vote-buttons.ts';
import { showOutcome } from '../question-message.ts';
import { isDirectMessage } from '../screen-question.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click, clickedQuestion, clickedValue, type Saving, tellClicker } from './click.ts';

const NOT_AN_ANSWER = "I don't know of that answer in this channel, so your vote was not counted.";

export async function voteClick(parts: SlackParts, click: Click): Promise<void> {
  const question = await ackOnceSaved(parts, click, saveVote(parts, click));
  if (!question) return;
  try {
    await showOutcome(parts, question, question.outcome as Outcome);
  } catch (error) {
    parts.logger.warn({ questionId: question.id, error: loggable(error) }, 'Could not show a vote');
    await tellClicker(click, 'Your vote is saved, but Slack did not let me show it on the answer.');
  }
}

async function saveVote(parts: SlackParts, click: Click): Saving<PostedQuestion> {
  const vote = readVote(clickedValue(click));
  const question = await clickedQuestion(parts, click, vote?.questionId);
  if (!vote || !question?.database || !question.placeholderTs) return { notice: NOT_AN_ANSWER };
  const { id: questionId, placeholderTs } = question;

  const userId = click.body.user.id;
  const [notice, isAdmin] = await Promise.all([
    refusal(parts, question, userId),
    parts.access.isAdmin(userId).catch(() => false),
  ]);
  if (notice) return { notice: `Your vote was not counted. ${notice}` };
  const tally = await parts.store.votes.cast({ questionId, userId, direction: vote.thumb, isAdmin });
  return tally ? { saved: { ...question, placeholderTs } } : { notice: NOT_AN_ANSWER };
}

async function refusal(parts: SlackParts, question: Question, userId: string): Promise<string | undefined> {
  const { channelId, database } = question;
  if (isDirectMessage(channelId)) {
    const verdict = await findBinding(parts, { userId, channelId }, admissionOf(question));
    return 'notice' in verdict ? verdict.notice : undefined;
  }
  const binding = await parts.store.bindings.find(channelId);
  // What was allowed for one database says nothing about an older answer from another.
  return parts.access.refusal(userId, channelId, binding?.database === database ? binding : NOBODY_EXTRA);
}
