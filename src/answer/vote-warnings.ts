import { NOTE_DID_NOT_FIT, NOTE_WITHHELD } from '../knowledge/notes/note-finder.ts';
import type { Answered } from './outcome.ts';

export const REPAIRED =
  "The model's first query had a fault and was rewritten. Such answers are wrong more often, so check this one.";
export const MENDED =
  "The model's query named a table or column wrongly, and the nearest that exists was used. Check that it is the one you mean.";
export const FOUND_NOTHING =
  'The query found nothing. That may be the answer, but it is also what a wrong condition gives.';
export const UNCONFIRMED = 'No second query could be made to confirm this answer, so check it.';
export const READS_NO_TABLE = 'This query reads no table, so the result comes from the model and not from your data.';
const DISAGREED = 'A second query for the same question gave another result';
const CHECK_IT = 'At least one of them is wrong, so check this one.';

export function disagreement({ result: { rows, columns } }: Answered): string {
  const figure =
    rows.length === 1 && columns.length === 1 && rows[0]?.[0]?.type === 'number' ? ` (${rows[0][0].text})` : '';
  return `${DISAGREED}${figure}. ${CHECK_IT}`;
}

/** Those that still hold when the query runs on later data. What is said of the data has to be found afresh. */
export function lastingWarnings(warnings: string[]): string[] {
  return warnings.flatMap((warning) => {
    if (warning.startsWith(DISAGREED)) return `${DISAGREED} when this was first asked. ${CHECK_IT}`;
    return [REPAIRED, MENDED, UNCONFIRMED, READS_NO_TABLE, NOTE_DID_NOT_FIT, NOTE_WITHHELD].includes(warning)
      ? warning
      : [];
  });
}
