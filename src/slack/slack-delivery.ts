import { WebAPIRateLimitedError } from '@slack/web-api';
import type { Outcome } from '../answer/outcome.ts';
import { type Admission, type Delivery, DeliveryError, type PostedQuestion } from '../jobs/delivery.ts';
import type { Question } from '../store/store.ts';
import { CANNOT_CHECK, inviteMe, postingRefused } from './messages/notices.ts';
import { postPlaceholder, showOutcome } from './question-message.ts';
import { screenQuestion } from './screen-question.ts';
import { lastingRefusal, loggable } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';
import { tellAsker } from './tell-asker.ts';

export function createSlackDelivery(parts: SlackParts): Delivery {
  const { access, workspace } = parts;

  async function decide(question: Question): Promise<Admission | { notice: string }> {
    const screened = await screenQuestion(parts, question);
    if ('notice' in screened) return screened;
    const notice = await access.refusal(question.userId, question.channelId, screened.binding);
    return notice ? { notice } : screened.binding;
  }

  async function turnAway(question: Question, notice: string): Promise<null> {
    await tellAsker(parts, question, notice).catch(putOff);
    return null;
  }

  // Answering can take minutes and delivery hours, and the channel may have been shared or unbound meanwhile.
  async function stillAllowed(question: PostedQuestion, outcome: Outcome): Promise<Outcome> {
    if (outcome.status !== 'answered') return outcome;
    const decision = await decide(question);
    if ('notice' in decision && decision.notice === CANNOT_CHECK) throw new DeliveryError('Could not check access');
    const same = ({ database, only }: Admission) =>
      database === question.database && String(only) === String(question.only);
    if ('database' in decision && same(decision)) return outcome;
    const message = 'Access to the database changed before the answer could be posted. Ask again, or ask an admin.';
    return { status: 'declined', message, usage: outcome.usage };
  }

  const cannotPost = (code: string) =>
    code === 'not_in_channel' || code === 'channel_not_found' ? inviteMe(workspace.botUserId) : postingRefused(code);

  return {
    async admit(question) {
      const decision = await decide(question);
      return 'notice' in decision ? turnAway(question, decision.notice) : decision;
    },

    async postPlaceholder(question) {
      try {
        return { ts: await postPlaceholder(parts, question) };
      } catch (error) {
        const code = lastingRefusal(error);
        return code ? turnAway(question, cannotPost(code)) : putOff(error);
      }
    },

    async deliver(question, outcome) {
      try {
        await showOutcome(parts, question, await stillAllowed(question, outcome));
      } catch (error) {
        const code = lastingRefusal(error) ?? putOff(error);
        const deleted = 'My message was deleted before the answer was ready. Ask again if you still want it.';
        await turnAway(question, code === 'message_not_found' ? deleted : cannotPost(code));
        throw new DeliveryError(`Slack turned down the answer (${code})`, { permanent: true });
      }
    },
  };
}

function putOff(error: unknown): never {
  const retryAfterMs = error instanceof WebAPIRateLimitedError ? error.retryAfter * 1000 : undefined;
  throw new DeliveryError(loggable(error), { retryAfterMs });
}
