import { extname } from 'node:path';

/** The module next to `from`: a `.ts` file when run from source, and a `.js` file once built. */
export function siblingModule(name: string, from: string): URL {
  return new URL(`${name}${extname(from)}`, from);
}
