import type { Outcome } from '../../answer/outcome.ts';
import type { PostedQuestion } from '../../jobs/delivery.ts';
import { NOBODY_EXTRA } from '../access.ts';
import { readVote } from '../messages/vote-buttons.ts';
import { showOutcome } from '../question-message.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click, tellClicker } from './click.ts';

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

async function saveVote(
  { store, access }: SlackParts,
  { action, body }: Click,
): Promise<{ saved: PostedQuestion } | { notice: string }> {
  const vote = readVote('value' in action ? action.value : undefined);
  const question = vote && (await store.questions.find(vote.questionId));
  if (!vote || !question?.database || !question.placeholderTs) return { notice: NOT_AN_ANSWER };
  const { id: questionId, channelId, database, placeholderTs } = question;
  if (channelId !== body.channel?.id) return { notice: NOT_AN_ANSWER };

  const userId = body.user.id;
  const binding = await store.bindings.find(channelId);
  const [notice, isAdmin] = await Promise.all([
    // What was allowed for one database says nothing about an older answer from another.
    access.refusal(userId, channelId, binding?.database === database ? binding : NOBODY_EXTRA),
    access.isAdmin(userId).catch(() => false),
  ]);
  if (notice) return { notice: `Your vote was not counted. ${notice}` };
  const tally = await store.votes.cast({ questionId, userId, direction: vote.thumb, isAdmin });
  return tally ? { saved: { ...question, database, placeholderTs } } : { notice: NOT_AN_ANSWER };
}
