import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export const ROOT = join(import.meta.dirname, '../..');

export const PAGES = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync(join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export function read(path) {
  return readFileSync(join(ROOT, path), 'utf8');
}

/** The first group of every match. */
export function captures(text, pattern) {
  return [...text.matchAll(pattern)].map((match) => match[1]);
}
