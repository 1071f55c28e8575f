import { stat } from 'node:fs/promises';

/** Changes when the file is written or replaced. Null when there is no such file. */
export async function fileVersion(path: string): Promise<string | null> {
  const stats = await stat(path, { bigint: true }).catch(() => null);
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
}
