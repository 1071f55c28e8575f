// Kills a child process that is over its memory limit or has lost its parent. It runs in a thread of its own, because a
// native query blocks the main one and cannot be interrupted.
import { writeSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import type { WatchdogOptions } from './serve.ts';

// Memory can grow by about 1 MB a millisecond, so this bounds the overshoot to some 20 MB.
const POLL_MS = 20;
const { memoryBytes, parentPid, lastWords }: WatchdogOptions = workerData;

setInterval(() => {
  const orphaned = process.ppid !== parentPid;
  if (!orphaned && process.memoryUsage.rss() <= memoryBytes) return;
  if (!orphaned) writeSync(2, lastWords);
  process.kill(process.pid, 'SIGKILL');
}, POLL_MS);
