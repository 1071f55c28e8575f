import { readWallTime } from '../core/calendar.ts';
import { clip } from '../core/text.ts';
import type { Sources } from '../store/outcome.ts';
import { shortDate } from './periods.ts';

const TABLES_NAMED = 6;
const MAX_NAME_CHARS = 60;

/** The tables that an answer was read from and how far their data goes, in literal text. */
export function sourceNote(sources: Sources | undefined): string | undefined {
  const { tables = [], dataThrough = '' } = sources ?? {};
  if (tables.length === 0) return undefined;
  const names = tables.slice(0, TABLES_NAMED).map((name) => clip(name, MAX_NAME_CHARS));
  const rest = tables.length > TABLES_NAMED ? ` and ${tables.length - TABLES_NAMED} more` : '';
  const newest = readWallTime(dataThrough)?.time;
  return `Read from ${names.join(', ')}${rest}.${newest === undefined ? '' : ` The data goes up to ${shortDate(newest)}.`}`;
}
