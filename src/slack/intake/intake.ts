import { randomUUID } from 'node:crypto';
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { z } from 'zod';
import { commandNames } from '../../core/command-names.ts';
import { DAY_MS } from '../../core/time.ts';
import { isStoreAway, untilStoreIsBack } from '../../store/backends/store-away.ts';
import { respondPrivately } from '../delivery/tell-asker.ts';
import { KEPT } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';

/** Answers Slack's request. A text is shown to the sender of a command. */
export type Ack = (reply?: unknown) => Promise<void>;

/** What a listener can find in Bolt's `context`. */
export interface Receipt {
  receivedAt: number;
  /** The request has waited for the store, so it is too late to open a form. */
  isDelayed: boolean;
}

/** A handler acks once the request is saved in the store. While the store is away it rejects, and is called again. */
type Handler = (body: SlackRequest['body'], ack: Ack, receipt: Receipt) => Promise<void>;

// Slack wants an ack within 3 s, and writing a request to the inbox has to fit in the rest.
export const ACK_BY_MS = 1500;
// The sender is told of a delay only after this long, since most outages are over by then.
const TELL_AFTER_MS = 15_000;
// After so long, nobody expects a command or a click to take effect.
export const MAX_AGE_MS = DAY_MS;

/** Commands name their sender in one way, clicks and forms in another, and events in a third. */
const senderSchema = z.union([
  z.object({ user_id: z.string() }).transform((body) => body.user_id),
  z.object({ user: z.object({ id: z.string() }) }).transform((body) => body.user.id),
  z.object({ event: z.object({ user: z.string() }) }).transform((body) => body.event.user),
]);

/**
 * Sees to it that every request is acked in time, and that none is acked and then lost. Slack never sends a command or
 * a click again, so one that the store cannot take in time goes to the inbox, and is handled from there.
 */
export function createIntake(inboxFolder: string, handle: Handler, logger: Logger) {
  const inbox = openInbox(inboxFolder, logger);
  const stopping = new AbortController();
  const logFailure = (message: string) => (error: unknown) => logger.error({ error: loggable(error) }, message);
  /** Each person's newest delayed request. Their next one waits for it, so that the two keep their order. */
  const delayed = new Map<string, Promise<void>>();
  /** Each person's newest admin command, until it has been handled or delayed. It never rejects. */
  const adminCommands = new Map<string, Promise<unknown>>();

  /** The request is acked in time even while it waits for `earlier`. */
  async function accept(request: SlackRequest, sendAck: Ack, earlier?: Promise<unknown>): Promise<void> {
    const { body, receivedAt } = request;
    let isAcked = false;
    let keeping: Promise<void> | undefined;
    const ack: Ack = async (reply) => {
      if (isAcked) return replyLate(request, reply);
      isAcked = true;
      clearTimeout(deadline);
      // What was asked for still holds if the socket has dropped meanwhile.
      await sendAck(reply).catch((error) => logger.warn({ error: loggable(error) }, 'Could not send an ack'));
    };
    const keep = () => {
      keeping ??= inbox.add(request).then(() => ack());
      return keeping;
    };
    const deadline = setTimeout(() => keep().catch(logFailure('Could not keep a slow request')), ACK_BY_MS);

    if (earlier) await earlier;
    let isDelayed = delayed.has(senderOf(request));
    try {
      if (!isDelayed) await handle(body, ack, { receivedAt, isDelayed });
    } catch (error) {
      if (!isStoreAway(error)) throw error;
      isDelayed = true;
    } finally {
      clearTimeout(deadline);
      // If the request could not be kept, that has been logged, and there is no file to remove.
      const [kept] = isDelayed || !keeping ? [] : await Promise.allSettled([keeping]);
      if (kept?.status === 'fulfilled') await inbox.remove(request);
    }
    if (!isDelayed) return;
    delay(request, keep());
    await keeping;
  }

  function delay(request: SlackRequest, keeping: Promise<void>): void {
    const sender = senderOf(request);
    const tell = setTimeout(() => replyLate(request, KEPT), TELL_AFTER_MS).unref();
    const earlier = delayed.get(sender);
    const done = keeping
      .finally(() => earlier)
      .then(() => handleDelayed(request))
      .catch(logFailure('Could not handle a delayed request'))
      .finally(() => {
        clearTimeout(tell);
        if (delayed.get(sender) === done) delayed.delete(sender);
      });
    delayed.set(sender, done);
  }

  async function handleDelayed(request: SlackRequest): Promise<void> {
    const { signal } = stopping;
    if (signal.aborted) return;
    const { body, receivedAt } = request;
    try {
      await untilStoreIsBack(async () => {
        if (Date.now() - receivedAt > MAX_AGE_MS) throw new Error('It has waited for the store for more than a day');
        await handle(body, (reply) => replyLate(request, reply), { receivedAt, isDelayed: true });
      }, signal);
    } catch (error) {
      if (isStoreAway(error)) return;
      logFailure('Gave up on a delayed request')(error);
    }
    await inbox.remove(request);
  }

  /** Sends the text that an ack would have carried to the response URL, when the ack has already gone. */
  async function replyLate({ body }: SlackRequest, reply: unknown): Promise<void> {
    if (typeof reply !== 'string' || typeof body.response_url !== 'string') return;
    await respondPrivately(body.response_url, reply, body.type === 'block_actions').catch(
      logFailure('Could not reply to a delayed request'),
    );
  }

  return {
    /** Takes up the requests that an earlier process left in the inbox. */
    async resume(): Promise<void> {
      for (const request of await inbox.list()) delay(request, Promise.resolve());
    },

    /** Rejects, without an ack, if the request could be neither handled nor kept. */
    receive(body: SlackRequest['body'], sendAck: Ack): Promise<void> {
      const request = { id: randomUUID(), receivedAt: Date.now(), body };
      if (!isAdminCommand(request)) return accept(request, sendAck);
      // An admin's command waits for their previous one, or a slow `show` could undo the `hide` that followed it.
      const sender = senderOf(request);
      const receiving = accept(request, sendAck, adminCommands.get(sender));
      const done = Promise.allSettled([receiving]).then(() => {
        if (adminCommands.get(sender) === done) adminCommands.delete(sender);
      });
      adminCommands.set(sender, done);
      return receiving;
    },

    /** What is still delayed stays in the inbox, for the next process. */
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all(delayed.values());
    },
  };
}

