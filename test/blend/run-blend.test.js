import { afterAll, beforeAll, expect, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { BLEND_SETTINGS, readRequest, startBlender } from '../support/blend.js';
import { answerIn, openRig } from '../support/database.js';
import { worded } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let blender;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE t (id INTEGER, name TEXT, city TEXT);
      WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 20)
      INSERT INTO t SELECT n, 'name ' || n, iif(n = 2, 'bathurst', 'sydney') FROM c;
      CREATE TABLE bytes (v); INSERT INTO bytes VALUES (CAST(x'61ff' AS TEXT));
      CREATE VIRTUAL TABLE docs USING fts5(title, content, tokenize = 'trigram');
      INSERT INTO docs VALUES ('name 2', 'a town with a racetrack'), ('Name three', 'a harbour');`),
  );
  blender = await startBlender(() => 'true');
});
afterAll(() => Promise.all([rig.close(), blender.close()]));

const run = (sql, options) => blender.run(rig, sql, options).then(worded);
const COUNT = "SELECT count(*) FROM t WHERE {{LLMMap('So?', name)}}";

test('an answer says what a model judged, and is not paid for twice', async () => {
  const progress = [];
  const first = await run(COUNT, { onProgress: (step) => progress.push(step) });
  expect(first).toMatchObject({
    rows: [['20']],
    judged: ['A model answered “So?” for 20 values.'],
    usage: { modelCalls: 20 },
  });
  expect(progress.at(-1)).toEqual({ done: 20, total: 20 });
  expect(await run(COUNT, { keepCache: true })).toMatchObject({ rows: [['20']], judged: first.judged, calls: 0 });
});

test.each(['name', 'context'])(
  "a query inside an ingredient that uses the outer row's %s is told to use LLMMap",
  async (column) => {
    const { message } = await run(`SELECT {{LLMQA('So?', (SELECT title FROM docs WHERE title = o.${column}))}}
    FROM (SELECT name, city AS context FROM t) o`);
    expect(message).toContain("cannot use the outer query's row");
  },
);

test("a nested ingredient's own error is not blamed on the outer row", async () => {
  const { message } = await run("SELECT {{LLMQA('So?', (SELECT f({{LLMQA('What is t?')}})))}} FROM t");
  expect(message).toMatch(/^The query does not show what type .* or 'date'\.$/);
});

test('the cache tells one pattern from another, and keeps no answer that did not fit', async () => {
  const ask = (regex) => run(`{{LLMQA('Code?', regex='${regex}')}}`, { says: 'ab', keepCache: true });
  expect((await ask('[a-z]+')).rows).toEqual([['ab']]);
  expect((await ask('\\d+')).rows).toEqual([[null]]);
  expect([(await ask('[a-z]+')).calls, (await ask('\\d+')).calls]).toEqual([0, 1]);
});

test('calls are counted before any is made', async () => {
  const two = `${COUNT} AND {{LLMMap('And?', city)}}`;
  const settings = { confirmCalls: 20 };
  expect(await run(two, { settings })).toMatchObject({ status: 'confirm', calls: 22, usage: { modelCalls: 0 } });
  expect(await run(two, { settings, approvedCalls: 22 })).toMatchObject({ rows: [['20']] });
  const refused = await run(COUNT, { settings: { maxCalls: 19 }, approvedCalls: 100 });
  expect(refused).toMatchObject({
    calls: 0,
    message: expect.stringMatching(/Narrow the question.*ASKROWS_BLEND_MAX_CALLS/),
  });
});

test('a partial run is never passed off as whole', async () => {
  const says = ({ inputs }) => (inputs[0] === 'name 7' ? 'maybe' : 'true');
  expect(await run(COUNT, { says })).toMatchObject({
    rows: [['19']],
    warnings: [expect.stringContaining('1 of 20 values')],
  });
  const limited = await run(COUNT.replace('name)', 'name, value_limit=3)'));
  expect(limited.warnings).toEqual([expect.stringContaining('only 3 of 20')]);
  const joined = await run('SELECT id FROM t JOIN docs ON {{LLMJoin(name, title)}} WHERE id = 3', { says: 'zzz' });
  expect(joined).toMatchObject({ rows: [], warnings: [expect.stringContaining('left unmatched')] });
  const failed = await run(COUNT, { says: ({ inputs }) => (inputs[0] === 'name 7' ? { status: 401 } : 'true') });
  expect(failed).toMatchObject({ status: 'failed', message: expect.stringContaining('OPENAI_API_KEY') });
  expect((await run("SELECT 1 FROM bytes WHERE {{LLMMap('So?', v)}}")).message).toContain('not valid text');
});

test('an answer outside the options gets one more try', async () => {
  const replies = ['Paris', 'BATHURST'];
  expect((await run("{{LLMQA('Where?', options='t::city')}}", { says: () => replies.shift() })).rows).toEqual([
    ['bathurst'],
  ]);
});

test('an endpoint is asked to hold the reply to its form, until it turns that down', async () => {
  const own = await startBlender(() => 'true');
  own.standIn.setReply((body) => (body.response_format ? { status: 400 } : 'true'));
  expect((await own.run(rig, COUNT, { settings: { concurrency: 1 } })).rows).toEqual([['20']]);
  const formats = own.standIn.requests.flatMap((body) => body.response_format ?? []);
  expect(formats).toMatchObject([
    { json_schema: { schema: { properties: { answer: { anyOf: [{ type: 'boolean' }, {}] } } } } },
  ]);
  await own.close();
});

test('a search feeds a question, and a join feeds a context', async () => {
  const search = `SELECT id FROM t WHERE city = {{LLMQA('Which city?',
    (SELECT * FROM docs WHERE docs MATCH 'racetrack' ORDER BY rank LIMIT 5), options='t::city')}}`;
  const found = await run(search, { says: 'Bathurst' });
  expect([found.rows, found.asked[0].text.includes('harbour')]).toEqual([[['2']], false]);
  const joined = `{{LLMQA('What is it?', (SELECT docs.title AS 'Place', docs.content FROM docs
    JOIN {{LLMJoin(left_on='t::name', right_on='docs::title')}} WHERE t.id = 3))}}`;
  const { asked, result } = await run(joined, { says: ({ inputs }) => (inputs[0] ? 'Name three' : 'a port') });
  expect(asked[1].text).toContain('Place: "Name three", content: "a harbour"');
  expect(result).toMatchObject({ columns: ['What is it?'], rows: [[{ text: 'a port' }]] });
});

test.each([
  ["{{LLMQA('It\\'s }} \"so\"?', return_type='list[int]', quantifier='{2}')}}", '1,200; 3', '[1200,3]'],
  ["SELECT {{LLMMap('Which?', name, return_type='substring')}} FROM t WHERE id = 2", 'me 2', 'me 2'],
  ["SELECT {{LLMMap('Which?', name, return_type='substring')}} FROM t WHERE id = 2", 'other', null],
  [`{{LLMQA('J?', return_type='{"type":"object","required":["a"]}')}}`, '{"a": 1}', '{"a": 1}'],
  ["{{LLMQA('Who?')}}", 'They are:\nAnn', 'They are:\nAnn'],
  ["{{LLMQA('N?', return_type='list[int]')}}", '100,200', null],
  ["SELECT avg(coalesce({{LLMMap('N?', name)}}, 0)) FROM t", '2.5', '2.5'],
  ["SELECT id FROM t WHERE (id, name) = ({{LLMQA('Q?', return_type='list[str]')}})", '2; name 2', '2'],
  ["SELECT id FROM t WHERE city LIKE {{LLMQA('Q?')}} AND id > 0", 'b%', '2'],
  ['SELECT DISTINCT {{LLMQA(\'Q?\', options="city")}} AS c FROM t ORDER BY c', 'Sydney', 'sydney'],
  ["SELECT {{LLMQA('N?')}} / 2", '5', '2.5'],
  ["{{LLMQA('N?', return_type='int')}}", '{"answer": 9007199254740993}', '9007199254740993'],
  ["{{LLMQA('Colour?', options='red;green')}}", '"Green"', 'green'],
  ["SELECT name FROM t WHERE name GLOB '* 2' AND '{{' <> {{LLMQA('Q?')}}", 'x', 'name 2'],
])('%s, when the model says %s', async (sql, says, value) =>
  expect((await run(sql, { says })).rows).toEqual([[value]]),
);

test('a blank in a question takes the first cell of its context', async () => {
  const { asked } = await run("{{LLMQA('Is {} in it?', (SELECT name FROM t WHERE id = 2), 'docs::content')}}");
  expect(asked[0]).toMatchObject({ question: 'Is name 2 in it?', text: expect.stringContaining('a harbour') });
});

test.each([
  ["{{LLMQA('Q?', (SELECT * FROM t WHERE id = 99))}}", 'is empty'],
  ["SELECT {{LLMQA('Q?', (SELECT title FROM docs WHERE title = t.name))}} FROM t", 'use LLMMap'],
  ["{{LLMQA('Q?', (SELECT * FROM t a, t b, t c LIMIT 900), return_type='int')}}", 'over the limit of 4000 tokens'],
  ["SELECT {{LLMMap('{} or {}?', name)}} FROM t", 'more {}'],
  ["SELECT id FROM t WHERE power({{LLMMap('N?', name)}}, 2) > 3", 'Add return_type'],
  ["SELECT 1 FROM docs JOIN {{LLMJoin('t::player', 'docs::title')}}", 'no such column: t.player'],
  ["SELECT {{LLMGuess('Q?')}}", 'no ingredient LLMGuess'],
  ["{{LLMQA('Q?', return_type='any')}}", 'return_type any'],
  ["SELECT count(*) FROM (SELECT * FROM t ORDER BY random() LIMIT 3) WHERE {{LLMMap('Q?', name)}}", 'at random'],
  ["DELETE FROM t WHERE {{LLMMap('Q?', name)}}", 'never changes a database'],
  [`${COUNT} ORDER BY missing`, 'no such column: missing'],
])('%s fails before any call', async (sql, cause) => {
  expect(await run(sql)).toMatchObject({ calls: 0, message: expect.stringContaining(cause) });
});

test('a model may write BlendSQL only at sharing level rows, and a bad search goes back for repair', async () => {
  const search = (words) => `SELECT {{LLMQA('Q?', (SELECT * FROM docs WHERE docs MATCH '${words}'))}}`;
  const written = [COUNT, search('race-track?'), search('zebra'), search('racetrack')];
  const own = await startBlender();
  own.standIn.setReply((body) => (body.response_format ? `${readRequest(body).question}!` : written.shift()));
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: own.standIn.url, timeoutMs: 20_000 });
  const parts = {
    store: rig.store,
    prompter: rig.prompter,
    model,
    blending: { model, cache: rig.store.cache, overrulings: rig.store.overrulings, settings: BLEND_SETTINGS },
  };
  const ask = (question = 'which') => answerIn(parts, rig.database, { question, askedAt: new Date() });
  await rig.store.examples.import('data', [{ question: 'which count', sql: COUNT }]);

  expect(await ask()).toMatchObject({ status: 'declined', message: expect.stringContaining('sharing rows') });
  expect(JSON.stringify(own.standIn.requests)).not.toContain('LLMMap');
  await rig.database.admin.share('rows');
  expect(await ask()).toMatchObject({ result: { rows: [[{ text: 'Q?!' }]] }, usage: { modelCalls: 4 } });
  expect(JSON.stringify(own.standIn.requests.at(-2))).toMatch(
    /I use these columns: t.name.*To answer from text.*is empty/,
  );

  written.push(...Array(3).fill(search('zebra')));
  const searched = await ask('where is the harbour?');
  expect(worded(searched).warnings).toEqual([expect.stringContaining('passages that best match')]);
  expect(JSON.stringify(own.standIn.requests.at(-1))).toContain('a harbour');
  await own.close();
});
