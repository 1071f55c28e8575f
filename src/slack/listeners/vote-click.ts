import { setTimeout as sleep } from 'node:timers/promises';
import type { BlockAction, SlackActionMiddlewareArgs } from '@slack/bolt';
import type { Outcome } from '../../answer/outcome.ts';
import type { PostedQuestion } from '../../jobs/delivery.ts';
import { NOBODY_EXTRA } from '../access.ts';
import { NOT_SAVED } from '../messages/notices.ts';
import { readVote } from '../messages/vote-buttons.ts';
import { showOutcome } from '../question-message.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

// A vote is saved before its ack, but only once Slack has said who is voting. If that is slow, the ack goes
// first, well within Slack's 3 s.
const ACK_BY_MS = 1000;

const NOT_AN_ANSWER = "I don't know of that answer in this channel, so your vote was not counted.";

type Click = SlackActionMiddlewareArgs<BlockAction>;

export async function voteClick(parts: SlackParts, click: Click): Promise<void> {
  const { logger } = parts;
  const tell = (text: string) => click.respond({ text, response_type: 'ephemeral', replace_original: false });
  const saving = saveVote(parts, click).catch((error) => {
    logger.error({ error: loggable(error) }, 'Could not save a vote');
    return { notice: NOT_SAVED };
  });
  await Promise.race([saving, sleep(ACK_BY_MS)]);
  await click.ack().catch((error) => logger.warn({ error: loggable(error) }, 'Could not ack a vote'));

  const saved = await saving;
  if ('notice' in saved) return void (await tell(saved.notice));
  try {
    await showOutcome(parts, saved.question, saved.question.outcome as Outcome);
  } catch (error) {
    logger.warn({ questionId: saved.question.id, error: loggable(error) }, 'Could not show a vote');
    await tell('Your vote is saved, but Slack did not let me show it on the answer.');
  }
}

async function saveVote(
  { store, access }: SlackParts,
  { action, body }: Click,
): Promise<{ question: PostedQuestion } | { notice: string }> {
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
  return tally ? { question: { ...question, database, placeholderTs } } : { notice: NOT_AN_ANSWER };
}
