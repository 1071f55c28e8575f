import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { alterSqlite, scratchDir } from '../support/scratch.js';
import { eventually, startBot } from '../support/slack/bot.js';

const TABLES = {
  zoo: `CREATE TABLE pet (name TEXT, age INTEGER, phone TEXT, password TEXT);
    INSERT INTO pet VALUES ('Rex', 3, 'PRIVATE', 'PRIVATE'); CREATE TABLE keeper (id INTEGER PRIMARY KEY);`,
  shop: `CREATE TABLE Pets (a); CREATE TABLE pet_list (a); CREATE TABLE KEEPERS (a);
    CREATE TABLE visit (a REFERENCES Pets (a)); CREATE TABLE till (cash, takings);
    INSERT INTO till VALUES (7, 'PRIVATE');`,
  firm: `CREATE TABLE deal (name); INSERT INTO deal VALUES ('PRIVATE');`,
};

function setUp(settings) {
  const cwd = scratchDir();
  for (const [name, sql] of Object.entries(TABLES)) {
    mkdirSync(join(cwd, name));
    alterSqlite(join(cwd, name, `${name}.sqlite`), sql);
  }
  return {
    cli: (line) => runCli(Array.isArray(line) ? line : line.split(' '), settings, { cwd }),
    write: (name, content) => writeFileSync(join(cwd, name), content),
    read: (name) => readFileSync(join(cwd, name), 'utf8'),
  };
}

const linesOf = (text) => text.match(/.+/g).map((line) => JSON.parse(line).messages.map(({ content }) => content));

test('build pads with tables that cannot mislead, keeps private values out, and reports what it skipped', async () => {
  const { cli, write } = setUp({ ASKROWS_DB_FIRM: 'firm/firm.sqlite' });
  const questions = [
    ['zoo', 'How old is Rex?', 'SELECT age FROM pet WHERE name = "Rex"'],
    ['zoo', 'how old is rex', "select age from pet where name='Rex';"],
    ['zoo', 'Their heights?', 'SELECT height FROM pet'],
    ['zoo', 'Their passwords?', 'SELECT "password" FROM pet'],
    ['zoo', 'Who has not that number?', "SELECT name FROM pet WHERE 'PRIVATE' <> phone"],
    ['zoo', 'The pets, for PRIVATE@example.com', 'SELECT name FROM pet'],
    ['gone', 'Anything?', 'SELECT 1'],
    ['shop', 'Cash?', 'SELECT cash FROM till'],
    ['firm', 'Nothing?', 'DELETE FROM deal'],
    ['zoo', 'Which is ours?', "SELECT CASE phone WHEN 'x' THEN 0 WHEN 'PRIVATE' THEN 1 END FROM pet"],
    ['zoo', 'Is it known?', "SELECT 1 FROM (SELECT phone AS p FROM pet) WHERE p = 'PRIVATE'"],
  ];
  write('q.json', JSON.stringify(questions.map(([db_id, question, query]) => ({ db_id, question, query }))));
  await cli('hide till.takings --db shop/shop.sqlite');
  const { code, stdout, stderr } = await cli('dataset build q.json --databases .');
  const [[system, , reply], ...others] = linesOf(stdout);
  expect([code, others.length]).toEqual([0, 1]);
  expect(system.match(/(?<=CREATE TABLE )\w+/g).sort()).toEqual(['keeper', 'pet', 'till']);
  expect(reply).toContain("name = 'Rex'");
  expect(stdout).not.toMatch(/PRIVATE|password|takings/);
  expect(stderr).toMatch(/Skipped 3: the SQL does not run.*\n {2}Example 3: .*height/);
  expect(stderr).toMatch(/Skipped 4: it holds a value.*\n {2}Example 5, 6, 10, 11\n/);
  expect(stderr).toMatch(/missing.*\n {2}Example 7: gone/);
  expect(stderr).toMatch(/repeats.*\n {2}Example 2\nWrote 2 of 11 examples: about [\d,]+ tokens/);

  const sampled = await cli('dataset build q.json --databases . --sample 1');
  expect(stdout.match(/.+\n/g)).toContain(sampled.stdout);
});

