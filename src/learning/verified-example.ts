import { isBlendSql } from '../blend/scan.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { UTC } from '../database/time-zone.ts';
import type { Dialect } from '../sql/dialect.ts';
import { tokenize, unquoted } from '../sql/tokens.ts';
import type { Pair } from '../store/example-set.ts';
import { closingMarks, sqlKey } from '../store/pair-keys.ts';
import type { Example, Store } from '../store/store.ts';
import { asksRelativeTime, datesIn, readsClock } from './example-dates.ts';
import type { ExampleFilter } from './example-finder.ts';
import { usableExample } from './usable-example.ts';

/** Signs that a query converts times to a zone. */
const SHIFTS_TIME = /time\s*zone|convert_tz|[+-]\s*(interval\s*)?'?\d+(:\d\d|'?\s*(hour|minute))/i;

/** The SQL that an admin verified for this very question, if running it again now is sure to answer it. */
export async function findVerified(
  store: Store,
  view: DatabaseView,
  question: string,
  { leaveOut, channelId }: ExampleFilter = {},
): Promise<Pick<Example, 'id' | 'sql' | 'verifiedBy'> | undefined> {
  const { dialect } = view.schema;
  const all = (await store.examples.verifiedFor(view.name, question, channelId)).filter(
    (example) => !leaveOut?.(example),
  );
  if (new Set(all.map(({ sql }) => sqlKey(sql))).size !== 1) return undefined;
  const example = all.find((one) => holdsToday(one, view) && !differsInValue(one, question, dialect));
  // What a model reads and judges on each run was never verified.
  if (!example || isBlendSql(example.sql, dialect)) return undefined;
  if ('problem' in (await usableExample(view, example))) return undefined;
  return { id: example.id, sql: example.sql, verifiedBy: example.verifiedBy };
}

/** Whether a query that answered its question on an earlier day still runs, and still means the same. */
export async function stillAnswers(view: DatabaseView, pair: Pair): Promise<boolean> {
  return holdsToday(pair, view) && !('problem' in (await usableExample(view, pair)));
}

function holdsToday(example: Pair, { schema: { dialect }, timeZone }: DatabaseView): boolean {
  const dates = datesIn(example, dialect);
  const usesClock = readsClock(example.sql, dialect);
  if (dates.some(({ isStated }) => !isStated) || (usesClock && timeZone !== UTC)) return false;
  if (asksRelativeTime(example.question) && (!usesClock || dates.length > 0)) return false;
  const zoneChanged = (example.timeZone ?? timeZone) !== timeZone;
  return !(zoneChanged && (dates.length > 0 || SHIFTS_TIME.test(example.sql)));
}

/** Codes may differ only in case. And in "titles that end with ?", the closing mark is what the query looks for. */
function differsInValue(example: Example, question: string, dialect: Dialect): boolean {
  const texts = tokenize(example.sql, dialect)
    .filter(({ kind }) => kind === 'string')
    .map(unquoted);
  if (texts.some((text) => example.question.includes(text) && !question.includes(text))) return true;
  const marks = closingMarks(example.question);
  if (marks.join() === closingMarks(question).join()) return false;
  return tokenize(example.sql, dialect).some(
    ({ kind, text }) => kind === 'string' && marks.some((mark) => text.replace(/%?.$/, '').endsWith(mark)),
  );
}
