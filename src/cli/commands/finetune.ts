import { setTimeout as sleep } from 'node:timers/promises';
import type OpenAI from 'openai';
import type { FineTuningJob } from 'openai/resources/fine-tuning/jobs/jobs';
import { UserError } from '../../core/errors.ts';
import { createEndpointClient } from '../../model/endpoint/client.ts';
import { checkTakesJobs, explainRefusal, hasEnded, isAbandoned, listJobs, startOnce } from '../../model/tuning/jobs.ts';
import { readTrainingData } from '../../model/tuning/training-file.ts';
import { loadSettings } from '../settings.ts';
import { printable } from '../terminal.ts';

interface FinetuneOptions {
  model?: string;
  validation?: string;
  wait?: boolean;
  retry?: boolean;
}

const LONGEST_PAUSE_MS = 60_000;

export async function finetune(file: string | undefined, options: FinetuneOptions): Promise<void> {
  const { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseUrl, ASKROWS_MODEL_TIMEOUT_MS: timeoutMs } = loadSettings();
  checkTakesJobs(baseUrl);
  const client = createEndpointClient({ apiKey, baseUrl, timeoutMs });
  try {
    if (file) return await train(client, file, options);
    if (Object.keys(options).length > 0) throw new UserError('Name the training file: finetune FILE --model NAME.');
    console.log(printable((await listJobs(client)).map(jobText).join('\n') || 'There are no fine-tuning jobs.'));
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(explainRefusal(error, apiKey));
  }
}

async function train(client: OpenAI, file: string, { model, validation, wait, retry }: FinetuneOptions) {
  if (!model) throw new UserError('Name the model to start from with --model.');
  const started = await startOnce(client, { ...readTrainingData(file, validation), model, retry }, console.error);
  if (!started.isNew) console.error('This data and model already have a job, so no other was started.');
  let { job } = started;
  for (let pauseMs = 250, last = ''; wait && !hasEnded(job); pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    if (job.status !== last) console.error(printable(jobText(job)));
    last = job.status;
    await sleep(pauseMs);
    job = await client.fineTuning.jobs.retrieve(job.id);
  }
  console.log(printable(`${jobText(job)}\n${nextStep(job)}`));
  if (isAbandoned(job)) process.exitCode = 1;
}

function jobText({ id, model, status, fine_tuned_model: tuned, trained_tokens: tokens, error }: FineTuningJob): string {
  const parts = [status, tokens && `${tokens.toLocaleString('en')} tokens`, tuned, error?.message];
  return `${id} on ${model}: ${parts.filter(Boolean).join(', ')}`;
}

function nextStep(job: FineTuningJob): string {
  if (isAbandoned(job)) return 'To start it again, add --retry.';
  if (!hasEnded(job)) return 'Run this again to see how it stands, or add --wait.';
  return `Before you switch, compare: askrows eval QUESTIONS --db DATABASE --candidate ${job.fine_tuned_model}`;
}