test('what export holds out is in no training line and no prompt, and decides whether to switch', async () => {
  const pairs = Array.from({ length: 12 }, (_, n) => ({
    question: `What is the age plus ${n + 10}?`,
    sql: `SELECT age + ${n + 10} FROM pet`,
  }));
  const model = await startModelStandIn(({ model, messages }) =>
    model === 'tuned'
      ? pairs.find(({ question }) => messages.at(-1).content.endsWith(question)).sql
      : 'SELECT age FROM pet',
  );
  onTestFinished(model.close);
  const { cli, write, read } = setUp({
    OPENAI_BASE_URL: model.url,
    ASKROWS_MODEL: 'current',
    ASKROWS_DB_ZOO: 'zoo/zoo.sqlite',
    ASKROWS_DB_FIRM: 'firm/firm.sqlite',
  });
  write('pairs.jsonl', pairs.map((pair) => JSON.stringify(pair)).join('\n'));
  await cli('examples import pairs.jsonl --db zoo');
  const { stdout } = await cli('dataset export --db zoo --validation v.jsonl --questions q.json --hold-out 50');
  const held = JSON.parse(read('q.json'));
  expect(linesOf(read('v.jsonl')).map(([, question]) => question)).toEqual(held.map(({ question }) => question));
  expect([linesOf(stdout).length, held.length]).toEqual([6, 6]);
  expect(stdout).not.toContain('deal');

  expect((await cli('eval q.json --db zoo --candidate tuned')).stdout).toMatch(
    /From current to tuned:\nOf 6 questions, right answers went from 0 to 6.*\nSwitch: /,
  );
  const prompts = JSON.stringify(model.requests);
  expect(prompts).toContain('SELECT age + ');
  for (const { query } of held) expect(stdout + prompts).not.toContain(query);
});

test('an example from a private channel is not exported', async () => {
  const bot = await startBot();
  onTestFinished(() => bot.close());
  const channel = await bot.boundChannel({ kind: 'private', members: [bot.member] });
  const message = await bot.ask('heads to lay off', 'SELECT count(*) FROM head', { channel });
  await bot.slack.vote(message, 'up', { user: bot.member });
  await eventually(async () => (await bot.store.examples.list('staff')).length > 0);
  expect(await bot.cli(['dataset', 'export', '--db', 'staff'])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('Skipped 1: it comes only from private channels'),
  });
});

test('--share gives lines of a database one system message, and changes nothing else of them', async () => {
  const { cli, write } = setUp();
  const ages = Array.from({ length: 7 }, (_, age) => [
    'zoo',
    `Who is ${age}?`,
    `SELECT name FROM pet WHERE age = ${age}`,
  ]);
  const questions = [
    ...ages,
    ['zoo', 'The keepers?', 'SELECT id FROM keeper'],
    ['shop', 'Cash?', 'SELECT cash FROM till'],
  ];
  write('q.json', JSON.stringify(questions.map(([db_id, question, query]) => ({ db_id, question, query }))));
  const [alone, shared] = await Promise.all(
    ['', ' --share 4'].map(async (more) => linesOf((await cli(`dataset build q.json --databases .${more}`)).stdout)),
  );

  const pairs = (lines) => lines.map(([, ...pair]) => pair).sort();
  expect(pairs(shared)).toEqual(pairs(alone));
  expect([...Map.groupBy(shared, ([system]) => system).values()].map(({ length }) => length).sort()).toEqual([1, 4, 4]);
  for (const [system, , reply] of shared) expect(system).toContain(`CREATE TABLE ${/tables: (\w+)/.exec(reply)[1]} (`);
});

test("a tuned model's folder has it asked in the form of its training lines", async () => {
  const folder = scratchDir();
  writeFileSync(join(folder, 'askrows.json'), '{"promptTokens": 900}');
  const { cli, write } = setUp({ ASKROWS_MODEL: `local:${folder}` });
  const question = 'How old is Rex?';
  write('q.json', JSON.stringify([{ db_id: 'zoo', question, query: "SELECT age FROM pet WHERE name = 'Rex'" }]));
  const [[trained]] = linesOf((await cli('dataset build q.json --databases .')).stdout);
  const prompt = async (text) => (await cli(['prompt', '--db', 'zoo/zoo.sqlite', text])).stdout;

  const asked = await prompt(question);
  expect(trained.split('\n\n').filter((part) => !asked.includes(part))).toEqual([]);
  expect(asked).not.toMatch(/Today is|Stored values like|I use these tables/);
  expect(await prompt('Who came last year?')).toContain('Today is');

  writeFileSync(join(folder, 'askrows.json'), '{}');
  expect((await cli('prompt --db zoo/zoo.sqlite anything')).stderr).toContain('askrows.json must be JSON such as');
});
