import { existsSync } from 'node:fs';
import { mkdir, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { check, lock } from 'proper-lockfile';

/** A killed process leaves its lock for this long. Building a GGUF header can delay the lock's renewal by seconds. */
const LOCK_OPTIONS = { realpath: false, stale: 20_000 };

/**
 * Makes `target` exist, whole or not at all. `build` works in a folder of its own, which outlives a failure so that
 * downloads can resume, and is deleted on success. Of several processes, one builds and the others wait for it.
 */
export async function buildOnce(
  target: string,
  progress: (line: string) => void,
  build: (file: string, workFolder: string) => Promise<void>,
): Promise<void> {
  if (existsSync(target)) return;
  const workFolder = `${target}.partial`;
  await mkdir(workFolder, { recursive: true });
  if (await check(target, LOCK_OPTIONS)) progress('Waiting for another process that is preparing this model.');
  const release = await lock(target, {
    ...LOCK_OPTIONS,
    retries: { forever: true, retries: 1, minTimeout: 500, maxTimeout: 500 },
    // The default is an uncaught exception, which a laptop waking from sleep would be enough to cause.
    onCompromised: () => {},
  });
  try {
    if (!existsSync(target)) {
      const file = join(workFolder, 'model.gguf');
      await build(file, workFolder);
      await flush(file);
      await rename(file, target);
    }
    await rm(workFolder, { recursive: true, force: true });
  } finally {
    await release().catch(() => {});
  }
}

/** Without this, a power cut could leave the final name on a file whose data never reached the disk. */
async function flush(path: string): Promise<void> {
  const file = await open(path, 'r+');
  await file.sync().finally(() => file.close());
}
