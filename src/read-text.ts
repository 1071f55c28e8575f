import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { UserError } from './user-error.ts';

/** A file that a person saved: UTF-8, or UTF-16 with a byte-order mark. */
export function readText(path: string): string {
  let text: string;
  try {
    text = legacyHookDecode(readFileSync(path));
  } catch (error) {
    throw new UserError(`Cannot read ${path}: ${(error as Error).message}`);
  }
  if (/[\0\uFFFD]/.test(text)) throw new UserError(`${path} is not UTF-8 text. Save it again as UTF-8.`);
  return text;
}
