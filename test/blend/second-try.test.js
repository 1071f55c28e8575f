import { afterAll, beforeAll, expect, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { BLEND_SETTINGS, startBlender } from '../support/blend.js';
import { answerIn, openRig, texts } from '../support/database.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let writer;
let blender;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE t (id INTEGER, name TEXT);
      WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 30)
      INSERT INTO t SELECT n, 'name ' || n FROM c;
      CREATE VIRTUAL TABLE docs USING fts5(body);
      INSERT INTO docs VALUES ('a racetrack'), ('a harbour in Sydney');`),
  );
  await rig.database.admin.share('rows');
  writer = await startModelStandIn();
  blender = await startBlender(({ question, inputs, text }) => {
    if (inputs.length > 0) return question === 'Seven?' && inputs[0] === 'name 7' ? 'yes' : 'no';
    return text.includes('racetrack') ? 'null' : 'Sydney';
  });
});
afterAll(() => Promise.all([rig.close(), writer.close(), blender.close()]));

/** Asks a question, for which the model writes these queries in turn. */
async function ask(queries, { question = 'Where is the harbour?', ...settings } = {}) {
  await rig.store.cache.clear('data');
  const unwritten = [...queries];
  writer.setReply(() => unwritten.shift());
  const open = ({ url }) => openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: url, timeoutMs: 20_000 });
  const blending = {
    model: await open(blender.standIn),
    cache: rig.store.cache,
    overrulings: rig.store.overrulings,
    settings: { ...BLEND_SETTINGS, ...settings },
  };
  const parts = { store: rig.store, prompter: rig.prompter, model: await open(writer), blending };
  const before = blender.standIn.requests.length;
  const { status, result, warnings } = await answerIn(parts, rig.database, { question, askedAt: new Date() });
  const calls = blender.standIn.requests.length - before;
  return { status, rows: result && texts(result), kinds: warnings?.map(({ kind }) => kind), calls, unwritten };
}

const search = (word) => `SELECT {{LLMQA('Where?', (SELECT * FROM docs WHERE docs MATCH '${word}'))}}`;
const filter = (question, more = '') => `SELECT id FROM t WHERE {{LLMMap('${question}', name)}} ${more}`;

test('after a NULL the model is told so, and its second query is the answer, with a warning', async () => {
  expect(await ask([search('racetrack'), search('harbour')])).toMatchObject({
    rows: [['Sydney']],
    kinds: ['second-try'],
  });
  expect(JSON.stringify(writer.requests.at(-1))).toMatch(/MATCH 'racetrack'.*gave only NULL/);
});

test('after no rows, the second query pays only for the values that are new', async () => {
  expect(await ask([filter('Seven?', 'AND id > 10'), filter('Seven?')])).toMatchObject({ rows: [['7']], calls: 30 });
});

test.each([
  ['repeats itself', filter('Never?')],
  ['would read the whole table again', filter('Seven?')],
  ['fails', 'SELECT missing FROM nowhere'],
  ['is declined', 'CANNOT ANSWER: there is none'],
  ['meets an error from the model', { status: 401 }],
  ['reads no table', "SELECT 'Sydney'"],
])('the first answer stands if the second %s, and there is no third', async (_, second) => {
  expect(await ask([filter('Never?'), second, 'third'])).toMatchObject({
    rows: [],
    kinds: ['found-nothing'],
    calls: 30,
    unwritten: ['third'],
  });
});

test('the two tries together make no more calls than need no approval', async () => {
  const queries = [filter('Seven?', 'AND id > 10'), filter('Seven?')];
  expect(await ask(queries, { confirmCalls: 29 })).toMatchObject({ status: 'answered', rows: [], calls: 20 });
});

test.each([
  ['a count of 0', filter('Never?').replace('id', 'count(*)')],
  ['a query that the asker typed', filter('Never?'), `Run ${filter('Never?')}`],
])('%s is not tried again', async (_, sql, question) => {
  expect(await ask([sql, 'second'], { question })).toMatchObject({ kinds: [], unwritten: ['second'] });
});

test('after failed repairs, passages are read only where rows are shared', async () => {
  const failing = Array(3).fill("SELECT missing FROM docs WHERE docs MATCH 'harbour'");
  expect(await ask(failing)).toMatchObject({ rows: [['Sydney']], kinds: ['searched'] });
  await rig.database.admin.share('samples');
  expect(await ask(failing)).toMatchObject({ status: 'failed', calls: 0 });
});
