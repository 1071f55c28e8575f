import { WebAPIRateLimitedError } from '@slack/web-api';
import type { Outcome } from '../answer/outcome.ts';
import { type Delivery, DeliveryError, isSameAdmission, type PostedQuestion } from '../jobs/delivery.ts';
import type { Question } from '../store/store.ts';
import { CANNOT_CHECK, inviteMe, postingRefused } from './messages/notices.ts';
import { postPlaceholder, showOutcome, showPlaceholder, showProgress } from './question-message.ts';
import { admitQuestion } from './screen-question.ts';
import { lastingRefusal, loggable } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';
import { tellAsker } from './tell-asker.ts';

export function createSlackDelivery(parts: SlackParts): Delivery {
  const { workspace, logger } = parts;

  async function turnAway(question: Question, notice: string): Promise<null> {
    await tellAsker(parts, question, notice).catch(putOff);
    return null;
  }

  // Answering can take minutes and delivery hours, and the channel may have been shared or unbound meanwhile.
  async function stillAllowed(question: PostedQuestion, outcome: Outcome): Promise<Outcome> {
    if (outcome.status !== 'answered' && outcome.status !== 'confirm') return outcome;
    const decision = await admitQuestion(parts, question);
    if ('notice' in decision && decision.notice === CANNOT_CHECK) throw new DeliveryError('Could not check access');
    if ('database' in decision && isSameAdmission(decision, question)) return outcome;
    const message = 'Access to the database changed before the answer could be posted. Ask again, or ask an admin.';
    return { status: 'declined', message, usage: outcome.usage };
  }

  const cannotPost = (code: string) =>
    code === 'not_in_channel' || code === 'channel_not_found' ? inviteMe(workspace.botUserId) : postingRefused(code);

  async function updateFailed(question: Question, error: unknown): Promise<never> {
    const code = lastingRefusal(error) ?? putOff(error);
    const deleted = 'My message was deleted before the answer was ready. Ask again if you still want it.';
    await turnAway(question, code === 'message_not_found' ? deleted : cannotPost(code));
    throw new DeliveryError(`Slack turned down the answer (${code})`, { permanent: true });
  }

  return {
    async admit(question) {
      const decision = await admitQuestion(parts, question);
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

    showResumed: (question) => showPlaceholder(parts, question).catch((error) => updateFailed(question, error)),

    async showProgress(question, progress) {
      try {
        await showProgress(parts, question, progress);
        return 'shown';
      } catch (error) {
        logger.warn({ questionId: question.id, error: loggable(error) }, 'Could not show progress');
        return error instanceof WebAPIRateLimitedError || lastingRefusal(error) ? 'refused' : 'unknown';
      }
    },

    async deliver(question, outcome) {
      try {
        const allowed = await stillAllowed(question, outcome);
        await showOutcome(parts, question, allowed);
        return allowed === outcome ? undefined : 'withheld';
      } catch (error) {
        return updateFailed(question, error);
      }
    },
  };
}

function putOff(error: unknown): never {
  const retryAfterMs = error instanceof WebAPIRateLimitedError ? error.retryAfter * 1000 : undefined;
  throw new DeliveryError(loggable(error), { retryAfterMs });
}
