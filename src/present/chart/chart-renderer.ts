import PQueue from 'p-queue';
import { ProcessPool } from '../../engines/process/process-pool.ts';
import { siblingModule } from '../../engines/process/serve.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Chart } from './chart.ts';

const TIMEOUT_MS = 20_000;
const MEMORY_MB = 768;

/** Draws charts one at a time in a child process, which starts with the first chart and ends when idle. */
export class ChartRenderer {
  readonly #pool = new ProcessPool(siblingModule('chart-child', import.meta.url), MEMORY_MB);
  readonly #queue = new PQueue({ concurrency: 1 });
  readonly #timeoutMs: number;

  constructor(timeoutMs = TIMEOUT_MS) {
    this.#timeoutMs = timeoutMs;
  }

  /** Gives the picture, or undefined if no font can draw the labels. Rejects if drawing fails or takes too long. */
  async png(chart: Chart, signal?: AbortSignal): Promise<Buffer | undefined> {
    try {
      const png = await this.#queue.add(() => this.#pool.request<string | undefined>(chart, this.#timeoutMs, signal));
      return png === undefined ? undefined : Buffer.from(png, 'base64');
    } catch (error) {
      // The pool's own messages speak of a query.
      throw error instanceof QueryError ? new Error(`The chart could not be drawn (${error.code}).`) : error;
    }
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
