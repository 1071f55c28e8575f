import { type AnswerParts, answerQuestion } from '../answer/answer-question.ts';
import { budgeted } from '../app/limits.ts';
import { type Model, metered } from '../model/model.ts';
import type { ChartRenderer } from '../present/chart/chart-renderer.ts';
import { sendErrand } from '../slack/delivery/send-outbox-task.ts';
import { createSlackDelivery } from '../slack/delivery/slack-delivery.ts';
import type { ListenerParts } from '../slack/slack-parts.ts';
import type { AnswerRequest } from '../worker/answer-or-fail.ts';
import { startExpiry, startUpkeep } from '../worker/maintenance.ts';
import type { Metrics } from '../worker/monitor.ts';
import { remembering } from '../worker/outages.ts';
import { startErrands } from '../worker/outbox.ts';
import { startProfiling } from '../worker/profiling.ts';
import { startJobs } from '../worker/worker.ts';
import type { Settings } from './settings.ts';

interface WorkerTools {
  settings: Settings;
  answering: AnswerParts;
  charts: ChartRenderer;
  metrics: Metrics;
}

/** Starts answering questions, and the chores that workers share. */
export function startWorker(parts: ListenerParts, tools: WorkerTools): { stop(): Promise<void> }[] {
  const { store, databases, directory, queue, logger, limits } = parts;
  const { settings, answering, charts, metrics } = tools;

  async function answer(request: AnswerRequest) {
    const budget = { store, bindingId: request.bindingId, defaultTokens: limits.dailyTokens };
    const charged = (model: Model) => budgeted(metered(model, request.spent), budget);
    const blending = { ...answering.blending, model: charged(answering.blending.model) };
    const own = { ...answering, model: remembering(charged(answering.model), request.replies), blending };
    return answerQuestion(own, databases.get(request.database), request);
  }

  const delivery = createSlackDelivery(parts, charts);
  return [
    startProfiling(parts, answering.prompter),
    startJobs({
      store,
      queue,
      delivery,
      answer,
      logger,
      concurrency: settings.ASKROWS_CONCURRENCY,
      outageWaitMs: settings.ASKROWS_OUTAGE_WAIT_MS,
      onOutcome: metrics.answered,
      onFinished: metrics.finished,
    }),
    startErrands({ store, logger, send: (errand) => sendErrand(parts, errand) }),
    startUpkeep({
      store,
      databases,
      logger,
      listChannels: () => directory.channelsOf(),
      isStillPublic: directory.isPublic,
    }),
    startExpiry(parts, { results: settings.ASKROWS_KEEP_DAYS, audit: settings.ASKROWS_AUDIT_DAYS }),
  ];
}
