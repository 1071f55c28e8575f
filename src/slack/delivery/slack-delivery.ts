import { WebAPIRateLimitedError } from '@slack/web-api';
import { clip } from '../../core/text.ts';
import { noUsage } from '../../model/model.ts';
import type { ChartRenderer } from '../../present/chart/chart-renderer.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import type { Choose, Reply } from '../../store/outcome.ts';
import type { Binding, Question } from '../../store/store.ts';
import { type Delivery, DeliveryError, type PostedQuestion, type Shown } from '../../worker/delivery.ts';
import { admissionOf, bindingLabel, findBinding, recheck } from '../admission.ts';
import type { OpenBinding } from '../directory.ts';
import { help } from '../help.ts';
import { escapeText } from '../messages/blocks.ts';
import { CANNOT_CHECK, cannotMessage, cannotPost, noLongerOpen, ONLY_FILES } from '../messages/notices.ts';
import { overRate } from '../over-rate.ts';
import { asksForHelp, isDirectMessage, screenQuestion } from '../screen-question.ts';
import { lastingRefusal, loggable, putOff } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { isStillVisible } from '../still-visible.ts';
import { postPlaceholder, type Status, showOutcome, showPlaceholder, showStatus } from './question-message.ts';
import { notifyAsker, openDirectMessage, pauseSchedule, tellAsker } from './tell-asker.ts';
import { uploadFiles } from './upload-files.ts';

const WITHHELD = 'Access to the database changed before the answer could be posted. Ask again, or ask an admin.';
const MAX_REASON_CHARS = 400;
// A notice whose reply is lost is sent twice, so Slack first gets some seconds to recover.
const CHECK_RETRIES = 3;

export function createSlackDelivery(parts: SlackParts, charts: ChartRenderer): Delivery {
  const { workspace, logger } = parts;

  async function turnAway(question: Question, notice: string): Promise<null> {
    const mayWait = question.scheduleId || question.placeholderTs || question.retries < CHECK_RETRIES;
    if (notice === CANNOT_CHECK && mayWait) throw new DeliveryError('Could not check access');
    if (!question.scheduleId) await tellAsker(parts, question, notice).catch(putOff);
    else await pauseSchedule(parts, question, notice).catch(putOff);
    return null;
  }

  async function moveToDirectMessage(question: Question, binding: Binding) {
    if (question.placeholderTs !== null) return null;
    try {
      const answerIn = await openDirectMessage(parts, question.userId);
      if (!question.scheduleId) await tellAsker(parts, question, 'I will answer that by direct message.');
      return { ...binding, answerIn };
    } catch (error) {
      return turnAway(question, cannotMessage(lastingRefusal(error) ?? putOff(error)));
    }
  }

  // Answering can take minutes and delivery hours, and the channel may have been shared or unbound meanwhile.
  async function hasAccess(question: PostedQuestion, outcome: Reply): Promise<boolean> {
    const notice = showsData(outcome) && (await recheck(parts, question));
    if (notice === CANNOT_CHECK) throw new DeliveryError('Could not check access');
    return !notice;
  }

  /** False if something that the outcome reads has been hidden before all of it was out. */
  async function showWhileVisible(question: PostedQuestion, outcome: Reply): Promise<boolean> {
    const isVisible = () => isStillVisible(parts, question, outcome);
    if (!(await isVisible())) return false;
    const leftOut = await show(question, outcome);
    await notifyAsker(parts, question, outcome);
    if (outcome.status === 'answered') {
      await uploadFiles(parts, charts, question, outcome.result, leftOut, isVisible).catch(async (error) => {
        // The answer is on show, so the time that its files go on to take does not make it a slow one.
        await parts.store.questions.endWait(question);
        throw error;
      });
    }
    return isVisible();
  }

  // On the client that neither retries nor waits out a rate limit, so that every try comes after fresh checks.
  function show(question: PostedQuestion, outcome: Reply) {
    return showOutcome(parts, question, outcome, workspace.posts).catch((error) => updateFailed(question, error));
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

  return {
    async admit(question, previous) {
      if (question.hasFiles && !question.text) return turnAway(question, ONLY_FILES);
      if (asksForHelp(question.text)) return turnAway(question, await help(parts, question));
      const notice = (await screenQuestion(parts, question)) ?? (await overRate(parts, question));
      if (notice) return turnAway(question, notice);
      const wanted = admissionOf(question) ?? admissionOf(previous);
      const verdict = await findBinding(parts, question, wanted);
      if ('notice' in verdict) return turnAway(question, verdict.notice);
      if ('choices' in verdict) {
        const canAsk = !question.scheduleId && !question.decided;
        return canAsk ? choose(verdict.choices) : turnAway(question, noLongerOpen(String(question.database)));
      }
      const mustMove = verdict.directOnly && !isDirectMessage(question.channelId);
      return mustMove ? moveToDirectMessage(question, verdict) : verdict;
    },

    async postPlaceholder(question) {
      try {
        return { ts: await postPlaceholder(parts, question) };
      } catch (error) {
        return turnAway(question, cannotPost(lastingRefusal(error) ?? putOff(error), workspace.botUserId));
      }
    },

    showResumed: (question) => showPlaceholder(parts, question).catch((error) => updateFailed(question, error)),

    showProgress: (question, progress) => tryToShow(question, { progress }),
    showDelay: (question, waitsFor) => tryToShow(question, { waitsFor }),

    async deliver(question, outcome) {
      if ((await hasAccess(question, outcome)) && (await showWhileVisible(question, outcome))) return undefined;
      const withheld: Reply = { status: 'declined', message: WITHHELD, usage: outcome.usage };
      await show(question, withheld);
      await notifyAsker(parts, question, withheld);
      return 'withheld';
    },

    failRun: async (run, reason) => void (await turnAway(run, escapeText(clip(reason, MAX_REASON_CHARS)))),
  };
}

/** A query that failed counts: it is shown, and a database's error may quote a stored value. */
function showsData(outcome: Reply): boolean {
  return outcome.status === 'clarify' || ('sql' in outcome && outcome.sql !== null);
}

function choose(bindings: OpenBinding[]): Choose {
  const choices = bindings.map((one) => ({
    channelId: one.channelId,
    database: one.database,
    label: bindingLabel(one),
  }));
  return { status: 'choose', message: 'Which database is this about?', choices, usage: noUsage() };
}
