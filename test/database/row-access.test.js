import { describe, expect, test } from 'vitest';
import { answerGiven } from '../../src/answer/parts.ts';
import { wholeDatabase } from '../../src/database/grant.ts';
import { AccessBook } from '../../src/knowledge/definitions/access-book.ts';
import { DefinitionEditor } from '../../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../../src/knowledge/definitions/metric-book.ts';
import { RuleBook } from '../../src/knowledge/definitions/rule-book.ts';
import { holdsOnlyOwnValues } from '../../src/knowledge/examples/own-values.ts';
import { warningText } from '../../src/present/warnings.ts';
import { TODAY, texts } from '../support/database.js';
import { duckdbFixture } from '../support/duckdb.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { ALL_REGIONS, MARKER } from '../support/regions.js';

const [SQLITE] = ENGINES;
const TOTAL = 'SELECT sum(amount) FROM orders';
const ANN = { userId: 'U1', email: 'ann@example.com' };

async function open(engine = SQLITE, more = '') {
  const rig = await engineRig(engine, ALL_REGIONS + more);
  const editor = new DefinitionEditor(rig.store, rig.database);
  const as = (reader) => rig.database.view(wholeDatabase(rig.database).for(reader));
  return {
    ...rig,
    editor,
    as,
    book: new AccessBook(editor),
    valuesAs: async (reader, sql) => texts(await (await as(reader)).run(sql)).flat(),
    answerAs: async (reader, sql) => answerGiven({ view: await as(reader), today: TODAY }, { sql }),
  };
}

/** The same, with Ann limited to the north. */
async function byRegion(...args) {
  const rig = await open(...args);
  const reply = await rig.book.add('accounts', 'region = :region');
  await rig.book.set('U1', ['region=north']);
  return { ...rig, reply };
}

describe.each(ENGINES)('on $name', (engine) => {
  test('a parameter means whoever asks, and its value is never SQL', async () => {
    const { book, valuesAs } = await open(engine);
    await book.identify('reps.email', '');
    await book.set('U1', ['rep=1', "motto=x' OR '1' = '1 \\"]);
    const mine = 'SELECT label FROM accounts JOIN reps ON reps.id = rep_id WHERE lower(email) = :email';
    expect(await valuesAs(ANN, mine)).toEqual(['Acme']);
    expect(await valuesAs({ email: 'CY@example.com' }, mine)).toEqual(['Birch']);
    expect(await valuesAs(ANN, "SELECT label FROM accounts WHERE rep_id + 0 <= :rep AND label <> ':rep'")).toEqual([
      'Acme',
    ]);
    expect(await valuesAs(ANN, 'SELECT count(*), :motto AS m FROM accounts WHERE label = :motto')).toEqual([
      '0',
      "x' OR '1' = '1 \\",
    ]);
    await expect(valuesAs({ email: 'dee@example.com' }, mine)).rejects.toThrow('cannot find you');
    await expect(valuesAs({ userId: 'U2' }, mine)).rejects.toThrow('do not know your email');
    await expect(valuesAs('operator', mine)).rejects.toThrow('--as');
    await expect(valuesAs(ANN, 'SELECT 1 FROM accounts WHERE label = :other')).rejects.toThrow(
      'where a value should be',
    );
  });

  test('attributes come from a lookup table, and several values give the rows of each', async () => {
    const { book, valuesAs } = await open(engine);
    await book.add('accounts', 'region = :region');
    await book.lookUp('reps', 'lower(email) = :email');
    expect(await valuesAs(ANN, TOTAL)).toEqual(['157']);
    await book.set('U1', ['region=north', 'region=south']);
    expect(await valuesAs(ANN, TOTAL)).toEqual(['9157']);
  });

  test('a text where a number is needed gives no rows, and a parameter may be grouped by', async () => {
    const { book, valuesAs, answerAs } = await open(engine);
    await book.add('orders', 'amount <= :most');
    expect(await book.set('U1', ['most=none'])).toContainEqual(expect.stringContaining('gives no row of orders'));
    expect(warningText((await answerAs(ANN, 'SELECT id FROM orders')).warnings[0])).toContain('most is not a number');
    await book.set('U1', ['most=50', 'state=open']);
    const grouped = 'SELECT CASE WHEN state = :state THEN 1 ELSE 0 END AS own, count(*) FROM orders WHERE id < 100';
    expect(await valuesAs(ANN, `${grouped} GROUP BY CASE WHEN state = :state THEN 1 ELSE 0 END ORDER BY 1`)).toEqual([
      '0',
      '1',
      '1',
      '1',
    ]);
  });

  test("a row with several keys is one's own if some key says so, and none says otherwise", async () => {
    const bills = `CREATE TABLE bills (id INTEGER, account_id INTEGER, order_id INTEGER,
      FOREIGN KEY (account_id) REFERENCES accounts (id), FOREIGN KEY (order_id) REFERENCES orders (id));
      INSERT INTO bills VALUES (1, 1, 1), (2, 1, NULL), (3, NULL, 1), (4, NULL, NULL), (5, 1, 100), (6, 100, 1), (7, 100, NULL);`;
    const { valuesAs } = await byRegion(engine, bills);
    expect(await valuesAs(ANN, 'SELECT id FROM bills ORDER BY 1')).toEqual(['1', '2', '3']);
    const joined = 'SELECT b.id FROM bills b JOIN accounts a ON a.id = b.account_id ORDER BY 1';
    expect(await valuesAs(ANN, joined)).toEqual(['1', '2']);
  });

  test('a query that is rewritten for the reporting zone keeps its filters and its parameters', async () => {
    const visits = `CREATE TABLE visits (account_id INTEGER, made TIMESTAMP, FOREIGN KEY (account_id) REFERENCES accounts (id));
      INSERT INTO visits VALUES (1, '2026-01-31 23:30:00'), (100, '2026-03-31 23:30:00');`;
    const { database, valuesAs } = await byRegion(engine, visits);
    await database.admin.setTimeZone('Asia/Tokyo');
    for (const rest of ['', 'JOIN accounts a ON a.id = v.account_id', "WHERE :region = 'north'"]) {
      const times = await valuesAs(ANN, `SELECT v.made FROM visits v ${rest}`);
      expect(times.map((time) => time.slice(0, 16))).toEqual(['2026-02-01 08:30']);
    }
  });

  test('metrics, why and sample values keep to own rows, also after someone who sees all', async () => {
    const { editor, as, answerAs, prompter } = await byRegion(engine);
    await new MetricBook(editor).import('metrics: { sales: { table: orders, sum: amount, time: placed_on } }');
    const seenBy = async (reader) => {
      const { first } = await prompter.prompts(await as(reader), 'sales of zyzzyv corp by state', TODAY);
      const metric = await answerAs(reader, "SELECT * FROM {{ semantic_layer.query(metrics=['sales']) }}");
      const why = await answerAs(reader, `-- why 2026-01 2026-02\n${TOTAL}`);
      const slip = await answerAs(reader, "SELECT count(*) FROM accounts WHERE label = 'zyzzyv corp'");
      return { first, figures: [texts(metric.result)[0][0], why.status], why, slip };
    };
    const [all, own] = [await seenBy('operator'), await seenBy(ANN)];
    expect([all.figures, own.figures]).toEqual([
      ['9157', 'answered'],
      ['157', 'answered'],
    ]);
    expect(JSON.stringify(all.first)).toContain(MARKER);
    expect(JSON.stringify(own)).not.toMatch(new RegExp(`${MARKER}|\\b9\\d{3}\\b`));
    expect(JSON.stringify(own.first)).toContain('Acme');
  });
});

