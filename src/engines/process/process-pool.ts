import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { startDeadline } from '../../core/async.ts';
import { QueryError } from '../../sql/query-error.ts';
import { memoryError, shuttingDownError, timeoutError } from '../engine.ts';
import type { ChildMessage } from './serve.ts';

// An idle process is kept for this long. Starting one takes about 100 ms, and keeping one takes 50 MB.
const IDLE_MS = 5 * 60_000;

/** Keeps child processes ready for work that must be killable. There are as many as there are requests at once. */
export class ProcessPool {
  readonly #module: URL;
  readonly #memoryMb: number;
  readonly #all = new Set<QueryProcess>();
  readonly #idle: { child: QueryProcess; timer: NodeJS.Timeout }[] = [];
  #closed = false;

  constructor(module: URL, memoryMb: number) {
    this.#module = module;
    this.#memoryMb = memoryMb;
  }

  async request<Reply>(request: object, timeoutMs: number, signal?: AbortSignal): Promise<Reply> {
    signal?.throwIfAborted();
    const child = this.#borrow();
    try {
      return (await child.request(request, timeoutMs, signal)) as Reply;
    } catch (error) {
      // A result that was too large leaves the process swollen, and the next query would be blamed for it.
      if (error instanceof QueryError && error.code === 'too-large') await child.kill();
      throw error;
    } finally {
      this.#giveBack(child);
    }
  }

  /** Starts a process unless one is idle, so that it is ready for the next request. */
  warmUp(): void {
    this.#giveBack(this.#borrow());
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all([...this.#all].map((child) => child.kill()));
  }

  #borrow(): QueryProcess {
    if (this.#closed) throw shuttingDownError();
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      clearTimeout(idle.timer);
      if (idle.child.alive) return idle.child;
    }
    const child = new QueryProcess(this.#module, this.#memoryMb);
    this.#all.add(child);
    child.closed.then(() => this.#all.delete(child));
    return child;
  }

  #giveBack(child: QueryProcess): void {
    if (child.alive) this.#idle.push({ child, timer: setTimeout(() => child.kill(), IDLE_MS).unref() });
  }
}

// A child runs at a lower priority. On a busy core, the process that answers Slack then gets three times its share.
const NICER_BY = 5;
/** What the watchdog writes to standard error before it kills its process. */
const OUT_OF_MEMORY = 'askrows: memory limit';

/** A child process that runs one request at a time, and is killed to stop it. */
class QueryProcess {
  readonly #child: ChildProcess;
  readonly #memoryMb: number;
  readonly #died = new AbortController();
  readonly closed: Promise<void>;
  readonly #ready: Promise<unknown>;
  #outOfMemory = false;

  constructor(module: URL, memoryMb: number) {
    this.#memoryMb = memoryMb;
    this.#child = fork(module, [String(memoryMb * 2 ** 20), String(process.pid), OUT_OF_MEMORY], {
      // The child gets none of our secrets, and `localtime` means the same on every machine.
      env: { TZ: 'UTC', TMPDIR: process.env.TMPDIR, NODE_COMPILE_CACHE: process.env.NODE_COMPILE_CACHE },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    if (this.#child.pid)
      setPriority(this.#child.pid, Math.min(getPriority() + NICER_BY, constants.priority.PRIORITY_LOW));
    this.#child.stderr?.on('data', (text) => {
      this.#outOfMemory ||= String(text).includes(OUT_OF_MEMORY);
    });
    // A failed spawn or send is followed by `close`, which reports it.
    this.#child.on('error', () => {});
    this.closed = new Promise((resolve) => this.#child.once('close', () => resolve(this.#died.abort())));
    // If the child dies before it is ready, the first request reports that.
    this.#ready = once(this.#child, 'message', { signal: this.#died.signal }).catch(() => {});
  }

  get alive(): boolean {
    return !this.#died.signal.aborted && !this.#child.killed;
  }

  async request(request: object, timeoutMs: number, signal?: AbortSignal): Promise<unknown> {
    await this.#ready;
    const deadline = startDeadline(timeoutMs, this.#died.signal, signal);
    let reply: ChildMessage;
    try {
      this.#child.send(request);
      [reply] = await once(this.#child, 'message', { signal: deadline.signal });
    } catch {
      // The wait ends like this at the deadline, on an abort, or when the child is gone. Each is reported below.
      await this.kill();
      signal?.throwIfAborted();
      if (this.#outOfMemory) throw memoryError(this.#memoryMb);
      if (deadline.hasPassed()) throw timeoutError(timeoutMs);
      throw stoppedError();
    } finally {
      deadline.end();
    }
    if (reply.kind === 'unexpected') {
      process.emitWarning(`A child process failed with ${reply.name}.`, { detail: reply.frames?.join('\n') });
      await this.kill();
      throw stoppedError();
    }
    if (reply.kind === 'error') {
      const { code, message, withoutValues, isTemporary } = reply;
      throw Object.assign(new QueryError(code, message, withoutValues), { isTemporary });
    }
    return reply.kind === 'value' ? reply.value : undefined;
  }

  kill(): Promise<void> {
    this.#child.kill('SIGKILL');
    return this.closed;
  }
}

function stoppedError(): QueryError {
  return new QueryError('unavailable', 'The process that ran the query stopped unexpectedly. Try again.');
}
