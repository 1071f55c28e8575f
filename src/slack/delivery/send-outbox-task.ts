import { asMember, isPublicChannel } from '../../app/access.ts';
import { castVote } from '../../app/vote.ts';
import type { OutboxTask } from '../../store/outbox.ts';
import type { Question } from '../../store/questions/questions.ts';
import { DeliveryError } from '../../worker/delivery.ts';
import { messageUrl } from '../messages/blocks.ts';
import { disputedNotice, notCounted, recalledNotice, schedulePaused, upkeepNotice } from '../messages/notices.ts';
import { lastingRefusal, putOff, slackCode } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { showAgain } from './question-message.ts';
import { notifyAgain, post, tell } from './tell-asker.ts';
import { uploadEvidence } from './upload-files.ts';

/** Tries a task once, on the client that never waits out a rate limit, and gives the tasks that follow from it. */
export async function sendOutboxTask(parts: SlackParts, task: OutboxTask): Promise<OutboxTask[]> {
  try {
    if (task.kind === 'upkeep' && !task.to) return await addressAdmins(parts, task);
    await send(parts, task);
    return [];
  } catch (error) {
    const code = lastingRefusal(error);
    if (code) throw new DeliveryError(`Slack turned it down (${code})`, { permanent: true });
    return putOff(error);
  }
}

async function send(parts: SlackParts, task: OutboxTask): Promise<void> {
  const { store, workspace } = parts;
  switch (task.kind) {
    case 'refresh':
    case 'mark':
    case 'correct':
      return showAgain(parts, task.questionId, { client: workspace.posts });
    case 'vote':
      return finishVote(parts, task);
    case 'delete':
      await workspace.posts.chat.delete({ channel: task.channelId, ts: task.ts }).catch((error) => {
        // Slack may report one placeholder twice.
        if (slackCode(error) !== 'message_not_found') throw error;
      });
      return;
    case 'notify':
      return notifyAgain(parts, task);
    case 'evidence':
      return uploadEvidence(parts, task.questionId);
    case 'upkeep':
      return post(parts, String(task.to), upkeepNotice(task.database, task.news));
    case 'paused': {
      const schedule = await store.schedules.find(task.scheduleId);
      if (schedule?.fault) await post(parts, schedule.userId, schedulePaused(schedule.question, schedule.fault));
      return;
    }
    case 'disputed':
    case 'recalled': {
      const question = await store.questions.find(task.questionId);
      if (!question?.database || !question.placeholderTs) return;
      const url = messageUrl(workspace, { ...question, ts: question.placeholderTs });
      if (task.kind === 'recalled') return tellOfRecall(parts, question, url, task.others);
      const { reviewChannel } = await store.options.get(question.database);
      if (!reviewChannel) return;
      const isPublic = await isPublicChannel(parts, question.channelId);
      return post(parts, reviewChannel, disputedNotice(question.database, isPublic ? url : undefined));
    }
  }
}

async function finishVote(parts: SlackParts, vote: OutboxTask & { kind: 'vote' }): Promise<void> {
  const question = await parts.store.questions.find(vote.questionId);
  if (!question) return;
  const refusal = await castVote(parts, asMember(vote.userId), question, vote);
  if (refusal?.kind === 'cannot-check') throw new DeliveryError('Could not check access');
  if (refusal) await tell(parts, vote.userId, question.channelId, notCounted(parts, refusal));
  else await showAgain(parts, question.id, { client: parts.workspace.posts });
}

async function tellOfRecall(parts: SlackParts, { recall, userId, channelId }: Question, url: string, others: number) {
  if (!recall) return;
  const text = recalledNotice(recall, url, others);
  await (parts.workspace.hasScope('im:write') ? post(parts, userId, text) : tell(parts, userId, channelId, text));
}

/** Makes one task for each admin and for the review channel, so that a failure repeats nobody else's message. */
async function addressAdmins({ store, directory }: SlackParts, { cursor, ...task }: OutboxTask & { kind: 'upkeep' }) {
  const { ids, next } = await directory.listAdmins(cursor);
  const { reviewChannel } = await store.options.get(task.database);
  const addressed = [...ids, ...(reviewChannel && !cursor ? [reviewChannel] : [])].map((to) => ({ ...task, to }));
  return next ? [...addressed, { ...task, cursor: next }] : addressed;
}
