import { join } from 'node:path';
import { Kysely, PostgresDialect } from 'kysely';
import { Migrator } from 'kysely/migration';
import pg from 'pg';
import { describe, expect, test } from 'vitest';
import { openSqliteStore } from '../../src/store/backends/sqlite.ts';
import * as firstTables from '../../src/store/migrations/0001-first-tables.ts';
import * as conversations from '../../src/store/migrations/0002-conversations.ts';
import * as schedulesTables from '../../src/store/migrations/0003-schedules.ts';
import { caveat, outcomeOf } from '../support/outcomes.js';
import { homes, openForTest } from './homes.js';

const HOUR_MS = 3_600_000;
const confirm = outcomeOf('confirm', { sql: 'SELECT 1', calls: 300 });
const schedule = {
  id: 's',
  userId: 'U1',
  channelId: 'C1',
  database: 'shop',
  only: ['t*'],
  question: 'how many',
  repeats: { sql: 'SELECT 1', warnings: [caveat('w')], askedOn: '2026-01-01', basisId: 'b' },
  recurrence: { every: 'day', time: '09:00', timeZone: 'UTC' },
  postsWhen: 'rows',
  lastDigest: null,
  nextAt: 1_700_000_000_000,
};

/** Writes a store as the first version did, and then applies `later` migrations to it. */
async function writeOldStore({ dataDir, url }, later) {
  const schema = url && 'askrows';
  const root = url
    ? new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }) })
    : openSqliteStore(join(dataDir, 'store.sqlite'));
  const db = schema ? root.withSchema(schema) : root;
  async function migrate(more) {
    const provider = { getMigrations: async () => ({ '0001-first-tables': firstTables, ...more }) };
    const { error } = await new Migrator({ db, provider, migrationTableSchema: schema }).migrateToLatest();
    expect(error).toBeUndefined();
  }
  await migrate();
  const asked = {
    channel_id: 'C1',
    user_id: 'U1',
    text: 'how many',
    asked_at: 1,
    database_name: 'shop',
    attempts: 0,
    retries: 0,
  };
  const rows = [
    ['bindings', { channel_id: 'C1', database_name: 'shop', allow_guests: 1, allow_external: 0 }],
    [
      'questions',
      { ...asked, id: 'done', unique_key: 'done', state: 'delivered', placeholder_ts: '1.1', answer_sql: 'SELECT 1' },
    ],
    [
      'questions',
      {
        ...asked,
        id: 'waits',
        unique_key: 'waits',
        state: 'waiting',
        outcome: JSON.stringify(confirm),
        confirm_calls: 300,
        confirm_at: 5,
        approved: JSON.stringify(outcomeOf('confirm', { calls: 2 })),
      },
    ],
    [
      'questions',
      {
        ...asked,
        id: 'twin',
        unique_key: 'twin',
        user_id: 'U2',
        state: 'delivered',
        placeholder_ts: '2.2',
        answer_sql: 'select 1',
      },
    ],
    ['votes', { question_id: 'done', user_id: 'U1', direction: 'up', by_admin: 0, example_id: 'e', voted_at: 1 }],
    [
      'examples',
      {
        id: 'e',
        database_name: 'shop',
        position: 1,
        question: 'how many',
        question_key: 'k',
        sql: 'SELECT 1',
        level: 'confirmed',
        imported: 0,
      },
    ],
  ];
  for (const [table, row] of rows) await db.insertInto(table).values(row).execute();
  await migrate(later);
  await root.destroy();
}

describe.each(homes)('in $name', (home) => {
  test.each([
    [1, {}],
    [3, { '0002-conversations': conversations, '0003-schedules': schedulesTables }],
    [2, { '0002-conversations': conversations }],
  ])('a store at version %i opens whole', async (_, later) => {
    const options = await home.create();
    await writeOldStore(options, later);
    const { bindings, questions, examples, schedules, recalls } = await openForTest(options);
    expect(await bindings.list()).toMatchObject([{ allowGuests: true, directOnly: false }]);
    expect(await questions.find('waits')).toMatchObject({ awaitedAt: new Date(5), decided: { calls: 2 } });
    expect(await questions.decide('waits', { awaits: 'confirm', calls: 300 })).toBeDefined();
    expect(await questions.previous({ channelId: 'C1', threadTs: '1.1', askedAt: new Date() })).toMatchObject({
      id: 'done',
    });
    expect(await questions.recentAnswers('U1', ['shop'], 5)).toMatchObject([{ question: 'how many', ts: '1.1' }]);
    const shown = await Promise.all([['C1'], ['C2'], []].map((channels) => examples.shownIn('shop', channels, 5)));
    expect(shown.map(({ length }) => length)).toEqual([1, 0, 0]);
    expect(await examples.confined('shop')).toEqual(new Map());
    await schedules.add(schedule);
    expect(await schedules.listDue(5)).toEqual([{ ...schedule, alert: null, fault: null }]);
    await recalls.recall({ questionId: 'twin', wrongSql: 'select 1', comment: '', adminId: null });
    expect(await recalls.related('twin')).toMatchObject([{ id: 'done', ranSql: true }]);
    expect(await examples.list('shop')).toEqual([]);
  });

  test('workers that find a schedule due at once start one run, and none if it was paused meanwhile', async () => {
    const options = await home.create();
    const stores = [await openForTest(options), await openForTest(options)];
    const [{ schedules, questions, bindings }] = stores;
    await schedules.add(schedule);
    await Promise.all(stores.map((store) => store.schedules.startRun(schedule, schedule.nextAt + 1)));
    await schedules.pause('s');
    await schedules.startRun({ ...schedule, nextAt: schedule.nextAt + 1 }, schedule.nextAt + 2);
    const due = await questions.listDue(5);
    expect(due).toHaveLength(1);
    await bindings.move('C1', 'C2');
    expect(await questions.find(due[0].id)).toMatchObject({ scheduleId: 's', only: ['t*'], channelId: 'C2' });
    expect(await schedules.find('s')).toMatchObject({ nextAt: null, channelId: 'C2' });
  });

  test('a stop and an answer exclude each other', async () => {
    const { questions } = await openForTest(await home.create());
    const [stopped, answered] = [outcomeOf('declined'), outcomeOf('answered', { sql: 'SELECT 1' })];
    async function running(key) {
      const { id } = await questions.save({ key, channelId: 'C1', userId: 'U1', text: key });
      return (await questions.claim(id, HOUR_MS)).lease;
    }
    const [first, second] = [await running('first'), await running('second')];
    await questions.stop(first.questionId, stopped);
    expect(await questions.saveOutcome(first, answered)).toBe(false);
    await questions.saveOutcome(second, answered);
    expect(await questions.stop(second.questionId, stopped)).toBeUndefined();
    expect(await Promise.all([first, second].map(questions.heldOutcome))).toEqual([stopped, answered]);
  });
});
