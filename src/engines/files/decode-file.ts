import { createReadStream } from 'node:fs';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { FileFault } from './file-fault.ts';

/** A file's text in pieces, by the rule of `readText`: UTF-8, or UTF-16 with a byte-order mark. */
export async function* decodeFile(path: string): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  const notText = new FileFault(
    'It is not UTF-8 text, or has a NUL character. Save it again as UTF-8 (in Excel, "CSV UTF-8").',
  );
  try {
    for await (const bytes of createReadStream(path)) {
      decoder ??= new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true });
      const text = decoder.decode(bytes, { stream: true });
      if (text.includes('\0')) throw notText;
      yield text;
    }
    decoder?.decode();
  } catch (error) {
    throw (error as NodeJS.ErrnoException).code === 'ERR_ENCODING_INVALID_ENCODED_DATA' ? notText : error;
  }
}
