import { describe, expect, onTestFinished, test } from 'vitest';
import { openModel } from '../../src/model/open-model.ts';
import { startBlender } from '../support/blend.js';
import { answerIn, overviewOf, testRig, texts, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { alterSqlite, sqliteFile } from '../support/scratch.js';

async function ask({ store, prompter, database }, question, reply) {
  const standIn = await startModelStandIn(reply);
  onTestFinished(standIn.close);
  const model = await openModel({ kind: 'endpoint', name: 'stand-in', baseUrl: standIn.url, timeoutMs: 20_000 });
  return answerIn({ store, prompter, model, blending: { model } }, database, {
    question,
    askedAt: new Date(),
  });
}

test('a SQLite view may write strings in double quotes, and a query may not', async () => {
  const path = sqliteFile(`PRAGMA journal_mode = WAL;
    CREATE TABLE orders (id INTEGER, status TEXT, password TEXT); CREATE TABLE ledger (paid INTEGER);
    INSERT INTO orders VALUES (1, 'paid', 'x'), (2, 'it''s due', 'x'), (3, 'status', 'x'); INSERT INTO ledger VALUES (7);
    CREATE VIEW outer_view (n) AS SELECT count(*) FROM main.Settled WHERE "a" = "a";
    CREATE VIEW Settled AS SELECT id, status FROM "orders" WHERE "status" IN ("paid", "it's due");
    CREATE VIEW telling AS SELECT "password" AS word FROM orders WHERE status = "paid";
    CREATE VIEW mixed AS SELECT "paid" FROM (SELECT "paid" FROM ledger) UNION SELECT id FROM orders WHERE status = "paid"`);
  const { run, rows } = await testRig(path);
  expect(await rows('SELECT * FROM settled')).toEqual([
    ['1', 'paid'],
    ['2', "it's due"],
  ]);
  expect(await rows('SELECT paid FROM mixed ORDER BY 1')).toEqual([['1'], ['7']]);
  const nested = await run('SELECT (SELECT n FROM outer_view)');
  expect([nested.columns, texts(nested)]).toEqual([['(SELECT n FROM outer_view)'], [['2']]]);
  await expect(run('SELECT id FROM settled WHERE status = "paid"')).rejects.toThrow('no such column');
  await expect(run('SELECT word FROM telling')).rejects.toThrow('no such');

  alterSqlite(path, 'DROP VIEW Settled; CREATE VIEW settled AS SELECT id FROM orders WHERE status = "paid"');
  expect(await rows('SELECT n FROM outer_view')).toEqual([['1']]);
});

// PostgreSQL lets no view break.
test.each(ENGINES.filter(({ name }) => name !== 'PostgreSQL'))('$name names a broken view', async (engine) => {
  const rig = await engineRig(
    engine,
    `CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE TABLE gone (n INT);
     CREATE VIEW old_sales AS SELECT n FROM gone; DROP TABLE gone`,
  );
  const cause = /The view old_sales is broken.*gone/;
  await expect(rig.run('SELECT * FROM old_sales')).rejects.toThrow(cause);
  expect((await overviewOf(rig.database)).brokenViews).toEqual([expect.stringMatching(cause)]);
  expect((await ask(rig, 'Total of old sales?', 'CANNOT ANSWER: no')).message).toMatch(cause);
  expect(await ask(rig, 'How many?', 'SELECT count(*) FROM t')).toMatchObject({ status: 'answered', warnings: [] });
  await expect((await viewOf(rig.database, ['t'])).run('SELECT * FROM old_sales')).rejects.toThrow('no such table');
});

describe.each(ENGINES)('binary columns on $name', (engine) => {
  const [type, fromHex] = {
    SQLite: ['BLOB', (hex) => `x'${hex}'`],
    PostgreSQL: ['BYTEA', (hex) => `decode('${hex}', 'hex')`],
    DuckDB: ['BLOB', (hex) => `unhex('${hex}')`],
  }[engine.name] ?? ['VARBINARY(255)', (hex) => `x'${hex}'`];
  const bytes = (text) => fromHex(Buffer.from(text).toString('hex'));
  const SECRET = `ghp_${'aB3xK9mQ2'.repeat(4)}`;

  test('show text as text, and keep secrets and real bytes out of prompts', async () => {
    const rig = await engineRig(
      engine,
      `CREATE TABLE page (id INT, title ${type}, mixed ${type}, packed ${type}, extra ${type});
       INSERT INTO page VALUES (1, ${bytes('Main_Page')}, ${bytes('a\nb')}, ${fromHex('0a000001')}, ${bytes(SECRET)}),
         (2, ${bytes('Köln')}, ${fromHex('00ff')}, ${fromHex('41424344')}, NULL),
         (3, NULL, ${fromHex('0102')}, ${fromHex('c0a80001')}, NULL)`,
    );
    expect(await rig.rows('SELECT * FROM page ORDER BY id')).toEqual([
      ['1', 'Main_Page', 'a\nb', '0x0a000001'],
      ['2', 'Köln', '0x00ff', '0x41424344'],
      ['3', null, '0x0102', '0xc0a80001'],
    ]);
    const prompt = await rig.prompt('What is the id of koln?');
    expect(prompt).not.toMatch(/ghp_|0x/);
    expect(prompt.split('Today is')[1]).toContain("'Köln'");
    const [, asText] = /title \(stored as bytes, so filter on (.*)\): 'Köln', 'Main_Page'/.exec(prompt);
    expect(await rig.rows(`SELECT id FROM page WHERE ${asText} = 'Köln'`)).toEqual([['2']]);

    const blender = await startBlender(({ inputs }) => String(inputs[0] === 'Köln'));
    onTestFinished(blender.close);
    expect((await blender.run(rig, "SELECT id FROM page WHERE {{LLMMap('A city?', title)}}")).rows).toEqual([['2']]);
  });

  test('start hidden when a long value is a secret', async () => {
    const key = `-----BEGIN PRIVATE KEY-----\n${'MIIEvQIBADANBg\n'.repeat(700)}`;
    const long = type.replace('VARBINARY(255)', 'BLOB');
    const rig = await engineRig(
      engine,
      `CREATE TABLE files (id INT, body ${long}, extra ${long});
       INSERT INTO files VALUES (1, ${bytes(key)}, ${fromHex('ff'.repeat(9000))})`,
    );
    expect((await rig.run('SELECT * FROM files')).columns).toEqual(['id', 'extra']);
  });

  test('start hidden when a long secret is cut inside a character, or lies among files', async () => {
    const key = `-----BEGIN PRIVATE KEY-----\n${'MIIEvQIBADANBg\n'.repeat(700)}`;
    const file = fromHex('ff'.repeat(9000));
    const long = type.replace('VARBINARY(255)', 'BLOB');
    const rig = await engineRig(
      engine,
      `CREATE TABLE files (id INT, body ${long}, extra ${long});
       INSERT INTO files VALUES (1, ${bytes(`${key.slice(0, 8190)}€€`)}, ${bytes(key)}), (2, NULL, ${file}), (3, NULL, ${file})`,
    );
    expect((await rig.run('SELECT * FROM files')).columns).toEqual(['id']);
  });

  if (engine.name !== 'MySQL') return;
  test('lose the padding of BINARY(n)', async () => {
    const rig = await engineRig(engine, "CREATE TABLE t (a BINARY(6), b BINARY(2)); INSERT INTO t VALUES ('abc', '')");
    expect(await rig.rows('SELECT * FROM t')).toEqual([['abc', '0x0000']]);
  });
});

test("SQLite's bytes are read as text to be compared with a string", async () => {
  const rig = await testRig(sqliteFile("CREATE TABLE page (title); INSERT INTO page VALUES (CAST('Help' AS BLOB))"));
  const reply = "SELECT count(*) FROM page WHERE title = 'Help'";
  expect(texts((await ask(rig, 'How many Help pages?', reply)).result)).toEqual([['1']]);
});
