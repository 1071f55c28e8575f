import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';

const requestSchema = z.object({ id: z.uuid(), receivedAt: z.number(), body: z.record(z.string(), z.unknown()) });

/** A command, click or event, as Slack sent it. */
export type SlackRequest = z.infer<typeof requestSchema>;

export function newRequest(body: SlackRequest['body']): SlackRequest {
  return { id: randomUUID(), receivedAt: Date.now(), body };
}

/** A folder with a file for each request that was acked before the store had it. It outlasts the process. */
export class Inbox {
  readonly #folder: string;
  readonly #logger: Logger;

  constructor(folder: string, logger: Logger) {
    this.#folder = folder;
    this.#logger = logger;
  }

  /** Resolves once the request would survive a power cut. */
  async add(request: SlackRequest): Promise<void> {
    await mkdir(this.#folder, { recursive: true, mode: 0o700 });
    const file = this.#fileOf(request);
    // Slack's verification token is of no use here, and is a secret.
    const content = JSON.stringify({ ...request, body: { ...request.body, token: undefined } });
    await writeFile(`${file}.part`, content, { mode: 0o600, flush: true });
    await rename(`${file}.part`, file);
    // Windows cannot sync a folder.
    if (process.platform === 'win32') return;
    const folder = await open(this.#folder);
    await folder.sync().finally(() => folder.close());
  }

  remove(request: SlackRequest): Promise<void> {
    return rm(this.#fileOf(request), { force: true });
  }

  /** Oldest first. A file that cannot be read is logged, and left where it is. */
  async list(): Promise<SlackRequest[]> {
    const unreadable = (path: string) => (error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT')
        this.#logger.error({ path, error: error.code ?? error.name }, 'Could not read the inbox');
      return [];
    };
    const requests: SlackRequest[] = [];
    for (const name of await readdir(this.#folder).catch(unreadable(this.#folder))) {
      if (!name.endsWith('.json')) continue;
      const file = join(this.#folder, name);
      const reading = readFile(file, 'utf8').then((text) => [requestSchema.parse(JSON.parse(text))]);
      requests.push(...(await reading.catch(unreadable(file))));
    }
    return requests.sort((a, b) => a.receivedAt - b.receivedAt);
  }

  #fileOf({ id }: SlackRequest): string {
    return join(this.#folder, `${id}.json`);
  }
}
