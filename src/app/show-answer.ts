import { asItStands } from '../blend/evaluate/judgments.ts';
import { DAY_MS, dateIn, isZoneName, UTC } from '../core/time.ts';
import { sqliteDialect } from '../engines/sqlite/dialect.ts';
import { asksRelativeTime, readsClock } from '../knowledge/examples/dates.ts';
import { knownDoubt } from '../knowledge/examples/known-doubt.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Judgment } from '../store/evidence.ts';
import type { Reply, Warning } from '../store/outcome.ts';
import { isInDoubt, type Question } from '../store/questions/questions.ts';
import { type AppParts, type MemberParts, tryLookup } from './access.ts';
import { recheck, savedGrant } from './grants.ts';
import { withReader } from './readers.ts';

/** Shows an outcome. One that takes several steps, such as uploads, asks `isVisible` before each. */
export type Show = (outcome: Reply, isVisible: () => Promise<boolean>) => Promise<void>;

const WITHHELD = 'Access to the database changed before the answer could be posted. Ask again, or ask an admin.';

/**
 * Shows an outcome if its asker may still see it. If not, or if something that its query reads is hidden meanwhile, it
 * shows a notice in its place and resolves to false. Throws if that cannot be known just now.
 */
export async function showIfAllowed(
  parts: MemberParts,
  question: Question,
  outcome: Reply,
  show: Show,
): Promise<boolean> {
  const isVisible = () => isStillVisible(parts, question, outcome);
  if ((await hasAccessTo(parts, question, outcome)) && (await isVisible())) {
    await show(outcome, isVisible);
    if (await isVisible()) return true;
  }
  await show({ status: 'declined', message: WITHHELD, usage: outcome.usage }, isVisible);
  return false;
}

/**
 * Whether the asker may still be shown an outcome. Answering can take minutes and delivery hours, and the channel may
 * have been shared or unbound meanwhile. Throws if that cannot be known just now.
 */
async function hasAccessTo(parts: MemberParts, question: Question, outcome: Reply): Promise<boolean> {
  // A query that failed counts as data: it is shown, and a database's error may quote a stored value.
  const showsData =
    outcome.status === 'clarify' || outcome.status === 'replied' || ('sql' in outcome && outcome.sql !== null);
  const refusal = showsData ? await recheck(parts, question) : undefined;
  if (refusal?.kind === 'cannot-check') throw new Error('Could not check access');
  return !refusal;
}

/**
 * False once something that the outcome's query read has been hidden, or its asker is limited to other rows. Throws if
 * that cannot be known just now.
 */
async function isStillVisible(parts: AppParts, question: Question, outcome: Reply): Promise<boolean> {
  const grant = savedGrant(question);
  if (!grant || !('explains' in outcome || ('sql' in outcome && outcome.sql !== null))) return true;
  const database = parts.databases.get(grant.database);
  try {
    if ((await parts.store.definitions.access(grant.database)).filters.length > 0) {
      const { access } = await database.view(await withReader(parts, grant, question.userId));
      if (access.key && access.key !== outcome.accessKey) return false;
    }
    if (outcome.columnsShown) return await database.shows(outcome.columnsShown);
    if (outcome.status !== 'answered') return true;
    // An answer that was stored without its columns is judged by whether its query still passes the guard.
    const example = await usableExample(await database.view(grant.for('operator')), {
      question: question.text,
      sql: outcome.sql,
    });
    return !('problem' in example);
  } catch (error) {
    // The database's own message is left out, as it may quote a cell and the caller logs this one.
    throw error instanceof QueryError ? new Error('Could not read the database to check what is hidden') : error;
  }
}

/** Whether a finished question's answer may be shown again. Throws if that cannot be known just now. */
export async function mayShowAgain(parts: MemberParts, question: Question): Promise<boolean> {
  const { outcome } = question;
  if (outcome?.status !== 'answered') return false;
  return (await hasAccessTo(parts, question, outcome)) && isStillVisible(parts, question, outcome);
}