test('adding a filter says what it limits and hides, and hidden tables stay so until they are shared', async () => {
  const { book, reply, valuesAs } = await byRegion();
  expect(reply).toEqual(
    expect.arrayContaining([
      'Limited: accounts, items (by order_id), orders (by account_id).',
      expect.stringMatching(/no filter reaches them: payroll, products, reps\.$/),
      expect.stringMatching(/made from all the rows of a limited table: totals\.$/),
    ]),
  );
  await expect(valuesAs(ANN, 'SELECT * FROM products')).rejects.toThrow('no such table');
  await book.share(['products']);
  expect(await valuesAs(ANN, 'SELECT count(*) FROM products')).toEqual(['2']);
  await expect(book.share(['totals'])).rejects.toThrow('a filter of its own');
  await expect(book.share(['orders'])).rejects.toThrow('cannot be shared whole');
  await expect(valuesAs(ANN, 'SELECT * FROM totals')).rejects.toThrow('no such table');
});

test('a person who lacks an attribute gets no rows and is told why, and so does a reader who is nobody', async () => {
  const { answerAs } = await byRegion();
  for (const reader of [{ userId: 'U2' }, {}]) {
    const { result, warnings } = await answerAs(reader, 'SELECT * FROM items');
    expect(result.rows).toEqual([]);
    expect(warningText(warnings[0])).toContain('I do not know your region');
  }
});

test("a person's own attribute outranks their group's, and a group can be exempt", async () => {
  const { book, valuesAs } = await byRegion();
  await book.set('S1', ['region=south']);
  await book.exempt(['S2']);
  expect(await valuesAs({ userId: 'U2', groups: ['S1'] }, TOTAL)).toEqual(['9000']);
  expect(await valuesAs({ ...ANN, groups: ['S1'] }, TOTAL)).toEqual(['157']);
  expect(await valuesAs({ ...ANN, groups: ['S2'] }, 'SELECT count(*) FROM orders')).toEqual(['7']);
  await book.remove('S2');
  expect(await valuesAs({ ...ANN, groups: ['S2'] }, 'SELECT count(*) FROM orders')).toEqual(['4']);
});

