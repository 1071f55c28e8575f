import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { checkBlend } from '../../src/blend/run-blend.ts';
import { startBlender } from '../support/blend.js';
import { testRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

const SCHEMA = `
  CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT COLLATE NOCASE, kind TEXT);
  INSERT INTO t VALUES (1, 'apple', 'a'), (2, 'brick', 'a'), (3, 'APPLE', NULL), (4, NULL, 'b'), (5, 'apple', 'b'),
    (6, 'fig', 'b'), (7, 'unknown', 'a'), (8, 'melon', NULL), (9, NULL, NULL);
  CREATE TABLE u (tid INTEGER, title TEXT);
  INSERT INTO u VALUES (1, 'apple'), (2, 'stone'), (2, NULL), (6, 'plum'), (NULL, 'pear'), (11, 'kiwi');`;

/** The model, as a fixed function. It has no answer for some inputs. */
function model(question, ...inputs) {
  if (inputs.every((input) => input === null) || inputs[0] === 'unknown') return null;
  const sum = [...inputs.map(String).join()].reduce((total, character) => total * 3 + character.charCodeAt(0), 0);
  return question === 'flag' ? sum % 2 : sum % 5;
}

/** `flag[x]` and `size[x]` are ingredients in the query, and SQL functions in the oracle. */
const TYPES = { flag: 'bool', size: 'int' };
const asBlend = (sql) =>
  sql.replace(/(flag|size)\[(.*?)\]/g, (_, f, x) => `{{LLMMap('${f}', ${x}, return_type='${TYPES[f]}')}}`);
const asOracle = (sql) => sql.replace(/(flag|size)\[(.*?)\]/g, "model('$1', $2)");

const fill = (template, ...parts) =>
  fc.tuple(...parts).map((values) => template.replace(/%(\d)/g, (_, n) => values[n]));
const oneOf = (...choices) => fc.oneof(...choices.map((one) => (typeof one === 'string' ? fc.constant(one) : one)));

function conditions(...inputs) {
  const input = oneOf(...inputs);
  return fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 2 },
      oneOf(
        ...['flag[%0]', 'flag[%0] = FALSE', 'flag[%0] IS NULL', 'size[%0] > 1', 'size[%0] BETWEEN 1 AND 3'].map((t) =>
          fill(t, input),
        ),
        fill('coalesce(flag[%0], 1)', input),
        ...["t.kind = 'a'", 't.id > 3', 't.id BETWEEN 2 AND 7', 't.kind IS NULL'],
      ),
      ...['%0 AND %1', '%0 AND %1', '%0 OR %1', 'NOT (%0 AND %1)', '(%0 OR %1)', 'CASE WHEN %0 THEN 0 ELSE %1 END'].map(
        (template) => fill(template, tie('condition'), tie('condition')),
      ),
    ),
  })).condition;
}

const own = conditions('t.name', 't.name', 't.name, t.kind', 'upper(t.name)', 't.id');
const both = conditions('t.name', 'u.title', 't.name, u.title');
const join = oneOf('JOIN', 'LEFT JOIN', 'RIGHT JOIN', 'FULL JOIN');
const limit = oneOf('', 'LIMIT 1', 'LIMIT 2 OFFSET 1', 'LIMIT 4');
const queries = oneOf(
  fill(
    'SELECT id FROM t WHERE %0 ORDER BY %1 %2',
    own,
    oneOf('id', 'kind DESC, id', 'size[t.name], id', '1 DESC'),
    limit,
  ),
  fill('SELECT id, size[t.name] AS s FROM t WHERE %0 ORDER BY %1 %2', own, oneOf('id', 's, id', '2 DESC, 1'), limit),
  fill('SELECT id, size[t.name] AS s FROM t WHERE s > 1 AND %0 ORDER BY id %1', own, limit),
  fill('SELECT count(*), sum(size[t.name]) FROM t WHERE %0 %1', own, limit),
  fill(
    'SELECT kind, max(size[t.name]) FROM t WHERE %0 GROUP BY kind HAVING sum(flag[t.name]) > 0 ORDER BY 1 %1',
    own,
    limit,
  ),
  fill('SELECT size[t.name] AS s, count(*) FROM t WHERE %0 GROUP BY s ORDER BY 1 %1', own, limit),
  fill('SELECT DISTINCT flag[t.name] FROM t WHERE %0 ORDER BY 1 %1', own, limit),
  fill('SELECT id, rank() OVER (ORDER BY id) FROM t WHERE %0 ORDER BY id DESC %1', own, limit),
  fill('SELECT t.id, u.title FROM t %0 u ON u.tid = t.id WHERE %1 ORDER BY 1, 2 %2', join, both, limit),
  fill(
    'SELECT t.id, u.title, u.tid FROM t %0 u ON u.tid <= t.id AND (%1) WHERE %2 ORDER BY 1, 2, 3 %3',
    join,
    both,
    oneOf('u.tid IS NULL', both),
    limit,
  ),
  fill(
    'WITH c AS (SELECT * FROM t WHERE %0 ORDER BY id %1) SELECT id FROM c AS t WHERE %2 ORDER BY id',
    own,
    limit,
    own,
  ),
  fill(
    'SELECT id FROM (SELECT *, size[t.name] AS s FROM t WHERE %0) t WHERE s < 4 AND (%1) ORDER BY id %2',
    own,
    own,
    limit,
  ),
  fill('SELECT id FROM t WHERE %0 UNION ALL SELECT id FROM t WHERE %1 ORDER BY 1 %2', own, own, limit),
  fill(
    'SELECT id FROM t WHERE %0 AND %1 EXISTS (SELECT 1 FROM u WHERE u.tid = t.id AND (%2) %3) ORDER BY id',
    own,
    oneOf('', 'NOT'),
    both,
    limit,
  ),
  fill('SELECT title FROM u WHERE tid NOT IN (SELECT id FROM t WHERE %0 ORDER BY id %1) ORDER BY 1', own, limit),
);

