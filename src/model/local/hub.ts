import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DESCRIPTION_FILES, readModelDescription, TEMPLATE_FILE } from '../gguf/model-description.ts';
import { listWeightFiles, SHARD_INDEX_FILE } from '../gguf/safetensors.ts';
import { ModelError } from '../model.ts';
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

/** ipull writes beside `target`, resumes from there after an interruption, and renames the file once it is whole. */
export async function downloadFromHub(
  { hubUrl, repository }: HubRepository,
  file: string,
  target: string,
  progress?: (line: string) => void,
): Promise<void> {
  if (existsSync(target)) return;
  const { downloadFile, StatusCodeError } = await import('ipull');
  let download: Awaited<ReturnType<typeof downloadFile>> | undefined;
  try {
    download = await downloadFile({
      url: `${hubUrl.replace(/\/+$/, '')}/${repository}/resolve/main/${file}`,
      savePath: target,
      // Its own bar writes to standard output, which is for results.
      cliProgress: false,
      retry: { retries: 4, factor: 2, minTimeout: 250 },
      retryFetchDownloadInfo: { retries: 2, factor: 2, minTimeout: 250 },
    });
    const label = `Downloading ${file} (${Math.ceil(download.downloadSize / 1e6)} MB)`;
    const show = progress && startProgressBar(label, progress);
    download.on('progress', (status) => show?.(status.percentage / 100));
    await download.download();
    show?.(1);
  } catch (cause) {
    await download?.close();
    if (cause instanceof StatusCodeError && NOT_SERVED_STATUSES.includes(cause.statusCode)) {
      throw new NotServedError(repository, file);
    }
    throw new ModelError(
      'unavailable',
      `Downloading ${repository} failed. Check the connection, HF_ENDPOINT and free disk space, then try again.`,
      { cause },
    );
  }
}
