import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { networkFault } from '../../network/connection-fault.ts';
import { DESCRIPTION_FILES, readModelDescription, TEMPLATE_FILE } from '../gguf/model-description.ts';
import { listWeightFiles, SHARD_INDEX_FILE } from '../gguf/safetensors.ts';
import { ModelError } from '../model.ts';
import { downloadFile, HttpStatusError } from './download-file.ts';
import { startProgressBar } from './progress-bar.ts';

/** Hugging Face answers 401 for a repository that does not exist, and mirrors answer 403 for one they don't carry. */
const NOT_SERVED_STATUSES = [401, 403, 404];

export interface HubRepository {
  hubUrl: string;
  repository: string;
}

export class NotServedError extends ModelError {
  constructor(repository: string, file: string) {
    super(
      'unknown-model',
      `The model hub does not serve ${file} from ${repository}. Check ASKROWS_MODEL and HF_ENDPOINT. ` +
        'A repository of GGUF files needs the name of one: local:<repository>/<file>.gguf.',
    );
  }
}

/** Fetches the small files first, so that a model we cannot convert is refused before its gigabytes arrive. */
export async function downloadWeights(
  source: HubRepository,
  folder: string,
  progress: (line: string) => void,
): Promise<void> {
  for (const file of DESCRIPTION_FILES) await downloadFromHub(source, file, join(folder, file));
  for (const file of [TEMPLATE_FILE, SHARD_INDEX_FILE]) {
    await downloadFromHub(source, file, join(folder, file)).catch((error: unknown) => {
      if (!(error instanceof NotServedError)) throw error;
    });
  }
  await readModelDescription(folder);
  for (const file of await listWeightFiles(folder)) await downloadFromHub(source, file, join(folder, file), progress);
}

export async function downloadFromHub(
  { hubUrl, repository }: HubRepository,
  file: string,
  target: string,
  progress?: (line: string) => void,
): Promise<void> {
  if (existsSync(target)) return;
  const url = `${hubUrl.replace(/\/+$/, '')}/${repository}/resolve/main/${file}`;
  let show: ((fraction: number) => void) | undefined;
  try {
    await downloadFile(url, target, (doneBytes, totalBytes) => {
      show ??= progress && startProgressBar(`Downloading ${Math.ceil(totalBytes / 1e6)} MB`, progress);
      show?.(doneBytes / totalBytes);
    });
  } catch (cause) {
    if (cause instanceof HttpStatusError && NOT_SERVED_STATUSES.includes(cause.status)) {
      throw new NotServedError(repository, file);
    }
    const fault = networkFault(cause, { setting: 'HF_ENDPOINT' });
    const advice = fault
      ? `The hub ${fault.message}.`
      : 'Check the connection, HF_ENDPOINT and free disk space, then try again.';
    throw new ModelError('unavailable', `Downloading ${repository} failed. ${advice}`, { cause });
  }
}