/** The warning that people's votes and admins' verdicts now call for on an answer's query, if any. */
export async function currentDoubt({ store }: AppParts, question: Question, outcome: Reply) {
  // An admin's mark on the answer says the same as a doubt would, and more.
  if (outcome.status !== 'answered' || !question.database || isInDoubt(question)) return undefined;
  const pair = { question: outcome.understood ?? question.standalone ?? question.text, sql: outcome.sql };
  return knownDoubt(store.examples, question.database, pair);
}

/** The doubt that was known when the answer was made. */
export function savedDoubt(outcome: Reply): Warning | undefined {
  return outcome.status === 'answered' ? outcome.warnings.find(({ kind }) => kind === 'known-doubt') : undefined;
}

/** The same outcome, with this doubt as its first warning in place of the saved one. */
export function withDoubt(outcome: Reply, doubt: Warning | undefined): Reply {
  if (outcome.status !== 'answered') return outcome;
  const others = outcome.warnings.filter(({ kind }) => kind !== 'known-doubt');
  return { ...outcome, warnings: doubt ? [doubt, ...others] : others };
}

/** Adds a warning if people have changed one of the answer's judgments since it was worked out. */
export async function withLaterOverrulings(
  { store }: AppParts,
  { database }: Question,
  outcome: Reply,
): Promise<Reply> {
  if (outcome.status !== 'answered' || !outcome.evidence || !database) return outcome;
  const standing = await store.overrulings.of(database);
  const hasChanged = (judgment: Judgment) => asItStands(judgment, standing).answer !== judgment.answer;
  const isOutdated = outcome.evidence.some(({ judgments }) => judgments.some(hasChanged));
  return isOutdated ? { ...outcome, warnings: [{ kind: 'overruled-since' }, ...outcome.warnings] } : outcome;
}

/**
 * Adds a warning that names the date taken for "today", if the answer depends on it and the asker's own date was
 * another. It is worked out each time the answer is shown, so that no schedule or example carries it to another day.
 */
export async function withDayTaken(parts: MemberParts, question: Question, outcome: Reply): Promise<Reply> {
  const { askedAt, database, userId } = question;
  if (outcome.status !== 'answered' || !database) return outcome;
  if (!dependsOnDay(question, outcome.sql)) return outcome;

  const { timeZone = UTC } = await parts.store.options.get(database);
  const inZone = dateIn(timeZone, askedAt);
  // When a message is drawn again, an admin may have changed the zone since.
  const askedOn = question.askedOn ?? inZone;
  const taken = { kind: 'day-taken', date: askedOn, ...(askedOn === inZone && { timeZone }) } as const;
  const warn = (warning: Warning) => ({ ...outcome, warnings: [warning, ...outcome.warnings] });
  const person = await tryLookup(parts, "the asker's time zone", parts.directory.person(userId));
  if (!person) return warn(taken);
  const askerZone = person.timeZone;
  if (!askerZone || !isZoneName(askerZone)) return outcome;
  const asker = { date: dateIn(askerZone, askedAt), timeZone: askerZone };
  return asker.date === askedOn ? outcome : warn({ ...taken, asker });
}

/** Whether the query for a question may rest on the day on which that was asked. */
export function dependsOnDay({ text, standalone, askedAt }: Question, sql: string): boolean {
  const question = `${text}\n${standalone ?? ''}`;
  // In whatever language "today" or "yesterday" was asked for, the model may have written it as a date.
  const near = [-2, -1, 0, 1].map((days) => dateIn(UTC, new Date(askedAt.getTime() + days * DAY_MS)));
  const spellsToday = near.some((day) => sql.includes(day)) && !near.some((day) => question.includes(day));
  // The dialect only cuts the SQL into words, which SQLite's does well enough for any engine's.
  return asksRelativeTime(question) || spellsToday || readsClock(sql, sqliteDialect);
}
