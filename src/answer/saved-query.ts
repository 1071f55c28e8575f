import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { dependsOnZone, isTiedToItsDay } from '../knowledge/examples/dates.ts';
import type { ExampleFilter } from '../knowledge/examples/example-finder.ts';
import { isMeantFor } from '../knowledge/examples/own-question.ts';
import { restsOnSameBasis } from '../knowledge/examples/same-basis.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import type { Dialect } from '../sql/dialect.ts';
import { tokenize, unquoted } from '../sql/tokens.ts';
import type { Pair } from '../store/examples/pairs.ts';
import { closingMarks, sqlKey } from '../store/pair-keys.ts';
import type { Example, Store } from '../store/store.ts';

/** Why a query that answered its question once cannot simply run again. */
export type Obstacle = 'other-day' | 'does-not-run' | 'basis-changed';

/** The SQL that an admin verified for this very question, if running it again now is sure to answer it. */
export async function findVerified(
  store: Store,
  view: DatabaseView,
  question: string,
  { leaveOut, channelId, askerId }: ExampleFilter = {},
): Promise<Pick<Example, 'id' | 'sql' | 'verifiedBy'> | undefined> {
  const { dialect } = view.schema;
  const all = (await store.examples.verifiedFor(view.name, question, channelId)).filter(
    (example) => !leaveOut?.(example) && isMeantFor(askerId, example, dialect),
  );
  if (new Set(all.map(({ sql }) => sqlKey(sql))).size !== 1) return undefined;
  const example = all.find((one) => holdsToday(one, view) && !differsInValue(one, question, dialect));
  // What a model reads and judges on each run was never verified.
  if (!example || isBlendSql(example.sql, dialect)) return undefined;
  if (await findObstacle(store, view, example, await store.examples.verifiedOn(view.name, example))) return undefined;
  return { id: example.id, sql: example.sql, verifiedBy: example.verifiedBy };
}

/** Undefined if the query, which was right on each of `basisIds`, still runs and still means the same. */
export async function findObstacle(
  { bases }: Store,
  view: DatabaseView,
  pair: Pair,
  basisIds: string[],
): Promise<Obstacle | undefined> {
  if (!holdsToday(pair, view)) return 'other-day';
  const usable = await usableExample(view, pair);
  if ('problem' in usable) return 'does-not-run';
  return (await restsOnSameBasis(bases, basisIds, view, usable)) ? undefined : 'basis-changed';
}

function holdsToday(pair: Pair, { schema: { dialect }, timeZone }: DatabaseView): boolean {
  const zoneChanged = (pair.timeZone ?? timeZone) !== timeZone;
  return !isTiedToItsDay(pair, dialect) && !(zoneChanged && dependsOnZone(pair, dialect));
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
