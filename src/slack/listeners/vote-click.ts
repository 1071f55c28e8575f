import { setTimeout as sleep } from 'node:timers/promises';
import type { Question } from '../../store/store.ts';
import { NOBODY_EXTRA } from '../access.ts';
import { admissionOf, findBinding } from '../admission.ts';
import { readVote } from '../messages/vote-buttons.ts';
import { isPublicChannel } from '../readable.ts';
import { correctionForm } from '../review/correction-form.ts';
import { isDirectMessage } from '../screen-question.ts';
import { hasExpired, showAgain } from '../show-again.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import {
  ACK_BY_MS,
  ackOnceSaved,
  type Click,
  clickedQuestion,
  clickedValue,
  openModal,
  type Saving,
  tellClicker,
} from './click.ts';

const NOT_AN_ANSWER = "I don't know of that answer in this channel, so your vote was not counted.";
const TOO_OLD = 'Your vote is saved. The answer is too old for me to show the vote on it.';

export async function voteClick(parts: SlackParts, click: Click): Promise<void> {
  const vote = readVote(clickedValue(click));
  const saving = saveVote(parts, click, vote);
  await Promise.all([
    ackOnceSaved(parts, click, saving).then((question) => question && showVote(parts, click, question)),
    vote?.thumb === 'down' && askWhy(parts, click, vote.questionId, saving),
  ]);
}

/** The form holds nothing of the answer and is checked when it is sent, so it need not outwait a slow check. */
async function askWhy(parts: SlackParts, click: Click, questionId: string, saving: Saving<Question>): Promise<void> {
  const early = await Promise.race([saving.catch(() => ({ notice: '' })), sleep(ACK_BY_MS)]);
  if (early && 'notice' in early) return;
  const opened = await openModal(parts, click, correctionForm({ questionId })).catch((error) => {
    parts.logger.warn({ questionId, error: loggable(error) }, 'Could not open a form');
    return { notice: 'Slack did not let me open the form. Click again to say what was wrong.' };
  });
  if ('notice' in opened && 'saved' in (await saving)) await tellClicker(click, `Your vote is saved. ${opened.notice}`);
}

/** `question` is as it was before the vote. */
async function showVote(parts: SlackParts, click: Click, question: Question): Promise<void> {
  const { id: questionId, recall } = question;
  if (hasExpired(question) && !recall) return tellClicker(click, TOO_OLD);
  try {
    await showAgain(parts, questionId, { isOnShow: true, wasMarked: recall !== null });
  } catch (error) {
    parts.logger.warn({ questionId, error: loggable(error) }, 'Could not show a vote');
    await parts.store.errands.add([{ kind: 'refresh', questionId }]);
    await tellClicker(click, 'Your vote is saved, but Slack did not let me show it on the answer.');
  }
}

async function saveVote(parts: SlackParts, click: Click, vote: ReturnType<typeof readVote>): Saving<Question> {
  const question = await clickedQuestion(parts, click, vote?.questionId);
  if (!vote || !question?.database || !question.placeholderTs) return { notice: NOT_AN_ANSWER };

  const userId = click.body.user.id;
  const [notice, isAdmin, isPublic] = await Promise.all([
    refusal(parts, question, userId),
    parts.access.isAdmin(userId).catch(() => false),
    isPublicChannel(parts, question.channelId),
  ]);
  if (notice) return { notice: `Your vote was not counted. ${notice}` };
  const tally = await parts.store.votes.cast({
    questionId: question.id,
    userId,
    direction: vote.thumb,
    isAdmin,
    isPublic,
  });
  return tally ? { saved: question } : { notice: NOT_AN_ANSWER };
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
