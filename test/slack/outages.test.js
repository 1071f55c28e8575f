import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { createStoppableDatabase } from '../support/faults/stoppable-database.js';
import { postgresFixture } from '../support/postgres.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
let channel;

function useBot(makeEnv, database) {
  beforeAll(async () => {
    bot = await startBot({ env: { ASKROWS_CONCURRENCY: '1', ...(await makeEnv()) } });
    ({ slack, member: user } = bot);
  });
  beforeEach(async () => {
    channel = await bot.boundChannel({}, database);
    bot.script();
  });
  afterEach(() => expect(slack.violations).toEqual([]));
  afterAll(() => bot?.close());
}

const failing = (status) => ({ status, headers: { 'retry-after-ms': '1' } });
const shown = () => slack.messagesIn(channel).map(visibleText);
const ask = () => slack.command('/ask how many', { user, channel });
const untilDelayed = (service) =>
  eventually(() =>
    slack.messagesIn(channel).find((one) => visibleText(one).includes(`The ${service} is not responding`)),
  );
const updates = () => slack.messagesIn(channel)[0].updates;

describe('a model', () => {
  useBot(() => ({ ASKROWS_DB_GONE: '/no/such/file.sqlite' }));

  test.each([429, 500, 503, 504])('that gives %i for a while is asked again, and the asker is told', async (status) => {
    bot.script(failing(status));
    await ask();
    await untilDelayed('model');
    bot.script('SELECT 4242');
    await bot.settled();
    expect(shown()).toEqual([expect.stringContaining('4242')]);
    expect(shown()[0]).not.toContain('not responding');
  });

  test('that is away holds up no worker, and the question can be stopped', async () => {
    bot.replies.set('how many', failing(503));
    bot.replies.set('something else', 'SELECT 4242');
    await ask();
    const message = await untilDelayed('model');
    await slack.command('/ask something else', { user, channel });
    await eventually(() => shown()[1]?.includes('4242'));
    await slack.press(message, 'Stop', { user });
    await bot.settled();
    expect(shown()[0]).toContain('Stopped by the person who asked');
  });

  test('that turns down the key fails the question at once', async () => {
    bot.script(failing(401));
    await ask();
    await bot.settled();
    expect([shown(), updates()]).toEqual([[expect.stringContaining('OPENAI_API_KEY')], 1]);
  });

  test('is not waited for on a database whose file is missing', async () => {
    await bot.store.bindings.bind(channel, 'gone');
    await ask();
    await bot.settled();
    expect([shown(), updates()]).toEqual([[expect.stringContaining('No answer. The database')], 1]);
  });
});

describe('a model that stays away', () => {
  useBot(() => ({ ASKROWS_OUTAGE_WAIT_MS: '1500' }));

  test('fails the question in the end, with the cause', async () => {
    bot.script(failing(503));
    await ask();
    await bot.settled();
    expect([shown(), updates()]).toEqual([[expect.stringContaining('No answer. The model server failed')], 2]);
  });
});

describe.skipIf(!postgresFixture.available)('a database', () => {
  let database;
  afterAll(() => database?.close());
  useBot(async () => {
    database = await createStoppableDatabase('CREATE TABLE stock (units integer); INSERT INTO stock VALUES (4242)');
    return { ASKROWS_DB_DEPOT: database.url };
  }, 'depot');

  test.each([true, false])('that is away when the question comes is waited for (crash: %s)', async (isCrash) => {
    bot.script('SELECT units FROM stock');
    await database.stop({ isCrash });
    await ask();
    await untilDelayed('database');
    database.start();
    await bot.settled();
    expect(shown()).toEqual([expect.stringMatching(/4,?242/)]);
  });

  test('that goes away while the model writes costs no second call, even after a restart', async () => {
    const reply = Promise.withResolvers();
    const before = bot.model.requests.length;
    bot.script(reply.promise);
    await ask();
    await eventually(() => bot.model.requests.length > before);
    await database.stop({ isCrash: true });
    reply.resolve('SELECT units FROM stock');
    await untilDelayed('database');
    await bot.kill('SIGTERM');
    database.start();
    await bot.start();
    await bot.settled();
    expect(shown()).toEqual([expect.stringMatching(/4,?242/)]);
    expect(bot.model.requests).toHaveLength(before + 1);
  });
});
