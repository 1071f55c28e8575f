import { once } from 'node:events';
import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, spawnCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { alterSqlite, scratchDir } from '../support/scratch.js';

const TABLES = {
  zoo: `CREATE TABLE pet (name TEXT, age INTEGER); INSERT INTO pet VALUES ('Rex', 3), ('Tom', 5);`,
  club: `CREATE TABLE member (name TEXT, password TEXT); INSERT INTO member VALUES ('Ann', 'hunter2');`,
};
const QUESTIONS = [
  { db_id: 'zoo', question: 'How many pets?', query: 'SELECT count(*) FROM pet', hardness: 'easy' },
  { db_id: 'club', question: 'Who is a member?', SQL: 'SELECT name FROM member', difficulty: 'hard' },
  { db_id: 'zoo', question: 'Oldest pet age?', query: 'SELECT max(age) FROM pet', evidence: 'Ages are in years' },
];
const FILE = ['eval', 'questions.json', '--databases', 'databases'];

const askedIn = ({ messages }, questions) =>
  questions.find(({ question }) => messages.at(-1).content.includes(question));
const goldReply = (questions) => (body) => {
  const { query, SQL, sql } = askedIn(body, questions);
  return query ?? SQL ?? sql;
};

async function setUp(questions = QUESTIONS) {
  const cwd = scratchDir();
  for (const [name, sql] of Object.entries(TABLES)) {
    mkdirSync(join(cwd, 'databases', name), { recursive: true });
    alterSqlite(join(cwd, 'databases', name, `${name}.sqlite`), sql);
  }
  writeFileSync(join(cwd, 'questions.json'), JSON.stringify(questions));
  const model = await startModelStandIn(goldReply(questions));
  onTestFinished(model.close);
  const settings = { OPENAI_BASE_URL: model.url, ASKROWS_MODEL: 'one', ASKROWS_DB_ZOO: 'databases/zoo/zoo.sqlite' };
  const cli = (args, env) => runCli(args, { ...settings, ...env }, { cwd });
  const json = async (args) => JSON.parse((await cli([...args, '--json'])).stdout);
  return { cwd, model, settings, cli, json };
}

test('gold against gold scores 100%, a second run is free, and spoilt gold scores less', async () => {
  const { model, cli, json } = await setUp();
  const run = [...FILE, '--today', '2020-02-29', '--evidence'];
  await cli(['hide', 'pet.age', '--db', 'zoo']);
  const first = await json([...run, '--out', 'a.jsonl']);
  expect(first).toMatchObject({
    total: 3,
    correct: 3,
    accuracy: 1,
    byHardness: { easy: { total: 1 }, hard: { total: 1 } },
  });
  expect(first.predictions.map(({ rows }) => rows)).toEqual([[['2']], [['Ann']], [['5']]]);
  expect(model.requests.map((body) => askedIn(body, QUESTIONS).db_id)).toEqual(['zoo', 'zoo', 'club']);
  expect(JSON.stringify(model.requests[1])).toMatch(/(?=.*2020-02-29)(?=.*Ages are in years)/);

  expect(await json(run)).toMatchObject({ predictions: first.predictions, perQuestion: { cachedCalls: 1 } });
  expect(model.requests).toHaveLength(3);

  model.setReply(['SELECT count(*) + 1 FROM pet', 'SELECT max(age) FROM pet', 'CANNOT ANSWER: no idea']);
  expect((await cli([...run, '--no-cache', '--out', 'b.jsonl'])).stdout).toMatch(
    /Right: 1 of 3, 33\.3%.* 1 {2}wrong, with no warning.* 1 {2}declined/s,
  );
  expect((await cli(['eval', '--compare', 'a.jsonl', 'b.jsonl'])).stdout).toMatch(
    /^Question 1 .*now wrong.*Question 2 .*now declined.*Gained 0, lost 2: p = 0\.50/s,
  );
});

test('a hidden column counts against the answer, and a broken gold query is left out', async () => {
  const { model, json } = await setUp([
    { db_id: 'club', question: 'All about members', query: 'SELECT * FROM member' },
    { db_id: 'club', question: 'Longest passphrase', query: 'SELECT max(length(password)) FROM member' },
    { db_id: 'club', question: 'Their heights', query: 'SELECT height FROM member' },
  ]);
  const report = await json(FILE);
  expect(report).toMatchObject({ total: 2, correct: 0, counts: { failed: 1, leftOut: 1 } });
  expect(report.questions[2].problem).toContain('height');
  expect(JSON.stringify([report, model.requests])).not.toContain('hunter2');
});

