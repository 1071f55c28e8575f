import { hash } from 'node:crypto';
import type OpenAI from 'openai';
import { APIConnectionError, APIError } from 'openai';
import type { FineTuningJob } from 'openai/resources/fine-tuning/jobs/jobs';
import { UserError } from '../../core/errors.ts';
import { networkFault } from '../../network/connection-fault.ts';
import { isOutOfCredit } from '../endpoint/client.ts';
import { isOpenAiUrl } from '../endpoint/request.ts';
import type { TrainingData } from './training-file.ts';

const UPLOAD_TIMEOUT_MS = 30 * 60_000;
/** `pending` and `running` are Azure's. A job is refused until its file is ready. */
const FILE_NOT_READY = ['uploaded', 'pending', 'running'];

const OTHER_ROUTES =
  'Set OPENAI_BASE_URL to a provider that serves the fine-tuning API, or train open weights: see docs/training.md.';

interface JobRequest extends TrainingData {
  model: string;
  /** Whether a job that failed or was cancelled may be started again. */
  retry?: boolean;
}

export function isAbandoned({ status }: FineTuningJob): boolean {
  return status === 'failed' || status === 'cancelled';
}

/** Providers add statuses of their own, so any unknown status counts as still running. */
export function hasEnded(job: FineTuningJob): boolean {
  return job.status === 'succeeded' || isAbandoned(job);
}

/** Lists the account's jobs, oldest first. */
export async function listJobs(client: OpenAI): Promise<FineTuningJob[]> {
  const jobs = await Array.fromAsync(client.fineTuning.jobs.list());
  return jobs.sort((a, b) => a.created_at - b.created_at || (a.id < b.id ? -1 : 1));
}

/**
 * Returns the job for this data and model, and starts one only if there is none. The provider keeps the only record, so
 * this holds after a crash and from another machine.
 */
export async function startOnce(
  client: OpenAI,
  { model, training, validation, retry }: JobRequest,
  progress: (line: string) => void,
): Promise<{ job: FineTuningJob; isNew: boolean }> {
  const mark = fingerprint([model, ...training.toSorted()]);
  const earlier = await jobsMarked(client, mark);
  const existing = earlier.find((job) => !isAbandoned(job)) ?? (retry ? undefined : earlier.at(-1));
  if (existing) return { job: (await keepOne(client, earlier, progress)) ?? existing, isNew: false };

  const body = {
    model,
    metadata: { askrows: mark },
    training_file: await upload(client, mark, training, progress),
    validation_file: validation && (await upload(client, fingerprint(validation), validation, progress)),
  };
  // The client's own retry would start a second job when only the reply to the first was lost.
  let cause: unknown;
  const created = await client.fineTuning.jobs.create(body, { maxRetries: 0 }).catch((error: unknown) => {
    if (!mayHaveActed(error)) throw error;
    cause = error;
  });
  const listed = await jobsMarked(client, mark);
  const all = created && !listed.some(({ id }) => id === created.id) ? [...listed, created] : listed;
  const job = (await keepOne(client, all, progress)) ?? all.find(({ id }) => !earlier.some((one) => one.id === id));
  if (job) return { job, isNew: !created || job.id === created.id };
  throw new UserError(
    'The provider did not confirm the job, and does not list it. Run this again in a few minutes: it looks for the job before it starts one.',
    { cause },
  );
}

/** Finds jobs by their metadata, which some providers drop, or by their training file, which may have been deleted. */
async function jobsMarked(client: OpenAI, mark: string): Promise<FineTuningJob[]> {
  const jobs = await listJobs(client);
  const files = new Set((await filesMarked(client, mark)).map(({ id }) => id));
  return jobs.filter((job) => job.metadata?.askrows === mark || files.has(job.training_file));
}

