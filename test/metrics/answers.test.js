import { expect, test } from 'vitest';
import { AS_OPERATOR } from '../../src/app/access.ts';
import { draftDefinitions } from '../../src/app/admin/definitions.ts';
import { askNow } from '../../src/app/query-now.ts';
import { reviewExamples } from '../../src/app/review/examples.ts';
import { readInbox, settleDraft } from '../../src/app/review/inbox.ts';
import { LARGE_MODEL, SMALL_MODEL } from '../../src/model/profile.ts';
import { definitionNotes } from '../../src/present/definitions.ts';
import { warningText } from '../../src/present/warnings.ts';
import { otherReadings } from '../../src/store/outcome.ts';
import { answerIn, testRig, texts, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { sqliteFile } from '../support/scratch.js';
import { booksOf, macro, plain, SHOP, SHOP_FILE } from './shop.js';

const NO_TESTS = { table: 'customers', condition: 'NOT is_test', passesOn: true };
const region = (name) => `{{ Dimension('customer__region') }} = '${name}'`;

/** A shop with its metrics, and a model that gives the replies passed to `ask`, repeating the last. */
async function shop({ more = '', file = SHOP_FILE, engine, ...options } = {}) {
  const rig = engine
    ? await engineRig(engine, SHOP)
    : await testRig(sqliteFile(SHOP + more), { budgetTokens: 8000, ...options });
  if (file) await booksOf(rig).metrics.import(file);
  const prompts = [];
  let replies = [];
  const model = {
    async complete({ messages }) {
      prompts.push(messages.map(({ content }) => content).join('\n'));
      return { text: replies.length > 1 ? replies.shift() : replies[0], promptTokens: 1, completionTokens: 1 };
    },
  };
  const parts = { ...rig, model, blending: { model }, profile: options.isSmallModel ? SMALL_MODEL : LARGE_MODEL };
  const scripted = (given) => {
    replies = given;
    return parts;
  };
  return {
    ...rig,
    ...booksOf(rig),
    prompts,
    scripted,
    ask: (question, ...given) => answerIn(scripted(given), rig.database, { question, askedAt: new Date('2026-06-15') }),
    async verify(question, sql) {
      const { id: basisId } = await (await viewOf(rig.database)).basis();
      await rig.store.examples.import('data', [{ question, sql, basisId }]);
    },
  };
}

const warningsOf = ({ warnings }) => warnings.map(warningText).join('\n');

test('an answer names its metric and says what was asked of it, in one call', async () => {
  const { ask, prompts } = await shop();
  const sql = macro('revenue', {
    by: 'metric_time__month',
    where: region('north'),
    start_time: '2026-01-04',
    end_time: '2026-03-31',
  });
  const outcome = await ask('monthly revenue in the north in Q1 2026', `\`\`\`sql\n${sql}\n\`\`\``);
  expect(prompts).toEqual([expect.stringContaining('- revenue: Paid sales in dollars, without test customers.')]);
  expect(outcome).toMatchObject({ sql, sources: { tables: ['sales', 'customers'] } });
  expect(definitionNotes(outcome)).toEqual(['Revenue: Paid sales in dollars, without test customers.']);
  expect(outcome.explanation).toBe(
    'Works out Revenue for each month, from 1 January 2026 to 31 March 2026.\nOnly includes records whose customer region is "north".',
  );
  expect(outcome.columnsShown).toEqual(
    expect.arrayContaining([['customers', expect.arrayContaining(['is_test', 'region'])]]),
  );
});

test('an unknown dimension goes back with the valid ones', async () => {
  const { ask, prompts } = await shop();
  const outcome = await ask(
    'revenue by region',
    macro('revenue', { by: 'region' }),
    macro('revenue', { by: 'customer__region' }),
  );
  expect(prompts[1]).toMatch(/cannot be grouped or filtered by region. Use one of: customer__region/);
  expect(outcome.result.rows).toHaveLength(3);
});

test('out of hundreds of metrics, the prompt offers those that fit the question', async () => {
  const filler = Array.from(
    { length: 150 },
    (_, at) =>
      `  figure_${at}: { formula: revenue * ${at}, description: Revenue as the office numbered ${at} likes to see it. }`,
  );
  const { prompt } = await shop({ file: SHOP_FILE + filler.join('\n') });
  const text = await prompt('what was the balance gain?');
  expect(text).toMatch(/nearest metrics:\nBy .*\n- balance_gain: /);
  expect(text.match(/^- figure_/gm).length).toBeLessThan(100);
});

test('a small model is shown a metric only when the question names it', async () => {
  const { prompt } = await shop({ isSmallModel: true });
  expect(await prompt('how many reps are there?')).not.toContain('semantic_layer');
  expect(await prompt('revenue in the north')).toMatch(
    /Revenue by month\?.*metrics=\['revenue'\].*- revenue: Paid sales/s,
  );
});

test.each([
  [
    'what was our revenue?',
    'SELECT sum(cents) / 100.0 FROM sales',
    /works out Revenue by hand.*Paid sales in dollars/,
    2,
  ],
  ['how much did we take?', 'SELECT sum(cents) FROM sales', /by hand from the same data as Revenue/, 1],
  ['revenue from sale 3 and later', 'SELECT sum(cents) FROM sales WHERE rowid >= 3', /works out Revenue by hand/, 2],
  ['how many buyers are there?', 'SELECT count(DISTINCT customer_id) FROM sales', /works out Buyers by hand/, 2],
  ['how many refunds are there?', 'SELECT count(id) FROM refunds', /^$/, 1],
  ['what is still open?', "SELECT sum(cents) FROM sales WHERE status = 'open'", /^(?!.*Revenue)/, 1],
  ['net revenue', macro('revenue'), /names Net revenue, but this gives Revenue/, 2],
  ['the customer with most buyers', macro('buyers', { by: 'customer', order_by: ['-buyers'], limit: 1 }), /tie/, 1],
  ['revenue of the top 2 regions', macro('revenue', { by: 'customer__region', limit: 2 }), /order|chance|pick/, 2],
  [
    'sales per buyer',
    `SELECT avg(sales_per_buyer) FROM (${macro('sales_per_buyer', { by: 'metric_time__month' })}) AS m`,
    /averages several/,
    2,
  ],
  ['list the buyers', 'SELECT DISTINCT customer_id FROM sales', /^$/, 1],
  ['how many reps are there?', 'SELECT count(*) FROM reps', /^$/, 1],
  ['revenue in the west', macro('revenue', { where: region('west') }), /"west"/, 2],
  ['revenue in the South', macro('revenue'), /South/, 2],
  [
    'revenue in February 2026',
    macro('revenue', { start_time: '2026-01-04', end_time: '2026-01-31' }),
    /February 2026/,
    2,
  ],
  [
    'buyers in all',
    `SELECT sum(buyers) FROM (${macro('buyers', { by: 'metric_time__month' })}) AS m`,
    /adds up several values of Buyers/,
    2,
  ],
  ['revenue in all', `SELECT sum(revenue) FROM (${macro('revenue', { by: 'metric_time__month' })}) AS m`, /^$/, 1],
])('%s, by %s', async (question, sql, warning, calls) => {
  const outcome = await (await shop()).ask(question, sql);
  expect([warningsOf(outcome), outcome.usage.modelCalls]).toEqual([expect.stringMatching(warning), calls]);
});

test('the query around a macro is checked, and its other reading still calls the metric', async () => {
  const { ask, rows } = await shop();
  const outcome = await ask(
    'which customer has the most paid sales?',
    `SELECT customer FROM ${macro('buyers', { by: 'customer' }).slice(14)} ORDER BY buyers DESC LIMIT 1`,
  );
  expect(warningsOf(outcome)).toMatch(/tie/);
  const [{ sql }] = otherReadings(outcome);
  expect(sql).toContain('semantic_layer.query');
  expect(
    plain(await rows(sql))
      .flat()
      .sort(),
  ).toEqual([1, 2, 4]);
});

test('a key that is not unique after all is warned of', async () => {
  const { ask } = await shop({
    more: "CREATE TABLE zones (code, name); INSERT INTO zones VALUES ('north', 'N'), ('north', 'North');",
    file: SHOP_FILE.replace('links:', 'links:\n  customers.region: zones.code'),
  });
  expect(warningsOf(await ask('revenue by zone', macro('revenue', { by: 'zone__name' })))).toMatch(
    /zones are stored more than once/,
  );
});

test('a channel that cannot use a metric is told so, but not its name', async () => {
  const { scripted, database } = await shop();
  const outcome = await answerIn(scripted(['SELECT sum(cents) FROM sales']), database, {
    question: 'total revenue',
    askedAt: new Date(),
    only: ['sales'],
  });
  expect(warningsOf(outcome)).toMatch(/^A metric that may apply to this question needs data that cannot be used here/);
});

test('the checks of an answer go without the rule that its query lifted', async () => {
  const { ask, rules, prompts } = await shop({ more: "UPDATE customers SET region = 'lab' WHERE is_test;" });
  const [saved] = await rules.add(NO_TESTS);
  const outcome = await ask('test customers in lab', "SELECT count(*) FROM customers WHERE is_test AND region = 'lab'");
  expect([texts(outcome.result), outcome.warnings]).toEqual([[['1']], []]);
  expect(definitionNotes(outcome)).toEqual([expect.stringContaining('“customers: NOT is_test” was not applied')]);

  const [id] = /\b[\da-f]{6}\b/.exec(saved);
  expect(prompts[0]).toContain(`- ${id}, customers: NOT is_test`);
  const mended = await ask('all items, tests too', `-- without rule ${id}\nSELECT count(*) FROM item`);
  expect(texts(mended.result)).toEqual([['5']]);
  expect(warningsOf(await ask('revenue, tests too', `-- without rule ${id}\n${macro('revenue')}`))).toMatch(
    /always follows its own definition/,
  );
  const ruledOut = await ask('customers in lab', "SELECT count(*) FROM customers WHERE region = 'lab'");
  expect([warningsOf(ruledOut), ruledOut.usage.modelCalls]).toEqual([
    expect.stringMatching(/^A value .* a standing rule leaves out/),
    1,
  ]);
});

test('verified answers follow a changed metric or rule, and are set aside where they cannot', async () => {
  const rig = await shop();
  const { ask, verify, metrics, rules } = rig;
  await verify('total revenue', macro('revenue'));
  await verify('how many items', 'SELECT count(*) FROM items');
  await verify('total takings', 'SELECT sum(cents) FROM sales');
  await verify('large sales', macro('paid_sales', { where: "{{ Dimension('sale__size') }} = 'large'" }));
  await verify('the net revenue', macro('net_revenue'));
  await verify('revenue last month', macro('revenue', { start_time: '2026-04-01', end_time: '2026-04-30' }));

  const changed = SHOP_FILE.replace('cents * 0.01', 'cents').replace(/ {2}net_revenue.*\n/, '');
  await metrics.import(
    `${changed.replace("'large'", "'big'")}  takings: { table: sales, sum: cents, where: status = 'paid' }`,
    'replace',
  );
  await rules.add(NO_TESTS);
  const reused = async (question) => {
    const { result, usage } = await ask(question, 'CANNOT ANSWER: not reused');
    return usage.modelCalls === 0 && plain(texts(result))[0][0];
  };
  const questions = [
    'total revenue',
    'how many items',
    'total takings',
    'the net revenue',
    'revenue last month',
    'large sales',
  ];
  const found = [];
  for (const question of questions) found.push(await reused(question));
  expect(found).toEqual([7800, 4, false, false, false, false]);
  const { items } = await reviewExamples(rig, AS_OPERATOR, rig.database);
  expect(items).toMatchObject([
    { question: 'the net revenue', problem: expect.stringContaining('no metric net_revenue') },
  ]);
});

test.each(ENGINES.filter(({ name }) => /Postgre|Duck/.test(name)))(
  "hand-written weeks start on the database's day on $name",
  async (engine) => {
    const { ask, database, prompts } = await shop({ engine, file: null });
    await database.admin.setCalendar('--week-starts Sunday');
    const outcome = await ask('the week of sale 1', "SELECT date_trunc('week', sold_on) FROM sales WHERE id = 1");
    expect(prompts[0]).toContain('Weeks start on Sunday.');
    expect([texts(outcome.result), outcome.fixes]).toEqual([
      [['2026-01-04']],
      ['The weeks were made to start on Sunday.'],
    ]);
    const inWeek = (week) => `SELECT count(*) FROM sales WHERE date_trunc('week', sold_on) = ${week}`;
    const before = await ask(
      'sales in the week before',
      inWeek("date_trunc('week', DATE '2026-02-10' - INTERVAL '7 days')"),
    );
    expect(texts(before.result)).toEqual([['1']]);
    const named = await ask('sales in that week', inWeek("DATE '2026-01-26'"));
    expect([texts(named.result), warningsOf(named)]).toEqual([[['2']], expect.stringContaining('start on Monday')]);
  },
);

async function corrected(rig, words, ...drafts) {
  const earlier = { question: 'how many items', answer: { sql: 'SELECT count(*) FROM items' } };
  const parts = rig.scripted([`how many items, ${words}`, 'SELECT count(*) FROM items WHERE id <> 3', ...drafts]);
  const source = { database: rig.database, grant: (await viewOf(rig.database)).grant };
  return askNow(parts, source, { question: words, earlier }, {});
}
const inboxOf = (rig) => readInbox(rig, AS_OPERATOR, rig.database, { drafts: 10, runMs: 60_000 });

test('a correction drafts a rule, which binds only once an admin accepts it', async () => {
  const rig = await shop();
  await rig.verify('how many sales', 'SELECT count(*) FROM sales');
  await rig.verify('how many refunds', 'SELECT count(*) FROM refunds');
  const outcome = await corrected(
    rig,
    'that should leave out test customers',
    '```yaml\nrules:\n  - { table: customers, keep: NOT is_test }\n```',
  );
  expect(outcome).toMatchObject({ status: 'answered', drafted: 'rule', usage: { modelCalls: 3 } });
  const { drafts } = await inboxOf(rig);
  expect(drafts).toMatchObject([{ kind: 'rule', effects: [{ question: 'how many sales', change: 'other-result' }] }]);
  expect(await rig.rows('SELECT count(*) FROM sales')).toEqual([['8']]);

  expect(await settleDraft(rig, AS_OPERATOR, rig.database, drafts[0].id, 'accept')).toContain(
    'sales loses 1 of 8 rows.',
  );
  expect(await rig.rows('SELECT count(*) FROM sales')).toEqual([['7']]);
  expect((await inboxOf(rig)).drafts).toEqual([]);
});

test('a drafted metric shows the verified answers that it changes, and those that it sets aside', async () => {
  const rig = await shop();
  await rig.verify('what did we earn', macro('net_revenue'));
  await rig.verify('revenue by hand', 'SELECT sum(cents) FROM sales');
  await corrected(
    rig,
    'revenue should count open sales too',
    'metrics:\n  revenue: { table: sales, sum: cents * 0.01, time: sold_on }',
  );
  expect(rig.prompts.at(-1)).toMatch(/give it again whole:\nmetrics:\n {2}revenue:/);
  const [{ effects }] = (await inboxOf(rig)).drafts;
  expect(effects.toSorted((a, b) => a.question.localeCompare(b.question))).toEqual([
    { question: 'revenue by hand', change: 'set-aside' },
    { question: 'what did we earn', change: 'other-result' },
  ]);
});

test.each([
  ['only those of kind a', [], undefined],
  ['should that include kind b?', [], undefined],
  ['thanks, I should have asked by kind', [], undefined],
  ["shouldn't that leave out kind b?", ['notes: [Kind b is not an item.]'], 'note'],
  ["that's wrong, exclude kind b", ['notes: [Kind b is not an item.]'], 'note'],
  ['that should be just this once', ['NONE'], undefined],
  ['that should leave out spam', ['rules:\n  - { table: items, keep: NOT is_spam }'], 'note'],
])('what the follow-up "%s" drafts', async (words, drafts, kind) => {
  const rig = await shop();
  expect((await corrected(rig, words, ...drafts)).drafted).toBe(kind);
  expect((await inboxOf(rig)).drafts.map((draft) => draft.kind)).toEqual(kind ? [kind] : []);
});

test('the quick start drafts a file that can be imported, and leaves out what does not work', async () => {
  const rig = await shop({ file: 'notes: [An old note]' });
  await rig.database.admin.hide('reps');
  const reply = `\`\`\`yaml
rules: [{ table: customers, keep: NOT is_test }, { table: sales, keep: NOT is_void }]
metrics:
  per_sale: { formula: takings / sale_count }
  takings: { table: sales, sum: cents, where: customers.is_test IS NOT TRUE }
  sale_count: { table: sales, count: '*' }
  tax: { table: sales, sum: tax }
  mean: { table: sales, avg: cents }
descriptions: { sales.cents: In cents., sales.tax: In cents. }
\`\`\``;
  const { yaml, leftOut } = await draftDefinitions(rig, AS_OPERATOR, rig.database, rig.scripted([reply]), () => {});
  expect(rig.prompts.join()).not.toMatch(/\breps\b/);
  expect(leftOut.map((line) => line.split(':')[0])).toEqual([
    'The rule on sales',
    'The metric tax',
    'The metric mean',
    'The description of sales.tax',
  ]);
  expect(await rig.rules.list()).toEqual([]);
  await rig.metrics.import(yaml);
  expect(plain(await rig.rows(macro('per_sale')))).toEqual([[2225]]);
  expect(await rig.prompt()).toContain('An old note');
});

test("a value's spelling is put right inside the macro", async () => {
  const outcome = await (await shop()).ask('revenue in the North', macro('revenue', { where: region('North') }));
  expect([plain(texts(outcome.result)), outcome.sql]).toEqual([[[30]], macro('revenue', { where: region('north') })]);
});

test('a fiscal year is held to its own dates', async () => {
  const { ask, database } = await shop();
  await database.admin.setCalendar('--fiscal-year-starts April');
  const over = async (start_time, end_time) =>
    warningsOf(await ask('revenue in FY2027', macro('revenue', { start_time, end_time })));
  expect(await over('2026-01-04', '2026-12-31')).toContain('"FY2027", which starts on 2026-04-01');
  expect(await over('2026-04-01', '2027-03-31')).not.toContain('FY2027');
});

test("an answer says so where a rule for its own table takes another table's rows out through a join", async () => {
  const { ask, rules } = await shop({ file: SHOP_FILE.replace(/^metrics:.*/ms, '') });
  await rules.add({ table: 'customers', condition: 'deleted_on IS NULL', passesOn: false });
  const joined = 'SELECT count(*) FROM sales s JOIN customers c ON c.id = s.customer_id WHERE c.region';
  expect(warningsOf(await ask('sales with a region', `${joined} IS NOT NULL`))).toMatch(/joins sales to customers/);
  expect(warningsOf(await ask('sales in the north', `${joined} = 'north'`))).not.toMatch(/joins sales/);
});
