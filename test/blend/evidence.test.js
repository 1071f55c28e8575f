import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { replyWith } from '../support/blend.js';
import { runCli } from '../support/cli.js';
import { startModelStandIn } from '../support/model-stand-in.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const SHOP = `CREATE TABLE ticket (id INTEGER, firm TEXT, body TEXT);
  INSERT INTO ticket VALUES (1, 'acme inc', 'Charged twice'), (2, 'Bolt', '=Parcel is late'), (3, 'acme inc', 'Refund the fee'),
    (4, 'zed ltd', 'Parcel is wet');
  CREATE TABLE firm (name TEXT); INSERT INTO firm VALUES ('Acme'), ('Bolt'), ('Zed');`;
const BILLING = "{{LLMMap('Is it about billing?', body)}}";
const COUNT = `SELECT COUNT(*) FROM ticket WHERE ${BILLING}`;

let model;
let env;
let written;
beforeAll(async () => {
  model = await startModelStandIn((body) => {
    if (body.messages[0].content.includes('# Database')) return written;
    return replyWith(({ question, inputs: [input] }) => {
      if (question.includes('billing')) return String(input === 'Charged twice');
      if (question.includes('theme'))
        return { '=Parcel is late': 'Shipping issue.', 'Parcel is wet': 'shipping issue' }[input] ?? 'Fees';
      return input ? (input === 'acme inc' ? 'Acme' : null) : 'Parcels';
    }, body);
  });
});
beforeEach(() => {
  const shop = sqliteFile(SHOP);
  env = {
    OPENAI_BASE_URL: model.url,
    ASKROWS_MODEL: 'stand-in',
    ASKROWS_DATA_DIR: scratchDir(),
    ASKROWS_DB_SHOP: shop,
  };
});
afterAll(() => model.close());

const askrows = (...args) => runCli([...args, '--db', 'shop'], env);
const json = async (...args) => JSON.parse((await askrows(...args, '--json')).stdout);

async function evidenceOf(sql) {
  const file = join(scratchDir(), 'evidence.csv');
  const { stdout } = await askrows('sql', sql, '--evidence', file);
  return { stdout, lines: parse(readFileSync(file), { bom: true, columns: true }) };
}

test('a person can see each judgment, overrule one for every later query and model, and have that undone', async () => {
  const { stdout, lines } = await evidenceOf(COUNT);
  expect(lines.map(({ text, answer }) => [text, answer]).sort()).toEqual([
    ["'=Parcel is late", 'no'],
    ['Charged twice', 'yes'],
    ['Parcel is wet', 'no'],
    ['Refund the fee', 'no'],
  ]);
  const { id } = lines.find(({ text }) => text === 'Refund the fee');
  expect(stdout).toMatch(new RegExp(`no \\(3\\)[^]*${id}  Refund the fee → no[^]*yes \\(1\\)\n.*Charged twice → yes`));

  const overruled = await json('sql', COUNT, '--overrule', `${id}=Yes`);
  expect(overruled).toMatchObject({ rows: [['2']], judged: [expect.stringContaining('People overruled it on 1.')] });
  env.ASKROWS_MODEL = 'another';
  const list = "SELECT id FROM ticket t WHERE id > 1 AND {{LLMMap('is it about billing', t.body)}}";
  expect((await json('sql', list)).rows).toEqual([['3']]);
  expect((await askrows('judgments', 'list')).stdout).toMatch(
    new RegExp(`${id} .* terminal +Is it about billing\\? +yes`),
  );

  await askrows('judgments', 'restore', id);
  expect((await json('sql', COUNT)).rows).toEqual([['1']]);
});

test("a join's pairs are evidence, and if one given answer cannot be taken, none is", async () => {
  const sql = 'SELECT id, name FROM ticket JOIN firm ON {{LLMJoin(ticket.firm, firm.name)}} ORDER BY id';
  const { lines } = await evidenceOf(sql);
  expect(lines).toMatchObject([
    { kind: 'pair', text: 'acme inc', answer: 'Acme' },
    { kind: 'pair', text: 'zed ltd', answer: '' },
  ]);
  const [acme, zed] = lines.map(({ id }) => id);
  const refused = await json('sql', sql, '--overrule', `${zed}=Zed`, '--overrule', `${acme}=Apex`);
  expect(refused.message).toContain('“Apex” is not a possible answer for “acme inc”');
  expect((await askrows('judgments', 'list')).stdout).toBe('');
  const { rows } = await json('sql', sql, '--overrule', `${zed}=zed`, '--overrule', `${acme}=`);
  expect(rows).toEqual([
    ['2', 'Bolt'],
    ['4', 'Zed'],
  ]);
});

test('the evidence for a summary is the passages that were read', async () => {
  const { stdout, lines } = await evidenceOf("{{LLMQA('Main complaint?', (SELECT body FROM ticket WHERE id > 2))}}");
  expect(lines.map(({ kind, text, answer }) => [kind, text || answer])).toEqual([
    ['answer', 'Parcels'],
    ['passage', 'body: "Refund the fee"'],
    ['passage', 'body: "Parcel is wet"'],
  ]);
  expect(stdout).toContain('Rows read (2 of 2)');
});

test('free answers that differ only in a capital or a full stop are one group', async () => {
  const { rows } = await json(
    'sql',
    "SELECT {{LLMMap('Which theme?', body)}} AS theme, COUNT(*) FROM ticket GROUP BY 1",
  );
  expect(rows.map(([, count]) => count)).toEqual(['2', '2']);
});

test('an alias without AS names a column that holds a map', async () => {
  const sql = `SELECT CASE WHEN ${BILLING} THEN 1 END a, COUNT(*) FILTER (WHERE ${BILLING}) + 1 b FROM ticket WHERE id = 1`;
  expect(await json('sql', sql)).toMatchObject({ message: null, columns: ['a', 'b'], rows: [['1', '2']] });
});

test("a like question is shown an earlier map's wording, until its column is hidden", async () => {
  await askrows('sharing', 'rows');
  written = COUNT;
  await askrows('ask', 'How many tickets are about billing?');
  const prompt = async (question) => (await json('prompt', question)).at(-1).content;
  expect(await prompt('Which firms complain of billing?')).toContain(BILLING);
  expect(await prompt('Who is Acme?')).not.toContain(BILLING);
  await askrows('hide', 'ticket.body');
  expect(await prompt('Which firms complain of billing?')).not.toContain(BILLING);
});
