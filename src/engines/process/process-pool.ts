import { QueryError } from '../../sql/query-error.ts';
import { QueryProcess } from './query-process.ts';

// A start costs about 100 ms and an idle process 50 MB.
const IDLE_MS = 5 * 60_000;

/** Warm child processes for an embedded engine, as many as there are requests at once. */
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
    await Promise.all([...this.#all].map((child) => this.#retire(child)));
  }

  #borrow(): QueryProcess {
    if (this.#closed) throw new QueryError('unavailable', 'askrows is shutting down. Ask again in a moment.');
    for (let idle = this.#idle.pop(); idle; idle = this.#idle.pop()) {
      clearTimeout(idle.timer);
      if (idle.child.alive) return idle.child;
      this.#all.delete(idle.child);
    }
    const child = new QueryProcess(this.#module, this.#memoryMb);
    this.#all.add(child);
    return child;
  }

  #giveBack(child: QueryProcess): void {
    if (child.alive) this.#idle.push({ child, timer: setTimeout(() => this.#retire(child), IDLE_MS).unref() });
    else this.#all.delete(child);
  }

  #retire(child: QueryProcess): Promise<void> {
    this.#all.delete(child);
    return child.kill();
  }
}