test('asking for what a rule leaves out lifts the rule, and never the filter', async () => {
  const { editor, valuesAs } = await byRegion();
  await new RuleBook(editor).add({ table: 'orders', condition: "state <> 'paid'", passesOn: true });
  expect(await valuesAs(ANN, TOTAL)).toEqual(['50']);
  expect(await valuesAs(ANN, "SELECT count(*) FROM orders WHERE state = 'paid'")).toEqual(['2']);
  expect(await valuesAs(ANN, "SELECT count(*) FROM accounts WHERE region = 'south'")).toEqual(['0']);
});

test('a filter fails closed when the database changes under it', async () => {
  const { book, editor, store, alter, valuesAs, answerAs } = await open(
    SQLITE,
    'CREATE TABLE calls (account INTEGER, rep INTEGER REFERENCES reps (id)); INSERT INTO calls VALUES (1, 1), (100, 1);',
  );
  await new RuleBook(editor).link('calls.account', 'accounts.id');
  await book.add('accounts', 'region = :region');
  await book.add('reps', 'region = :region');
  await book.set('U1', ['region=north']);
  expect(await valuesAs(ANN, 'SELECT account FROM calls')).toEqual(['1']);

  await store.definitions.change('data', { notes: [] });
  await expect(valuesAs(ANN, 'SELECT account FROM calls')).rejects.toThrow('no such table');
  await alter('ALTER TABLE reps RENAME COLUMN region TO area');
  expect((await book.list()).join('\n')).toContain('BROKEN');
  expect(await answerAs(ANN, 'SELECT count(*) FROM orders')).toMatchObject({
    message: expect.stringContaining('no such table'),
  });
});

test('a key matches in the collation of the table that it refers to', async () => {
  const { book, valuesAs } = await open(
    SQLITE,
    `CREATE TABLE shops (code TEXT COLLATE NOCASE PRIMARY KEY, region TEXT); INSERT INTO shops VALUES ('A', 'north');
     CREATE TABLE sales (shop TEXT REFERENCES shops (code)); INSERT INTO sales VALUES ('A'), ('a');`,
  );
  await book.add('shops', 'region = :region');
  await book.set('U1', ['region=north']);
  expect(await valuesAs(ANN, 'SELECT count(*) FROM sales')).toEqual(['2']);
});

test("a colon after a value is still DuckDB's own", async () => {
  const { valuesAs } = await byRegion(duckdbFixture);
  expect(await valuesAs(ANN, "SELECT total :amount, {'a' :id}.a, [7, 8][1 :id] FROM orders WHERE id = 1")).toEqual([
    '100',
    '1',
    '[7]',
  ]);
});

test('an admin is told when a filter leaves "my" without a meaning', async () => {
  const { book } = await byRegion();
  expect(await book.identify('reps.email', '')).toContainEqual(expect.stringContaining('until they can read reps'));
});

test('a condition that could not tell people apart is refused', async () => {
  const { book } = await open();
  await expect(book.add('accounts', "region = ':region'")).rejects.toThrow('without its quotes');
  await expect(book.add('accounts', ":region = 'north'")).rejects.toThrow('names no column');
  await expect(book.add('accounts', 'area = :region')).rejects.toThrow('area');
  await expect(book.set('U1', ['north'])).rejects.toThrow('region=EMEA');
  expect(await book.list()).toEqual([]);
});

test.each([
  ['What was paid in March?', `${TOTAL} WHERE state = 'paid' AND placed_on >= '2026-03-01' AND amount > 9000`, true],
  ['What did Acme spend?', "SELECT 1 FROM accounts WHERE lower(label) LIKE '%acme%'", true],
  ['What did they spend?', `SELECT 1 FROM accounts WHERE label IN ('Acme', '${MARKER} Corp')`, false],
  ['What did they spend?', "SELECT 1 FROM accounts WHERE instr(lower(label), 'zyzzyva') > 0", false],
  ['What did they spend?', `${TOTAL} WHERE account_id = 100`, false],
  [`Is ${MARKER} the largest?`, 'SELECT max(label) FROM accounts', false],
  ['What did they spend?', "SELECT 1 FROM accounts WHERE instr(lower(label), 'zyzzyva')", false],
  ['What did they spend?', `${TOTAL} WHERE code = '2026-0142'`, false],
  [`What did ${MARKER} spend?`, 'SELECT sum(amount) AS zyzzyva_takings FROM orders', false],
  ['What are takings in USD by ID?', 'SELECT id, amount FROM orders', true],
  ['Takings in 2026?', `${TOTAL} WHERE strftime('%Y', placed_on) = '2026'`, true],
  ['Who is largest?', `SELECT max(label) FROM accounts -- not ${MARKER}`, false],
])("another person's example “%s”, %s, is shown: %s", async (question, sql, isShown) => {
  const { as } = await byRegion();
  expect(await holdsOnlyOwnValues(await as(ANN), { question, sql })).toBe(isShown);
});
