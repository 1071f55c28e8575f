import { metered } from '../answer/metered-model.ts';
import type { Usage } from '../answer/outcome.ts';
import type { AnswerRequest } from '../jobs/answer-or-fail.ts';
import { openJobQueue } from '../jobs/job-queue.ts';
import { startErrands } from '../jobs/start-errands.ts';
import { startJobs } from '../jobs/start-jobs.ts';
import { startUpkeep } from '../jobs/start-upkeep.ts';
import { type AnswerParts, answerWithExamples } from '../learning/answerer.ts';
import { createAccess } from '../slack/access.ts';
import { ChartRenderer } from '../slack/results/chart-renderer.ts';
import { sendErrand } from '../slack/send-errand.ts';
import { createSlackDelivery } from '../slack/slack-delivery.ts';
import { loggable } from '../slack/slack-errors.ts';
import { startListening } from '../slack/start-listening.ts';
import { openWorkspace } from '../slack/workspace.ts';
import { chooseTransport, requireBotToken, requireDatabase, requireModel } from './bot-settings.ts';
import { type Answerer, openAnswerer } from './open-answerer.ts';
import { type Services, withServices } from './services.ts';

type Role = 'all' | 'slack' | 'worker';

// Slack's clients cannot cancel a retry, and its timer would keep a stopped process alive.
const LINGER_MS = 1000;

export async function start({ role }: { role: Role }): Promise<void> {
  try {
    await withServices((services) => run(services, role));
  } finally {
    setTimeout(() => process.exit(), LINGER_MS).unref();
  }
}

async function run(services: Services, role: Role): Promise<void> {
  const { settings, logger, store, databases } = services;
  const botToken = requireBotToken(settings);
  const transport = role === 'worker' ? undefined : chooseTransport(settings);
  if (role !== 'slack') requireModel(settings);
  requireDatabase(settings);

  const workspace = await openWorkspace({ botToken, apiUrl: settings.SLACK_API_URL, logger });
  const access = createAccess({ workspace, adminIds: settings.ASKROWS_ADMINS ?? [], logger });
  const parts = { workspace, access, store, databases, logger };
  const queue = await openJobQueue({ redisUrl: settings.REDIS_URL, logger });
  const charts = new ChartRenderer();
  const running: { stop(): Promise<void> }[] = [];
  let answerer: Answerer | undefined;
  try {
    if (role !== 'slack') answerer = await openAnswerer(services, (line) => logger.info(line));
    if (transport) running.push(await startListening({ ...parts, queue }, transport));
    if (answerer) {
      const delivery = createSlackDelivery(parts, charts);
      const concurrency = settings.ASKROWS_CONCURRENCY;
      const { parts: answering } = answerer;
      const answer = (request: AnswerRequest) =>
        answerWithExamples(countingInto(request.spent, answering), databases.get(request.database), request);
      running.push(startJobs({ store, queue, delivery, answer, logger, concurrency }));
      running.push(startErrands({ store, logger, send: (errand) => sendErrand(parts, errand) }));
      running.push(
        startUpkeep({
          store,
          databases,
          logger,
          listChannels: () => access.channelsOf(),
          isStillPublic: access.isPublic,
        }),
      );
    }
    const stopping = stopRequest();
    const mode = transport && ('appToken' in transport ? 'Socket Mode' : `HTTP on port ${transport.port}`);
    logger.info({ role, mode, model: answerer?.modelName, databases: databases.names() }, 'askrows is running');
    const { signal, error } = await stopping;
    if (error) {
      logger.error({ error }, 'Stopping after an error. If Slack turned down a token, replace it and start again');
      process.exitCode = 1;
    } else logger.info({ signal }, 'Stopping once the work in hand is done');
  } finally {
    await Promise.all(running.map((part) => part.stop()));
    await Promise.all([queue.close(), charts.close(), answerer?.close()]);
  }
}

function countingInto(spent: Usage, parts: AnswerParts): AnswerParts {
  const { model, blending } = parts;
  return { ...parts, model: metered(model, spent), blending: { ...blending, model: metered(blending.model, spent) } };
}

/** A second signal finds no listener, and so ends the process at once. */
function stopRequest(): Promise<{ signal?: string; error?: string }> {
  return new Promise((resolve) => {
    process.once('SIGTERM', (signal) => resolve({ signal }));
    process.once('SIGINT', (signal) => resolve({ signal }));
    // How the socket client reports that it cannot reconnect. Node would print the error with all that it carries.
    process.on('unhandledRejection', (error) => resolve({ error: loggable(error) }));
  });
}
