import { homedir } from 'node:os';
import { resolve } from 'node:path';

/** Where a model would be on this machine. A setting is not expanded by a shell, so `~` has to be. */
export function localPath(source: string): string {
  return resolve(source.replace(/^~(?=[\\/])/, homedir));
}
