import { isAscii } from 'node:buffer';
import { closeSync, openSync, readFileSync, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { UserError } from './errors.ts';

/** The code pages in which Windows and Excel save text that is not Unicode. */
const CODE_PAGES = [1250, 1251, 1252, 1253, 1254, 1255, 1256]
  .map((page) => `windows-${page}`)
  .concat('gb18030', 'big5', 'shift_jis', 'euc-kr');
/** The Latin code pages score almost alike on a few words, so the commonest one gets this head start. */
const WESTERN_HEAD_START = 0.01;
/** V8 takes much longer to make and to free strings of 128 KiB or more. */
const PIECE_BYTES = 120_000;

/** Bytes that are not text in any one encoding. */
export class NotText extends Error {
  override message = 'It is not text, or mixes encodings. Save it again as UTF-8 (in Excel, "CSV UTF-8").';
}

/** Reads a text file that a person saved, in Unicode or in a code page of Windows. */
export function readText(path: string): string {
  try {
    return textDecoder()(readFileSync(path), false);
  } catch (error) {
    const isExpected = error instanceof NotText || (error instanceof Error && 'code' in error);
    throw isExpected ? new UserError(`Cannot read ${path}: ${error.message}`) : error;
  }
}

/** Reads a file of any size as `readText` does, a piece at a time. Throws `NotText`. */
export function* readTextInPieces(path: string): Generator<string> {
  const [decode, file, buffer] = [textDecoder(), openSync(path, 'r'), Buffer.allocUnsafe(PIECE_BYTES)];
  try {
    for (let size = readSync(file, buffer); size > 0; size = readSync(file, buffer))
      yield decode(buffer.subarray(0, size), true);
    decode(Buffer.alloc(0), false);
  } finally {
    closeSync(file);
  }
}

/** Every code page agrees with UTF-8 on plain ASCII, so the choice waits for the first byte that needs it. */
function textDecoder(): (bytes: Buffer, hasMore: boolean) => string {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let isSettled = false;
  return function decode(bytes, hasMore): string {
    decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true });
    let text: string;
    try {
      text = !isSettled && isAscii(bytes) ? bytes.toString('latin1') : decoder.decode(bytes, { stream: hasMore });
    } catch (cause) {
      // A decoder reports bytes that are not in its encoding with a TypeError.
      if (!(cause instanceof TypeError)) throw cause;
      if (isSettled || getBOMEncoding(bytes)) throw new NotText(undefined, { cause });
      [decoder, isSettled] = [new TextDecoder(codePageOf(bytes), { fatal: true }), true];
      return decode(bytes, hasMore);
    }
    if (text.includes('\0')) throw new NotText();
    isSettled ||= !isAscii(bytes);
    return text;
  };
}

function codePageOf(bytes: Uint8Array): string {
  // Loading the detector takes longer than the rest of most commands' start.
  const { detectAll }: typeof import('jschardet') = createRequire(import.meta.url)('jschardet');
  // The detector reads only the start of what it is given.
  const sample = bytes.subarray(Math.max(0, bytes.findIndex((byte) => byte > 127) - 1000));
  const scores = detectAll(sample, { detectEncodings: CODE_PAGES, minimumThreshold: 0 }).map((guess) => ({
    encoding: guess.encoding,
    score: guess.confidence + (guess.encoding?.endsWith('1252') ? WESTERN_HEAD_START : 0),
  }));
  const best = scores.sort((a, b) => b.score - a.score)[0]?.encoding;
  if (!best) throw new NotText();
  return best;
}
