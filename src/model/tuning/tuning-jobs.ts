import { hash } from 'node:crypto';
import type OpenAI from 'openai';
import type { FineTuningJob } from 'openai/resources/fine-tuning/jobs/jobs';
import { UserError } from '../../core/errors.ts';
import { mayHaveActed } from './refusals.ts';
import type { TrainingData } from './training-file.ts';

const UPLOAD_TIMEOUT_MS = 30 * 60_000;
/** `pending` and `running` are Azure's. A job is refused until its file is ready. */
const FILE_NOT_READY = ['uploaded', 'pending', 'running'];

interface JobRequest extends TrainingData {
  model: string;
  /** Whether a job that failed or was cancelled may be started again. */
  retry?: boolean;
}

export function isAbandoned({ status }: FineTuningJob): boolean {
  return status === 'failed' || status === 'cancelled';
}

/** Providers have states of their own, so any other counts as under way. */
export function hasEnded(job: FineTuningJob): boolean {
  return job.status === 'succeeded' || isAbandoned(job);
}

/** Oldest first. */
export async function listJobs(client: OpenAI): Promise<FineTuningJob[]> {
  const jobs = await everyPage(client.fineTuning.jobs.list());
  return jobs.sort((a, b) => a.created_at - b.created_at || (a.id < b.id ? -1 : 1));
}

/**
 * The job for this data and model, started only if there is none. The provider keeps the only record, so this holds
 * after a crash and from another machine.
 */
export async function startOnce(
  client: OpenAI,
  { model, training, validation, retry }: JobRequest,
  progress: (line: string) => void,
): Promise<{ job: FineTuningJob; isNew: boolean }> {
  const mark = fingerprint([model, ...training.toSorted()]);
  const earlier = await jobsMarked(client, mark);
  const standing = earlier.find((job) => !isAbandoned(job)) ?? (retry ? undefined : earlier.at(-1));
  if (standing) return { job: (await keepOne(client, earlier, progress)) ?? standing, isNew: false };

  const body = {
    model,
    metadata: { askrows: mark },
    training_file: await upload(client, mark, training, progress),
    validation_file: validation && (await upload(client, fingerprint(validation), validation, progress)),
  };
  // The client's own retry would start a second job when only the reply to the first was lost.
  const created = await client.fineTuning.jobs.create(body, { maxRetries: 0 }).catch((error) => {
    if (!mayHaveActed(error)) throw error;
  });
  const listed = await jobsMarked(client, mark);
  const all = created && !listed.some(({ id }) => id === created.id) ? [...listed, created] : listed;
  const job = (await keepOne(client, all, progress)) ?? all.find(({ id }) => !earlier.some((one) => one.id === id));
  if (job) return { job, isNew: !created || job.id === created.id };
  throw new UserError(
    'The provider did not confirm the job, and does not list it. Run this again in a few minutes: it looks for the job before it starts one.',
  );
}

/** By the file's name as well, since some providers drop metadata. That alone would miss a file that was deleted. */
async function jobsMarked(client: OpenAI, mark: string): Promise<FineTuningJob[]> {
  const jobs = await listJobs(client);
  const files = new Set((await filesMarked(client, mark)).map(({ id }) => id));
  return jobs.filter((job) => job.metadata?.askrows === mark || files.has(job.training_file));
}

/** Two machines can both look, find nothing and start. Whichever then sees both keeps the older. */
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
  const files = await everyPage(client.files.list({ purpose: 'fine-tune' }));
  return files.filter(({ filename }) => filename === fileName(mark));
}

async function everyPage<T>(list: AsyncIterable<T>): Promise<T[]> {
  const items: T[] = [];
  for await (const item of list) items.push(item);
  return items;
}

function fileName(mark: string): string {
  return `askrows-${mark}.jsonl`;
}

function fingerprint(lines: string[]): string {
  return hash('sha256', lines.join('\n')).slice(0, 32);
}
