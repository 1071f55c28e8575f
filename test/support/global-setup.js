import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export function setup(project) {
  const root = mkdtempSync(join(tmpdir(), 'askrows-'));
  project.provide('scratchRoot', root);
  // The tests start many processes, and this halves the cost of each.
  process.env.NODE_COMPILE_CACHE = join(root, 'compile-cache');
  return () => rmSync(root, { recursive: true, force: true });
}
