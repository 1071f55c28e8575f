import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';
import { commandNames } from '../../core/command-names.ts';

const requestSchema = z.object({ id: z.uuid(), receivedAt: z.number(), body: z.record(z.string(), z.unknown()) });

/** A command, click or event, as Slack sent it. */
export type SlackRequest = z.infer<typeof requestSchema>;

export function newRequest(body: SlackRequest['body']): SlackRequest {
  return { id: randomUUID(), receivedAt: Date.now(), body };
}

export function isAdminCommand({ body }: SlackRequest): boolean {
  return body.command === commandNames.admin;
}

/** A click comes with its whole message, rows and all. Only the message's address is ever read. */
const messageAddress = z.object({ ts: z.string(), thread_ts: z.string().optional() });
/** All but the scheme of a URL that has a login in it. An admin may paste one in place of a database's name. */
const URL_WITH_LOGIN = /(?<=:\/\/)\S*(?:@|password=)\S*/gi;

/** The request without what should not lie on a disk: Slack's verification token, an answer's rows and passwords. */
function withoutSecrets(request: SlackRequest): SlackRequest {
  const { text, message } = request.body;
  const body = {
    ...request.body,
    token: undefined,
    message: messageAddress.safeParse(message).data,
    text: isAdminCommand(request) && typeof text === 'string' ? text.replace(URL_WITH_LOGIN, '…') : text,
  };
  return { ...request, body };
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
    const content = JSON.stringify(withoutSecrets(request));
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

  /**
   * Oldest first. A file that cannot be read is logged, and left where it is. A half-written one was never acked, and is
   * removed, so call this before any `add`.
   */
  async list(): Promise<SlackRequest[]> {
    const unreadable = (path: string) => (error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT')
        this.#logger.error({ path, error: error.code ?? error.name }, 'Could not read the inbox');
      return [];
    };
    const requests: SlackRequest[] = [];
    for (const name of await readdir(this.#folder).catch(unreadable(this.#folder))) {
      const file = join(this.#folder, name);
      if (name.endsWith('.part')) await rm(file).catch(unreadable(file));
      if (!name.endsWith('.json')) continue;
      const reading = readFile(file, 'utf8').then((text) => [requestSchema.parse(JSON.parse(text))]);
      requests.push(...(await reading.catch(unreadable(file))));
    }
    return requests.sort((a, b) => a.receivedAt - b.receivedAt);
  }

  #fileOf({ id }: SlackRequest): string {
    return join(this.#folder, `${id}.json`);
  }
}
