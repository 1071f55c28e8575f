// Kills a child process that is over its memory limit or has lost its parent. It runs in a thread of its own, because a
// native query blocks the main one and cannot be interrupted.
import { writeSync } from 'node:fs';

// Memory can grow by about 1 MB a millisecond, so this bounds the overshoot to some 20 MB.
const POLL_MS = 20;
const [memoryBytes, parentPid, outOfMemoryMark = ''] = process.argv.slice(2);

setInterval(() => {
  const orphaned = process.ppid !== Number(parentPid);
  if (!orphaned && process.memoryUsage.rss() <= Number(memoryBytes)) return;
  if (!orphaned) writeSync(2, outOfMemoryMark);
  process.kill(process.pid, 'SIGKILL');
}, POLL_MS);