test('every optimisation gives what evaluating each ingredient on every row would', async () => {
  const path = sqliteFile(SCHEMA);
  const rig = await testRig(path);
  const blender = await startBlender(({ question, inputs }) => String(model(question, ...inputs)), {
    valuesPerCall: 3,
  });
  const oracle = new Sqlite(path, { readonly: true }).function('model', { varargs: true }, model);
  onTestFinished(() => Promise.all([blender.close(), oracle.close()]));

  for (const [index, sql] of fc.sample(queries, { seed: 5, numRuns: 300 }).entries()) {
    const expected = oracle.prepare(asOracle(sql)).raw().all();
    // Most runs share a cache, as questions do; some start cold.
    const { rows } = await blender.run(rig, asBlend(sql), { keepCache: index % 5 !== 0 });
    expect(rows, sql).toEqual(expected.map((row) => row.map((value) => value?.toString() ?? null)));
  }
});

test('any text gives a query or a clear error', async () => {
  const view = await viewOf((await testRig(sqliteFile(SCHEMA))).database);
  const pieces =
    `{{ }} { } ( ) , = ' " \\ ; :: -- /* \n SELECT FROM JOIN ON IN WITH AS LIMIT t u t.name 't::name' 'Q{}?' 1 * options=
    return_type= regex= '[' quantifier= left_on= context= (SELECT{{LLMQA('Q?')}}) {{LLMMap( {{LLMQA( {{LLMJoin( )}} 😀`.split(
      / +/,
    );
  const sound = [
    "SELECT id FROM t WHERE {{LLMMap( 'Q?' , t.name , options= ( 'a' , 'b' ) )}} = 'a' LIMIT 1",
    "WITH c AS ( SELECT * FROM u ) SELECT {{LLMQA( 'Q?' , ( SELECT * FROM c JOIN {{LLMJoin( 't::name' , 'c::title' )}} ) )}}",
  ].map((sql) => sql.split(' '));
  const edit = fc.tuple(fc.nat(30), fc.nat(2), fc.array(fc.constantFrom(...pieces), { maxLength: 2 }));
  const spoilt = fc
    .tuple(fc.constantFrom(...sound), fc.array(edit, { minLength: 1, maxLength: 3 }))
    .map(([words, edits]) =>
      edits.reduce((all, [at, count, added]) => all.toSpliced(at, count, ...added), words).join(' '),
    );

  const endings = new Set();
  for (const sql of fc.sample(spoilt, { seed: 6, numRuns: 2000 })) {
    const error = await checkBlend(view, sql).then(
      () => undefined,
      (caught) => caught,
    );
    if (error)
      expect(error, `${sql}\n${error.stack}`).toMatchObject({
        name: 'QueryError',
        message: expect.not.stringContaining('askrows_'),
      });
    endings.add(error ? 'error' : 'query');
  }
  expect(endings.size).toBe(2);
});
