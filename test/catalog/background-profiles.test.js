import pg from 'pg';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { QueryError } from '../../src/sql/query-error.ts';
import { TODAY, testRig, viewOf } from '../support/database.js';
import { engineRig } from '../support/engines.js';
import { worded } from '../support/outcomes.js';
import { postgresFixture } from '../support/postgres.js';
import { sqliteFile } from '../support/scratch.js';
import { eventually, prepareBot } from '../support/slack/bot.js';

const towns = (count) =>
  Array.from(
    { length: count },
    (_, at) => `CREATE TABLE town_${at} (name TEXT); INSERT INTO town_${at} VALUES ('Évora ${at}');`,
  ).join('');
const text = ({ first }) => first.map(({ content }) => content).join('\n');

/** A view of the same database, whose every query first waits for `before`. */
function slowed(view, before) {
  const run = async (sql, options) => {
    await before(sql);
    return view.run(sql, options);
  };
  return { ...view, run, inSlot: (work) => view.inSlot((held) => work(slowed(held, before))) };
}

function readInBackground(rig, waitMs) {
  const stopping = new AbortController();
  const errors = [];
  rig.prompter.readInBackground({ signal: stopping.signal, waitMs, onError: (error) => errors.push(error) });
  onTestFinished(() => {
    stopping.abort();
    expect(errors).toEqual([]);
  });
}

test('the first prompt is the same on a slow machine as on a fast one', async () => {
  const path = sqliteFile(towns(8));
  const [fast, slow] = [await testRig(path), await testRig(path)];
  const pause = () => new Promise((resolve) => setTimeout(resolve, 900));
  const expected = await fast.prompter.prompts(await viewOf(fast.database), 'evora 7', TODAY);
  const prompts = await slow.prompter.prompts(slowed(await viewOf(slow.database), pause), 'evora 7', TODAY);
  expect(prompts.first).toEqual(expected.first);
  expect(text(prompts)).toContain("town_7.name = 'Évora 7'");
  expect(prompts.warnings).toEqual([]);
});

test('a question that cannot wait any longer says so, and the reading goes on for the next', async () => {
  const rig = await testRig(sqliteFile(towns(1)));
  readInBackground(rig, 50);
  const gate = Promise.withResolvers();
  const view = slowed(await viewOf(rig.database), () => gate.promise);
  const hurried = await rig.prompter.prompts(view, 'evora 0', TODAY).then(worded);
  expect(text(hurried)).not.toContain('Évora');
  expect(hurried.warnings).toEqual([expect.stringContaining('sample values from town_0')]);

  gate.resolve();
  await rig.prompter.prepare(view);
  const later = await rig.prompter.prompts(view, 'evora 0', TODAY);
  expect(text(later)).toContain("town_0.name = 'Évora 0'");
  expect(later.warnings).toEqual([]);
});

test('a survey that was cut short is not kept', async () => {
  const rig = await testRig(sqliteFile(towns(2)));
  const view = await viewOf(rig.database);
  const timingOut = slowed(view, (sql) => {
    if (sql.includes('town_1')) throw new QueryError('timeout', 'Too slow.');
  });
  const cut = await rig.prompter.prompts(timingOut, 'towns', TODAY).then(worded);
  expect(text(cut)).toContain('Évora 0');
  expect(cut.warnings).toEqual([expect.stringContaining('from town_1 in time')]);
  const next = await rig.prompter.prompts(view, 'towns', TODAY);
  expect(text(next)).toContain('Évora 1');
  expect(next.warnings).toEqual([]);
});

test('a view that is always too slow is tried once, and casts doubt only on questions about it', async () => {
  const rig = await testRig(sqliteFile(`${towns(1)} CREATE VIEW forecast AS SELECT 1 AS rain`));
  let tries = 0;
  const view = slowed(await viewOf(rig.database), (sql) => {
    if (!sql.includes('forecast')) return;
    tries += 1;
    throw new QueryError('timeout', 'Too slow.');
  });
  expect((await rig.prompter.prompts(view, 'list the towns', TODAY)).warnings).toEqual([]);
  expect((await rig.prompter.prompts(view, 'rain forecast', TODAY)).warnings).toHaveLength(1);
  expect(tries).toBe(1);
});

describe.skipIf(!postgresFixture.available)('on a server', () => {
  test('an older profile is used while a newer one is made', async () => {
    const rig = await engineRig(postgresFixture, towns(1));
    readInBackground(rig, 45_000);
    expect(await rig.prompt()).toContain('Évora 0');
    await rig.alter("INSERT INTO town_0 VALUES ('Faro')");
    vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 11 * 60_000, shouldAdvanceTime: true });
    onTestFinished(() => vi.useRealTimers());

    const gate = Promise.withResolvers();
    const view = slowed(await viewOf(rig.database), () => gate.promise);
    const meanwhile = await rig.prompter.prompts(view, 'towns', TODAY);
    expect(text(meanwhile)).toContain("name: 'Évora 0'\n");
    expect(meanwhile.warnings).toEqual([]);
    gate.resolve();
    await eventually(async () => (await rig.prompt('is faro there')).includes("'Faro', 'Évora 0'"));
  });

  test('a locked table costs its values only while it is locked', async () => {
    const rig = await engineRig(postgresFixture, towns(2), { limits: { timeoutMs: 3000 } });
    const view = await viewOf(rig.database);
    const locker = new pg.Client(rig.location);
    await locker.connect();
    await locker.query('BEGIN; LOCK TABLE town_1');
    const locked = await rig.prompter
      .prompts(view, 'towns', TODAY)
      .then(worded)
      .finally(() => locker.end());
    expect(locked.warnings).toEqual([expect.stringContaining('town_1')]);
    expect(await rig.prompt()).toContain('Évora 1');
  });
});

test('the bot reads the values of a database that is bound at its start, or later, before any question', async () => {
  const bot = await prepareBot();
  onTestFinished(bot.close);
  const isIndexed = (database) =>
    bot.storeFile.prepare("SELECT 1 FROM cache WHERE database_name = ? AND kind = 'value index'").get(database);
  await bot.boundChannel();
  await bot.start();
  await eventually(() => isIndexed('staff'));
  expect(isIndexed('archive')).toBeUndefined();
  await bot.boundChannel({}, 'archive');
  await eventually(() => isIndexed('archive'));
});
