import { once } from 'node:events';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { vi } from 'vitest';
import { openStore } from '../../../src/store/store.ts';
import { runCli, spawnCli } from '../cli.js';
import { startModelStandIn } from '../model-stand-in.js';
import { scratchDir, sqliteFile } from '../scratch.js';
import { visibleText } from './block-rules.js';
import { startSlackStandIn } from './stand-in.js';

const HEAD = 'CREATE TABLE head (id INTEGER PRIMARY KEY, name TEXT, age INTEGER);';
const STAFF = `${HEAD} INSERT INTO head VALUES (1, 'Ida', 41), (2, 'Omar', 58), (3, 'Quillon', 70);
  CREATE TABLE memo (note TEXT); INSERT INTO memo VALUES ('<!channel>'), ('@here'), ('*/'), ('\`\`\`'), ('=1+1');`;
const ARCHIVE = `${HEAD} INSERT INTO head VALUES (1, 'Noor', 99);`;

/** Resolves to the first truthy value of `check`. The limit catches a hang. */
export const eventually = (check) => vi.waitUntil(check, { timeout: 45_000, interval: 15 });

/** A running `askrows start`, with stand-ins for Slack and the model, and the databases `staff` and `archive`. */
export async function startBot(options) {
  const bot = await prepareBot(options);
  await bot.start().catch(async (error) => {
    await bot.close();
    throw error;
  });
  return bot;
}

/** The same, before any process is started. */
export async function prepareBot({ transport, env: extraEnv } = {}) {
  const replies = new Map();
  let script = [];
  const slack = await startSlackStandIn({ transport });
  const model = await startModelStandIn(({ messages }) => {
    if (script.length > 0) return script.length > 1 ? script.shift() : script[0];
    const asked = messages.findLast(({ role }) => role === 'user').content;
    const question = [...replies.keys()].findLast((known) => asked.includes(known));
    // A request to mend a query need not repeat the question.
    const reply = question ? replies.get(question) : [...replies.values()].at(-1);
    return Array.isArray(reply) ? reply.shift() : reply;
  });
  const dataDir = scratchDir();
  const store = await openStore({ dataDir });
  const storeFile = new Sqlite(join(dataDir, 'store.sqlite'));
  const env = {
    ...slack.env,
    OPENAI_API_KEY: 'sk-stand-in',
    OPENAI_BASE_URL: model.url,
    ASKROWS_MODEL: 'stand-in',
    ASKROWS_DATA_DIR: dataDir,
    ASKROWS_DB_STAFF: sqliteFile(STAFF),
    ASKROWS_DB_ARCHIVE: sqliteFile(ARCHIVE),
    // On a busy machine any answer can be slow, and its notices would be taken for the reply.
    ASKROWS_NOTIFY_AFTER_MS: 'none',
    ...extraEnv,
  };
  const member = slack.addUser();
  let child;
  let closed;
  const workers = [];

  const bot = {
    slack,
    model,
    store,
    storeFile,
    env,
    member,
    admin: slack.addUser({ is_admin: true }),
    /** What the model says to each question: an answer of the model stand-in, a promise of one, or several in turn. */
    replies,
    /** Has the model give these answers in turn, whatever it is asked, in place of `replies`. The last repeats. */
    script(...answers) {
      script = answers;
    },
    log: () => child.output.stderr,
    lastPrompt: () => (model.requests.at(-1)?.messages ?? []).map(({ content }) => content).join('\n'),
    cli: (args) => runCli(args, env),

    async start({ role = 'all', env: changes } = {}) {
      child = spawnCli(['start', '--role', role], { ...env, ...changes });
      closed = once(child, 'close');
      await eventually(() => bot.log().includes('askrows is running') || child.exitCode !== null);
      if (child.exitCode !== null) throw new Error(`askrows did not start:\n${bot.log()}`);
    },

    /** Starts a further worker, which ends with the bot. */
    async addWorker() {
      const worker = spawnCli(['start', '--role', 'worker'], env);
      workers.push(worker);
      await eventually(() => worker.output.stderr.includes('askrows is running'));
      return worker;
    },

    /** Resolves to the exit code. */
    async kill(signal) {
      child?.kill(signal);
      return (await closed)?.[0];
    },

    /** Waits until every saved question has ended or awaits its asker. A question is saved before its ack. */
    settled: () => eventually(() => !storeFile.prepare('SELECT 1 FROM questions WHERE due_at IS NOT NULL').get()),

    async boundChannel(flags, database = 'staff') {
      const channel = slack.addChannel({ members: [member], ...flags });
      await store.bindings.bind(channel, database);
      return channel;
    },

    /** Types a command, and resolves to the text of its private reply. */
    async command(line, from) {
      const before = slack.privateRepliesIn(from.channel).length;
      await slack.command(line, from);
      return (await eventually(() => slack.privateRepliesIn(from.channel)[before])).text;
    },

    /** Asks with /ask, has the model say `reply`, and resolves to the finished message. */
    async ask(question, reply, { channel, user = member }) {
      replies.delete(question);
      replies.set(question, reply);
      await slack.command(`/ask ${question}`, { user, channel });
      await bot.settled();
      return slack.messagesIn(channel).at(-1);
    },

    /** Opens a person's Home tab, or does `action` in it, and resolves to the view that is then published. */
    async home(user, action = () => slack.openHome(user)) {
      slack.homes.delete(user);
      await action();
      return eventually(() => slack.homes.get(user));
    },

    /** Waits for `check`, and meanwhile cuts short the pauses of upkeep and of the outbox. */
    hurried(check) {
      const skipPauses = storeFile.prepare('UPDATE turns SET due_at = 0 WHERE due_at NOT BETWEEN ? AND ?');
      // One that ends in 10 to 15 s is a lease.
      return eventually(() => skipPauses.run(Date.now() + 9000, Date.now() + 15_000) && check());
    },

    /** Gives a thumbs-down, and resolves to the form that it opens. */
    async object(message, user) {
      slack.modals.delete(user);
      await slack.vote(message, 'down', { user });
      await eventually(() => visibleText(message).includes('👎'));
      return eventually(() => slack.modals.get(user));
    },

    /** Submits the person's open form, and resolves to its next page. */
    async fill(user, typed = {}) {
      await slack.submit(slack.modals.get(user), typed, { user });
      await eventually(() => !visibleText(slack.modals.get(user)).includes('Working on it'));
      return slack.modals.get(user);
    },

    async close() {
      for (const worker of workers) worker.kill('SIGKILL');
      await bot.kill('SIGKILL');
      storeFile.close();
      await Promise.all([store.close(), slack.close(), model.close()]);
    },
  };
  return bot;
}
