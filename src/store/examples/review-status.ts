import { addToOutbox } from '../outbox.ts';
import { pairHash, questionHash, sqlHash } from '../pair-keys.ts';
import { insertNew, type Trx, upsert } from '../tables.ts';
import {
  exampleId,
  type Lesson,
  markChanged,
  PAIR_COLUMNS,
  type Pair,
  pairOf,
  postedAnswers,
  saveExamples,
  saveVerifications,
  spellingsOf,
} from './pairs.ts';

// An example's review status (active, disputed or retired) and its level follow from the votes and objections on its
// pair. Every function here needs the caller to hold `lockExampleSet`.

const UNBACKED = { level: 'confirmed', imported: 0, verified_by: null } as const;
// Few messages are refreshed, as each holds up the outbox's other updates for three seconds.
const MAX_REFRESHED = 50;
/** Stands for an admin who acts from the terminal, and has no Slack id. */
export const OPERATOR = 'operator';

const DOUBTED = 'It shares a query or an example with an answer that was recalled.';

/**
 * Makes every spelling of a pair agree with the thumbs-ups that back it and the objections to it. A pair that nothing
 * backs is kept only to be reviewed, or to stay retired. `shownId` is a question whose message the caller updates.
 */
export async function settlePair(
  trx: Trx,
  database: string,
  pair: Pair,
  { retires = false, shownId }: { retires?: boolean; shownId?: string } = {},
): Promise<void> {
  const key = pairHash(database, pair);
  const read = () =>
    spellingsOf(trx, key)
      .select(['question', 'sql', 'level', 'imported', 'verified_by', 'status'])
      .orderBy('position')
      .execute();
  const before = await read();
  const objection = await trx.selectFrom('objections').select('user_id').where('pair_key', '=', key).executeTakeFirst();
  const isRetired = retires || before.some(({ status }) => status === 'retired');
  const unlessRetired = objection ? 'disputed' : 'active';
  const status = isRetired ? 'retired' : unlessRetired;

  const spellings = new Map<string, Pair & { imported?: number }>([[exampleId(database, pair), pair]]);
  for (const row of before) spellings.set(row.id, row);
  for (const [id, spelling] of spellings) {
    if (spelling.imported) continue;
    const backing = await backingByVotes(trx, id);
    const isKept = status !== 'active' && (before.length === 0 || before.some((row) => row.id === id));
    if (backing || isKept) await saveExamples(trx, database, [spelling], backing ?? UNBACKED);
    else await trx.deleteFrom('examples').where('id', '=', id).execute();
  }
  await trx.updateTable('examples').set({ status }).where('pair_key', '=', key).execute();

  const after = await read();
  if (JSON.stringify(after) === JSON.stringify(before)) return;
  await reopenConflict(trx, database, pair);
  await markChanged(trx, database);
  const isDoubted = (rows: typeof before) => rows.some((row) => row.status !== 'active');
  const active = (rows: typeof before) => String(rows.flatMap((row) => (row.status === 'active' ? row.id : [])));
  if (active(after) !== active(before)) await refreshVoted(trx, database, pair, shownId);
  if (isDoubted(after) !== isDoubted(before)) await refreshRecent(trx, database, pair, shownId);
}

/** Backs a pair as a thumbs-up does, with no message. An admin's backing also ends any dispute. */
export async function vouch(trx: Trx, database: string, pair: Pair, by: { userId: string | null; isAdmin: boolean }) {
  const id = exampleId(database, pair);
  const vote = { direction: 'up', by_admin: by.isAdmin ? 1 : 0, example_id: id, voted_at: Date.now() } as const;
  const row = { question_id: `example:${id}`, user_id: by.userId ?? OPERATOR, ...vote };
  await upsert(trx, 'votes', [row], ['direction', 'by_admin', 'example_id', 'voted_at']);
  if (by.isAdmin) await acquit(trx, database, pair);
  await settlePair(trx, database, pair);
}

/** Records that an admin has verified a pair on its basis, and drops the objections to it. `settlePair` must follow. */
export async function acquit(trx: Trx, database: string, pair: Pair): Promise<void> {
  const key = pairHash(database, pair);
  await saveVerifications(trx, database, [pair]);
  await trx.deleteFrom('objections').where('pair_key', '=', key).execute();
  // A retired pair becomes disputed and not active, so that `settlePair` sees a change when it makes the pair active.
  const retired = trx.updateTable('examples').where('pair_key', '=', key).where('status', '=', 'retired');
  await retired.set({ status: 'disputed' }).execute();
}

export async function retire(trx: Trx, database: string, pair: Pair): Promise<void> {
  await trx.deleteFrom('objections').where('pair_key', '=', pairHash(database, pair)).execute();
  await trx.deleteFrom('verifications').where('pair_key', '=', pairHash(database, pair)).execute();
  await settlePair(trx, database, pair, { retires: true });
}