test('an outage stops the run, which resumes only with the same model and questions', async () => {
  const { cwd, model, cli, json } = await setUp();
  const run = [...FILE, '--no-cache', '--out', 'run.jsonl'];
  model.setReply([QUESTIONS[0].query, { status: 401 }]);
  expect(await cli([...run, '--today', '2020-02-29'])).toMatchObject({ code: 1, stdout: '' });
  appendFileSync(join(cwd, 'run.jsonl'), '{"id":"half a li');

  expect((await cli(run, { ASKROWS_MODEL: 'two' })).stderr).toContain('another model');
  expect((await cli([...run, '--sample', '2'])).stderr).toContain('another question set');
  model.setReply(goldReply(QUESTIONS));
  expect(await json(run)).toMatchObject({ correct: 3, today: '2020-02-29' });
  expect(model.requests).toHaveLength(4);
  expect(readFileSync(join(cwd, 'run.jsonl'), 'utf8').trim().split('\n').map(JSON.parse)).toHaveLength(4);
});

test('Ctrl-C ends the run and leaves no temporary store', async () => {
  const { cwd, model, settings } = await setUp();
  const TMPDIR = scratchDir();
  const child = spawnCli(FILE, { ...settings, TMPDIR }, { cwd });
  model.setReply(() => child.kill('SIGINT') && { stall: true });
  expect(await once(child, 'close')).toEqual([null, 'SIGINT']);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('an outage of a separate blender stops the run too', async () => {
  const pairs = [{ question: 'Which pets have short names?', sql: 'SELECT name FROM pet' }];
  const { cwd, model, cli } = await setUp(pairs);
  writeFileSync(join(cwd, 'pairs.jsonl'), JSON.stringify(pairs[0]));
  await cli(['examples', 'import', 'pairs.jsonl', '--db', 'zoo']);
  await cli(['sharing', 'rows', '--db', 'zoo']);
  const blend = "SELECT name FROM pet WHERE {{LLMMap('Is it short?', name)}} = TRUE";
  model.setReply((body) => (body.model === 'two' ? { status: 401 } : blend));
  const env = { ASKROWS_BLEND_MODEL: 'two', ASKROWS_MODEL_REASONING_EFFORT: 'high' };
  expect(await cli(['eval', '--db', 'zoo'], env)).toMatchObject({ code: 1, stdout: '' });
  expect(model.requests.at(-1).model).toBe('two');
  expect([0, -1].map((at) => model.requests.at(at).reasoning_effort)).toEqual(['high', undefined]);
});

test('each example is asked on its own date, without itself or its SQL', async () => {
  const pairs = [
    {
      question: 'Total age of pets',
      sql: 'SELECT sum(age) FROM pet',
      askedOn: '2019-05-06',
    },
    { question: 'Summed age of pets', sql: 'select SUM( age ) from pet;' },
    { question: 'Mean age of pets', sql: 'SELECT avg(age) FROM pet' },
  ];
  const { cwd, model, cli, json } = await setUp(pairs);
  writeFileSync(join(cwd, 'pairs.jsonl'), pairs.map((pair) => JSON.stringify(pair)).join('\n'));
  await cli(['examples', 'import', 'pairs.jsonl', '--db', 'zoo']);
  expect(await json(['eval', '--db', 'zoo'])).toMatchObject({ total: 3, correct: 3, perQuestion: { modelCalls: 1 } });
  const prompt = JSON.stringify(model.requests[0].messages);
  expect(prompt).toContain('2019-05-06');
  expect(prompt).toContain('avg(age)');
  expect(prompt).not.toMatch(/sum\( ?age/i);
});

test('a bad file names its faults, and a file that is not a run is never written to', async () => {
  const { cwd, cli } = await setUp();
  writeFileSync(
    join(cwd, 'bad.json'),
    JSON.stringify([
      { ...QUESTIONS[0], db_id: '..' },
      { db_id: 'zoo', question: 'x' },
    ]),
  );
  expect((await cli(FILE.with(1, 'bad.json'))).stderr).toMatch(/Question 1: db_id .*\nQuestion 2: needs "query"/);
  expect((await cli([...FILE, '--out', 'questions.json'])).stderr).toContain('Name another');
  expect(JSON.parse(readFileSync(join(cwd, 'questions.json')))).toEqual(QUESTIONS);
});

test("on a team's own database, a count that lacks DISTINCT is wrong, and an extra column is not", async () => {
  const { model, json } = await setUp([
    { db_id: 'zoo', question: 'How many name lengths?', query: 'SELECT count(DISTINCT length(name)) FROM pet' },
  ]);
  model.setReply('SELECT count(length(name)) FROM pet');
  expect(await json(['eval', 'questions.json', '--db', 'zoo'])).toMatchObject({ total: 1, correct: 0 });
  model.setReply('SELECT max(age), count(DISTINCT length(name)) FROM pet');
  expect(await json(['eval', 'questions.json', '--db', 'zoo', '--no-cache'])).toMatchObject({ correct: 1 });
});
