import PQueue from 'p-queue';
import type { JobQueue } from '../app/submit-question.ts';
import { jobId } from './job-id.ts';

export function createInProcessQueue(): JobQueue {
  const limiter = new PQueue();
  const held = new Set<string>();
  let handler: ((questionId: string) => Promise<void>) | undefined;

  async function pause() {
    handler = undefined;
    limiter.clear();
  }

  return {
    async add(jobs) {
      const handle = handler;
      // In a process that answers nothing, jobs would only pile up. A worker's sweep finds them in the store.
      if (!handle) return;
      for (const job of jobs) {
        const id = jobId(job);
        if (held.has(id)) continue;
        held.add(id);
        const forget = () => held.delete(id);
        limiter.add(() => handle(job.id)).then(forget, forget);
      }
    },
    consume(handle, { concurrency }) {
      limiter.concurrency = concurrency;
      handler = handle;
    },
    isReachable: () => true,
    pause,
    close: pause,
  };
}