function senderOf({ id, body }: SlackRequest): string {
  return senderSchema.safeParse(body).data ?? id;
}

const requestSchema = z.object({ id: z.uuid(), receivedAt: z.number(), body: z.record(z.string(), z.unknown()) });

/** A command, click or event, as Slack sent it. */
type SlackRequest = z.infer<typeof requestSchema>;

function isAdminCommand({ body }: SlackRequest): boolean {
  return body.command === commandNames.admin;
}

/** A click comes with its whole message, rows and all. Only the message's address is ever read. */
const messageAddress = z.object({ ts: z.string(), thread_ts: z.string().optional() });
/** Matches all but the scheme of a URL that has a login in it. An admin may paste one in place of a database's name. */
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
function openInbox(folder: string, logger: Logger) {
  const fileOf = ({ id }: SlackRequest) => join(folder, `${id}.json`);

  return {
    /** Resolves once the request would survive a power cut. */
    async add(request: SlackRequest): Promise<void> {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      const file = fileOf(request);
      const content = JSON.stringify(withoutSecrets(request));
      await writeFile(`${file}.part`, content, { mode: 0o600, flush: true });
      await rename(`${file}.part`, file);
      // Windows cannot sync a folder.
      if (process.platform === 'win32') return;
      const opened = await open(folder);
      await opened.sync().finally(() => opened.close());
    },

    remove: (request: SlackRequest) => rm(fileOf(request), { force: true }),

    /**
     * Lists the requests, oldest first. A file that cannot be read is logged and left where it is. A half-written file was
     * never acked and is removed, so call this before any `add`.
     */
    async list(): Promise<SlackRequest[]> {
      const unreadable = (path: string) => (error: NodeJS.ErrnoException) => {
        if (error.code !== 'ENOENT')
          logger.error({ path, error: error.code ?? error.name }, 'Could not read the inbox');
        return [];
      };
      const requests: SlackRequest[] = [];
      for (const name of await readdir(folder).catch(unreadable(folder))) {
        const file = join(folder, name);
        if (name.endsWith('.part')) await rm(file).catch(unreadable(file));
        if (!name.endsWith('.json')) continue;
        const reading = readFile(file, 'utf8').then((text) => [requestSchema.parse(JSON.parse(text))]);
        requests.push(...(await reading.catch(unreadable(file))));
      }
      return requests.sort((a, b) => a.receivedAt - b.receivedAt);
    },
  };
}