/** A message that has votes says whether its pair is an example, so it is shown again when that changes. */
export async function refreshVoted(trx: Trx, database: string, pair: Pair, shownId?: string): Promise<void> {
  const voted = await trx
    .selectFrom('questions')
    .select([...PAIR_COLUMNS, 'id'])
    .where('sql_key', '=', sqlHash(pair.sql))
    .where('database_name', '=', database)
    .where(({ exists, selectFrom }) =>
      exists(selectFrom('votes').select('user_id').whereRef('question_id', '=', 'questions.id')),
    )
    .execute();
  const key = pairHash(database, pair);
  const stale = voted.filter((row) => pairHash(database, pairOf(row, pair.sql)) === key);
  await refresh(trx, stale, shownId);
}

/** An answer says whether its query is in doubt, so the latest ones with that query are shown again when that changes. */
async function refreshRecent(trx: Trx, database: string, { sql }: Pair, shownId?: string): Promise<void> {
  const recent = await postedAnswers(trx)
    .where('sql_key', '=', sqlHash(sql))
    .where('database_name', '=', database)
    .where('result_at', 'is not', null)
    .orderBy('asked_at', 'desc')
    .limit(MAX_REFRESHED)
    .execute();
  await refresh(trx, recent, shownId);
}

async function refresh(trx: Trx, answers: { id: string }[], shownId?: string): Promise<void> {
  const tasks = answers
    .filter(({ id }) => id !== shownId)
    .map(({ id }) => ({ kind: 'refresh' as const, questionId: id }));
  await addToOutbox(trx, tasks);
}

/** Marks the question's examples to be compared again, and ends their conflict at once if only one result is left. */
async function reopenConflict(trx: Trx, database: string, pair: Pair): Promise<void> {
  const ofQuestion = { database_name: database, question_key: questionHash(pair.question) };
  const update = trx.updateTable('examples').where((eb) => eb.and(ofQuestion));
  await update.set({ checked: null }).execute();
  const rivals = await trx
    .selectFrom('examples')
    .select(['question', 'sql', 'conflict', 'status'])
    .where((eb) => eb.and(ofQuestion))
    .where('conflict', 'is not', null)
    .execute();
  const left = rivals.filter(({ status }) => status === 'active');
  if (rivals.length === 0 || new Set(left.map(({ conflict }) => conflict)).size > 1) return;
  await update.set({ conflict: null }).execute();
  for (const freed of left) await refreshVoted(trx, database, freed);
}

async function backingByVotes(trx: Trx, id: string) {
  const strongest = await trx
    .selectFrom('votes')
    .select(['by_admin', 'user_id'])
    .where('example_id', '=', id)
    .orderBy('by_admin', 'desc')
    .orderBy('voted_at')
    .limit(1)
    .executeTakeFirst();
  if (!strongest?.by_admin) return strongest && UNBACKED;
  return { level: 'verified', imported: 0, verified_by: strongest.user_id } as const;
}

// `settlePair` must follow each of the functions below.

interface Place {
  questionId: string;
  channelId: string;
}

/** Objects to a pair in nobody's name, so that only an admin can lift the objection. */
export async function doubt(trx: Trx, key: string, { questionId, channelId }: Place): Promise<void> {
  const objection = { pair_key: key, user_id: '', question_id: questionId, channel_id: channelId, comment: DOUBTED };
  await insertNew(trx, 'objections', [objection]);
}

/** Records a thumbs-down as an objection to the pair. An admin's also takes away its verification. */
export async function object(trx: Trx, { database, pair }: Lesson, vote: Place & { userId: string; isAdmin: boolean }) {
  const { questionId, channelId, userId } = vote;
  const pair_key = pairHash(database, pair);
  const spellings = spellingsOf(trx, pair_key);
  // The voter may have confirmed the same pair under another message, and has now said that it is wrong.
  await trx.deleteFrom('votes').where('example_id', 'in', spellings).where('user_id', '=', userId).execute();
  if (vote.isAdmin) {
    await trx.deleteFrom('verifications').where('pair_key', '=', pair_key).execute();
    await trx.updateTable('votes').set({ by_admin: 0 }).where('example_id', 'in', spellings).execute();
    await trx.updateTable('examples').set({ imported: 0 }).where('pair_key', '=', pair_key).execute();
  }
  const example = await spellings.select('status').executeTakeFirst();
  if (example?.status === 'retired') return;
  await insertNew(trx, 'objections', [{ pair_key, user_id: userId, question_id: questionId, channel_id: channelId }]);
  if (example?.status !== 'disputed') await addToOutbox(trx, [{ kind: 'disputed', questionId }]);
}
