import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { dependsOnZone, isTiedToItsDay } from '../knowledge/examples/dates.ts';
import type { ExampleFilter } from '../knowledge/examples/example-finder.ts';
import { isMeantFor } from '../knowledge/examples/own-question.ts';
import { holdsOnlyOwnValues } from '../knowledge/examples/own-values.ts';
import { restsOnSameBasis } from '../knowledge/examples/same-basis.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import { withMacroValues } from '../metrics/language/macro.ts';
import type { Dialect } from '../sql/dialect.ts';
import { tokenize, unquoted } from '../sql/tokens.ts';
import type { Example } from '../store/examples/examples.ts';
import type { Pair } from '../store/examples/pairs.ts';
import {
  type ChosenQuery,
  type Confirm,
  lastingWarnings,
  type Outcome,
  type QueryChanges,
  type Used,
  type Warning,
} from '../store/outcome.ts';
import { closingMarks, sqlKey } from '../store/pair-keys.ts';
import type { Schedule } from '../store/questions/schedules.ts';
import type { Store } from '../store/store.ts';

/** The part of a request that decides whether a saved query can answer it. */
export interface SavedQueryAsk extends ExampleFilter {
  question: string;
  /** A schedule's earlier answer to this question. Its query runs again, unless its dates or its basis have moved. */
  repeats?: Schedule['repeats'];
  /** This question's earlier outcome, once the asker has approved it. Its query then runs as it was shown. */
  approved?: Confirm & Pick<Outcome, 'understood' | 'used'>;
  /** The query with which an earlier answer is asked again, such as another reading's. It runs as it is. */
  chosen?: ChosenQuery;
}

/** A query that needs no model to write it. */
export interface SavedQuery extends QueryChanges {
  sql: string;
  warnings?: Warning[];
  used: Used;
  verifiedBy?: string | null;
}

/** A schedule's query that has to be written afresh. */
export interface Outdated {
  pair: Pair;
  /** Why it cannot simply run again. */
  obstacle: 'other-day' | 'does-not-run' | 'basis-changed';
}

type Found = { saved?: SavedQuery; outdated?: Outdated };

/** Looks for a query that the asker chose or approved, then for a verified one, then for the schedule's own. */
export async function findSavedQuery(store: Store, view: DatabaseView, ask: SavedQueryAsk): Promise<Found> {
  const { question, chosen, approved, repeats } = ask;
  const using = (...examples: string[]): Used => ({ examples, notes: [] });
  if (chosen) return { saved: chosen };
  if (approved) return { saved: { sql: approved.sql, warnings: approved.warnings, used: approved.used ?? using() } };

  // A schedule of a chosen reading means something else than a verified example in the same words.
  const verified = repeats?.chosenReadings ? undefined : await findVerified(store, view, question, ask);
  if (verified) return { saved: { sql: verified.sql, verifiedBy: verified.verifiedBy, used: using(verified.id) } };

  const pair = repeats && { ...repeats, question };
  if (!pair || (await store.examples.isRetired(view.name, pair))) return {};
  const obstacle = await findObstacle(store, view, pair, pair.basisId ? [pair.basisId] : []);
  if (obstacle) return { outdated: { pair, obstacle } };
  const { sql, warnings, fixes, chosenReadings } = pair;
  return { saved: { sql, warnings: lastingWarnings(warnings), fixes, chosenReadings, used: using() } };
}

/** The SQL that an admin verified for this very question, if running it again now is sure to answer it. */
export async function findVerified(store: Store, view: DatabaseView, question: string, filter: ExampleFilter = {}) {
  const { leaveOut, channelId, askerId } = filter;
  const { dialect } = view.schema;
  const all = (await store.examples.verifiedFor(view.name, question, channelId)).filter(
    (example) => !leaveOut?.(example) && isMeantFor(askerId, example, dialect),
  );
  if (new Set(all.map(({ sql }) => sqlKey(sql))).size !== 1) return undefined;
  const example = all.find((one) => holdsToday(one, view) && !differsInValue(one, question, dialect));
  // In BlendSQL a model reads and judges rows anew on each run, and nobody has verified those judgments.
  if (!example || isBlendSql(example.sql, dialect)) return undefined;
  if (await findObstacle(store, view, example, await store.examples.verifiedOn(view.name, example))) return undefined;
  if (!(await holdsOnlyOwnValues(view, example))) return undefined;
  return { id: example.id, sql: example.sql, verifiedBy: example.verifiedBy };
}

/** Resolves to undefined if the query, which was right on each of `basisIds`, still runs and still means the same. */
export async function findObstacle({ bases }: Store, view: DatabaseView, pair: Pair, basisIds: string[]) {
  if (!holdsToday(pair, view)) return 'other-day';
  const usable = await usableExample(view, pair);
  if ('problem' in usable) return 'does-not-run';
  return (await restsOnSameBasis(bases, basisIds, view, usable)) ? undefined : 'basis-changed';
}

function holdsToday(pair: Pair, { schema: { dialect }, timeZone }: DatabaseView): boolean {
  const zoneChanged = (pair.timeZone ?? timeZone) !== timeZone;
  return !isTiedToItsDay(pair, dialect) && !(zoneChanged && dependsOnZone(pair, dialect));
}

/**
 * Whether two questions that count as the same ask for different values. Questions are matched without regard to case
 * or closing punctuation, but the codes "ab" and "AB" differ, and so do "titles that end with ?" and "… with !".
 */
function differsInValue(example: Example, question: string, dialect: Dialect): boolean {
  const strings = tokenize(withMacroValues(example.sql, dialect), dialect).filter(({ kind }) => kind === 'string');
  if (strings.map(unquoted).some((text) => example.question.includes(text) && !question.includes(text))) return true;
  const marks = closingMarks(example.question);
  if (marks.join() === closingMarks(question).join()) return false;
  return strings.some(({ text }) => marks.some((mark) => text.replace(/%?.$/, '').endsWith(mark)));
}
