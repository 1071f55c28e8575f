import { WebAPIRateLimitedError } from '@slack/web-api';
import { asMember, type Refusal, tryLookup } from '../../app/access.ts';
import { admitQuestion } from '../../app/ask.ts';
import type { Granted } from '../../app/grants.ts';
import { scheduleAsAsked } from '../../app/schedules.ts';
import { clip } from '../../core/text.ts';
import type { ChartRenderer } from '../../present/chart/chart-renderer.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import type { Answered } from '../../store/outcome.ts';
import type { Question } from '../../store/questions/questions.ts';
import { type Delivery, DeliveryError, type PostedQuestion, type Shown } from '../../worker/delivery.ts';
import { asksForHelp } from '../decode-text.ts';
import { help } from '../help.ts';
import { escapeText } from '../messages/blocks.ts';
import { cannotMessage, cannotPost, ONLY_FILES, refusalNotice } from '../messages/notices.ts';
import { lastingRefusal, loggable, putOff } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { postPlaceholder, type Status, showOutcome, showPlaceholder, showStatus } from './question-message.ts';
import { notifyAsker, openDirectMessage, pauseSchedule, tellAsker } from './tell-asker.ts';
import { uploadFiles } from './upload-files.ts';

const MAX_REASON_CHARS = 400;
// A failed access check is retried this often before the asker is told. While Slack is failing, the reply to that
// notice may be lost too, and the notice would then be sent twice.
const CHECK_RETRIES = 3;

export function createSlackDelivery(parts: SlackParts, charts: ChartRenderer): Delivery {
  const { workspace, logger } = parts;

  /** Tells the asker why there is no answer. For a scheduled run, it also pauses the schedule. */
  async function turnAway(question: Question, notice: string): Promise<null> {
    if (!question.scheduleId) await tellAsker(parts, question, notice).catch(putOff);
    else await pauseSchedule(parts, question, notice).catch(putOff);
    return null;
  }

  async function refuse(question: Question, refusal: Refusal): Promise<null> {
    const mayWait = question.scheduleId || question.placeholderTs || question.retries < CHECK_RETRIES;
    if (refusal.kind === 'cannot-check' && mayWait) throw new DeliveryError('Could not check access');
    return turnAway(question, refusalNotice(parts, refusal));
  }

  async function moveToDirectMessage(question: Question, granted: Granted) {
    if (question.placeholderTs !== null) return null;
    try {
      const answerIn = await openDirectMessage(parts, question.userId);
      if (!question.scheduleId) await tellAsker(parts, question, 'I will answer that by direct message.');
      return { ...granted, answerIn };
    } catch (error) {
      return turnAway(question, cannotMessage(lastingRefusal(error) ?? putOff(error)));
    }
  }

  async function updateFailed(question: Question, error: unknown): Promise<never> {
    if (isStoreAway(error)) throw error;
    const code = lastingRefusal(error) ?? putOff(error);
    const deleted = 'My message was deleted before the answer was ready. Ask again if you still want it.';
    await turnAway(question, code === 'message_not_found' ? deleted : cannotPost(code, workspace.botUserId));
    throw new DeliveryError(`Slack turned down the answer (${code})`, { permanent: true });
  }

  async function tryToShow(question: PostedQuestion, status: Status): Promise<Shown> {
    try {
      await showStatus(parts, question, status);
      return 'shown';
    } catch (error) {
      logger.warn({ questionId: question.id, error: loggable(error) }, 'Could not show progress');
      return error instanceof WebAPIRateLimitedError || lastingRefusal(error) ? 'refused' : 'unknown';
    }
  }

  /** An alert waits for its asker's click. So does a schedule that could not be set up here, and its message says so. */
  async function scheduleIfAsked({ id }: Question, { requests }: Answered): Promise<void> {
    if (!requests?.repeat || requests.alert || !workspace.hasScope('im:write')) return;
    // Answering has saved the day and the basis that a schedule needs.
    const saved = await parts.store.questions.find(id);
    if (saved) await tryLookup(parts, 'what a schedule needs', scheduleAsAsked(parts, asMember(saved.userId), saved));
  }

  return {
    async admit(question, previous) {
      if (question.hasFiles && !question.text) return turnAway(question, ONLY_FILES);
      if (asksForHelp(question.text)) return turnAway(question, await help(parts, question));
      const verdict = await admitQuestion(parts, question, previous);
      if ('refusal' in verdict) return refuse(question, verdict.refusal);
      return 'directOnly' in verdict ? moveToDirectMessage(question, verdict.directOnly) : verdict;
    },

    async postPlaceholder(question, ready) {
      try {
        return { ts: await postPlaceholder(parts, question, ready) };
      } catch (error) {
        return turnAway(question, cannotPost(lastingRefusal(error) ?? putOff(error), workspace.botUserId));
      }
    },

    showResumed: (question) => showPlaceholder(parts, question).catch((error) => updateFailed(question, error)),

    showProgress: (question, progress) => tryToShow(question, { progress }),
    showDelay: (question, waitsFor) => tryToShow(question, { waitsFor }),

    async deliver(question, outcome, { isFresh, isVisible }) {
      if (isFresh && outcome.status === 'answered') await scheduleIfAsked(question, outcome);
      // This client neither retries nor waits out a rate limit, so that every try comes after fresh checks.
      const leftOut = await showOutcome(parts, question, outcome, { client: workspace.posts, isFresh }).catch((error) =>
        updateFailed(question, error),
      );
      await notifyAsker(parts, question, outcome);
      if (outcome.status !== 'answered') return;
      await uploadFiles(parts, charts, question, outcome, leftOut, isVisible).catch(async (error) => {
        // The answer is already shown, so retries of its files must not lead to a notification that it was slow.
        await parts.store.questions.endWait(question);
        throw error;
      });
    },

    failRun: async (run, reason) => void (await turnAway(run, escapeText(clip(reason, MAX_REASON_CHARS)))),
  };
}