/** Two machines can start the same job at once. This keeps one that has ended, or the oldest, and cancels the rest. */
async function keepOne(client: OpenAI, jobs: FineTuningJob[], progress: (line: string) => void) {
  const live = jobs.filter((job) => !isAbandoned(job));
  const kept = live.find(hasEnded) ?? live[0];
  for (const { id } of live.filter((job) => job !== kept && !hasEnded(job))) {
    progress(`Cancelling ${id}, which repeats ${kept?.id}.`);
    await client.fineTuning.jobs.cancel(id).catch(async (error) => {
      // The other machine may have been quicker.
      if (!hasEnded(await client.fineTuning.jobs.retrieve(id))) throw error;
    });
  }
  return kept;
}

async function upload(client: OpenAI, mark: string, lines: string[], progress: (line: string) => void) {
  let file = (await filesMarked(client, mark)).find(({ status }) => status !== 'error');
  if (!file) {
    progress(`Uploading ${lines.length} examples.`);
    const content = new File([lines.join('\n'), '\n'], fileName(mark));
    file = await client.files.create({ file: content, purpose: 'fine-tune' }, { timeout: UPLOAD_TIMEOUT_MS });
  }
  if (FILE_NOT_READY.includes(file.status)) file = await client.files.waitForProcessing(file.id);
  if (file.status !== 'error') return file.id;
  throw new UserError(`The provider rejected the file: ${file.status_details ?? 'it gave no reason.'}`);
}

async function filesMarked(client: OpenAI, mark: string) {
  const files = await Array.fromAsync(client.files.list({ purpose: 'fine-tune' }));
  return files.filter(({ filename }) => filename === fileName(mark));
}

function fileName(mark: string): string {
  return `askrows-${mark}.jsonl`;
}

function fingerprint(lines: string[]): string {
  return hash('sha256', lines.join('\n')).slice(0, 32);
}

export function checkTakesJobs(baseUrl: string | undefined): void {
  if (!isOpenAiUrl(baseUrl)) return;
  throw new UserError(
    `OpenAI has taken no fine-tuning jobs since 2026-12-15, so nothing was sent there. ${OTHER_ROUTES}`,
  );
}

/** Whether the provider may have acted on a request that failed. */
function mayHaveActed(error: unknown): boolean {
  const status = error instanceof APIError ? error.status : undefined;
  return status === undefined || status === 408 || status >= 500;
}

/** Explains a failed request. It quotes the provider, since only its words say what was wrong, but never the key. */
export function explainRefusal(error: unknown, apiKey?: string): string {
  const fault = networkFault(error);
  if (fault) return `The provider ${fault.message}. Then run this again.`;
  // fetch reports a connection that broke in the middle of the body as a TypeError.
  if (error instanceof APIConnectionError || error instanceof TypeError) {
    return 'The provider could not be reached, or did not reply. Check OPENAI_BASE_URL, and run this again.';
  }
  if (!(error instanceof APIError)) return `The reply was not that of a fine-tuning API. ${OTHER_ROUTES}`;
  // Providers quote part of a wrong key.
  if (error.status === 401) return 'The provider did not accept the key. Check OPENAI_API_KEY.';
  const said = apiKey ? error.message.replaceAll(apiKey, '…') : error.message;
  return `${remedy(error)}\nThe provider said: ${said.slice(0, 500)}`;
}

function remedy(error: APIError): string {
  const { status = 0, code, param } = error;
  if (status === 402 || isOutOfCredit(error)) return 'The account is out of credit or over its spending limit.';
  if (param === 'model' || /model/i.test(code ?? '')) return 'The provider does not tune this model. Check --model.';
  if (status === 403) return `This account may not fine-tune there. ${OTHER_ROUTES}`;
  if ([404, 405, 410, 501].includes(status)) return `This endpoint takes no fine-tuning jobs. ${OTHER_ROUTES}`;
  if (status === 429) return 'The provider has too many requests or jobs from this account. Run this again later.';
  return status >= 500 ? 'The provider failed. Run this again later.' : 'The provider refused the request.';
}
