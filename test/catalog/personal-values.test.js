import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { checkAnswer } from '../../src/answer/checks/check-answer.ts';
import { mayBeShared } from '../../src/knowledge/examples/usable-example.ts';
import { trainableExample } from '../../src/training/trainable-example.ts';
import { overviewOf, TODAY, testRig, viewOf } from '../support/database.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { sqliteFile } from '../support/scratch.js';

/** Each case is a table, a column and its values. The table also gets any further columns that follow its name. */
function tablesOf(cases) {
  return cases
    .map(([table, column, ...values]) => {
      const [name, ...more] = table.split(' ');
      const literal = (value) => (typeof value === 'number' ? value : `'${value}'`);
      return `CREATE TABLE "${name}" (${[column, ...more].map((one) => `"${one}"`)});
        INSERT INTO "${name}" ("${column}") VALUES ${values.map((value) => `(${literal(value)})`)};`;
    })
    .join('');
}

const PERSONAL = [
  ['patients', 'surname', 'Quillfeather'],
  ['employees', 'name', 'Zebulon Oyelaran'],
  ['customers', 'name', 'Thessaly Brandvold'],
  ['orders', 'CustomerName', 'Ixchel Tuiasosopo'],
  ['tasks', 'assigned_to', 'bvantongeren'],
  ['kunden', 'Nachname', 'Obermüller'],
  ['mitarbeiter', 'Name', 'Gundula Pfefferle'],
  ['clients', 'prénom', 'Apolline'],
  ['registro', 'apellidos', 'Etxeberria'],
  ['список', 'Фамилия', 'Жуковская'],
  ['名单', '姓名', '欧阳娜'],
  ['sheet1', 'col_a', 'Maria Lindqvist', 'Peter Okonkwo', 'Xiadani Yoalli'],
  ['sheet2', 'col_b', '王小明', '李芳'],
  ['cover', 'policy_number', 'PX-7'],
  ['vertrag', 'Versicherungsnummer', 'V-81'],
  ['members', 'ref', 'HX-4471902', 'HX-5521873'],
  ['hits', 'origin', '203.0.113.77'],
  ['requests', 'peer', '2001:db8::8a2e:370:7334'],
  ['payouts', 'target', 'DE89370400440532013000'],
  ['contracts', 'salary', 91377],
  ['payroll', 'gross', 7413.5],
  ['personal', 'Gehalt', 68211],
  ['plantilla', 'sueldo', 31919],
  ['cases', 'diagnosis', 'Psoriasis'],
  ['visits patient_id', 'treatment', 'Chemotherapy'],
  ['calls customer_id', 'notes', 'Is divorcing'],
  ['reviews employee_id', 'summary', 'Was late again and seems to be unwell these days'],
  ['journal', 'entry', 'Spoke with Laura Whitcombe about her unpaid rent today'],
  ['forms', 'answers', '{"last_name": "Featherstonehaugh"}'],
  ['leaders', 'scores', '{"Oliver Thistlewood": 3}'],
];

const ORDINARY = [
  ['products', 'name', 'Victoria Sponge', 'Charlotte Sofa'],
  ['categories', 'name', 'Sci-Fi'],
  ['customers', 'country', 'Portugal'],
  ['clients', 'name', 'Acme Ltd', 'Globex Inc'],
  ['patients', 'status', 'discharged'],
  ['employees', 'department', 'Logistics'],
  ['staff', 'job_title', 'Chief Engineer'],
  ['users', 'plan', 'enterprise'],
  ['contacts', 'phone_type', 'landline'],
  ['policies', 'policy_type', 'Household'],
  ['payroll', 'currency', 'CHF'],
  ['offices', 'city', 'Sofia', 'San Jose'],
  ['stock', 'brand', 'Hugo Boss'],
  ['cars', 'condition', 'used'],
  ['orders customer_id', 'order_number', 'SO-1000417'],
  ['installs', 'app_version', '10.2.0.1'],
  ['accounts', 'net_income', 41250],
  ['films', 'description', 'A long story of a dog and a boat in a storm'],
  ['produkte', 'Name', 'Kaffeemühle'],
];

test("people's data is not sampled, and can still be queried", async () => {
  const rig = await testRig(sqliteFile(tablesOf(PERSONAL)));
  const prompt = await rig.prompt();
  const telling = (value) => /Featherstonehaugh|Thistlewood/.exec(value)?.[0] ?? value;
  expect(PERSONAL.flatMap(([, , ...values]) => values).filter((value) => prompt.includes(telling(value)))).toEqual([]);
  expect((await overviewOf(rig.database)).hidden).toEqual([]);
  expect(await rig.rows('SELECT surname FROM patients')).toEqual([['Quillfeather']]);
});

test('ordinary business values are sampled', async () => {
  const prompt = await (await testRig(sqliteFile(tablesOf(ORDINARY)))).prompt();
  expect(ORDINARY.flatMap(([, , ...values]) => values).filter((value) => !prompt.includes(value))).toEqual([]);
});

const CLINIC = `CREATE TABLE patients (id INTEGER, surname VARCHAR(30), country VARCHAR(30), login VARCHAR(40));
  INSERT INTO patients VALUES (1, 'Müller', 'Chile', 'zanzibar@example.com'), (2, 'Borders', 'Kenya', 'yucatan@example.com'),
    (3, 'Quillfeather', 'Chile', 'xanadu@example.com');
  CREATE TABLE wards (id INTEGER, name VARCHAR(30)); INSERT INTO wards VALUES (1, 'East wing');`;

test('a name that the asker typed is matched, and no other', async () => {
  const rig = await testRig(sqliteFile(CLINIC));
  const names = async (question) => (await rig.prompt(question)).match(/'(Müller|Borders|Quillfeather)'/g);
  expect(await names('visits by muller')).toEqual(["'Müller'"]);
  expect(await names('visits by Quilfeather')).toEqual(["'Quillfeather'"]);
  expect(await names('how many boarders are there')).toBeNull();
});

describe.each(ENGINES)('on $name', (engine) => {
  test("a view's alias does not let a personal value through, and its other columns are still sampled", async () => {
    const rig = await engineRig(
      engine,
      `${CLINIC}
      CREATE VIEW labels AS SELECT upper(p.surname) AS label, lower(p.country) AS land, upper(w.name) AS place
        FROM patients p JOIN wards w ON w.id = p.id;
      CREATE VIEW again AS SELECT lower(label) AS tag FROM labels;
      CREATE VIEW swapped AS SELECT surname AS country FROM patients;
      CREATE VIEW nested AS SELECT kind FROM (SELECT surname AS kind FROM patients) p;
      CREATE VIEW mixed AS SELECT country FROM patients UNION SELECT surname FROM patients;
      CREATE VIEW listed AS WITH p (id, country) AS (SELECT id, surname FROM patients) SELECT country FROM p;
      CREATE VIEW joined AS SELECT concat(p.surname, p.country) AS country FROM (SELECT * FROM patients) p;
      CREATE VIEW staged AS WITH p AS (SELECT surname, country FROM patients) SELECT surname, country FROM p;
      CREATE VIEW handles AS SELECT substr(login, 1, 6) AS handle FROM patients;`,
    );
    const prompt = await rig.prompt();
    expect(prompt).not.toMatch(/ller|Borders|Quillfeather|xanadu|zanzib/i);
    expect(prompt).toContain("staged, every value of each low-cardinality column:\ncountry: 'Chile', 'Kenya'\n");
    expect(prompt).toMatch(/land: 'chile'\nplace: 'EAST WING'/);
  });
});

test('advice spells the name that a query looked for, and lists no others', async () => {
  const rig = await testRig(sqliteFile(`${CLINIC} CREATE VIEW labels AS SELECT upper(surname) AS label FROM patients`));
  const view = await viewOf(rig.database);
  const doubts = async (sql) => checkAnswer({ view, sql, result: await view.run(sql), today: TODAY, budgetMs: 60_000 });
  for (const sql of ["SELECT id FROM patients WHERE surname = 'Quill'", "SELECT 1 FROM labels WHERE label = 'QUILL'"]) {
    const [{ advice }] = await doubts(sql);
    expect(advice).not.toMatch(/feather|Borders/i);
  }
  const [misspelt] = await doubts("SELECT id FROM patients WHERE surname = 'muller'");
  expect(misspelt.reading.sql).toContain("'Müller'");
  const [ordinary] = await doubts("SELECT id FROM patients WHERE country = 'Chili'");
  expect(ordinary.advice).toContain("'Chile', 'Kenya'");
});

test('an example that looks for a person, by any alias, goes into no prompt and no training set', async () => {
  const view = await viewOf(
    (await testRig(sqliteFile(`${CLINIC} CREATE TABLE staff (name TEXT, salary REAL)`))).database,
  );
  const uses = async (sql) => {
    const pair = { question: 'who is it', sql };
    return [mayBeShared(view, pair), !('reason' in (await trainableExample(view, pair)))];
  };
  for (const sql of [
    "SELECT id FROM patients WHERE lower(surname) = 'borders'",
    "SELECT id FROM patients WHERE 'Borders' = surname",
    "SELECT id FROM (SELECT id, lower(surname) AS s FROM patients) p WHERE p.s = 'borders'",
    "WITH a AS (SELECT trim(surname) s FROM patients), b AS (SELECT s || '' AS t FROM a) SELECT 1 FROM b WHERE t LIKE 'Bor%'",
    "WITH a(s) AS (SELECT surname FROM patients) SELECT 1 FROM a WHERE s IN ('Borders')",
  ]) {
    expect([sql, await uses(sql)]).toEqual([sql, [false, false]]);
  }
  for (const sql of [
    "SELECT id FROM wards WHERE name = 'East wing'",
    "SELECT s.name FROM staff s, wards w WHERE w.name = 'East wing'",
    "SELECT surname, id * 100 FROM patients WHERE country = 'Chile'",
  ]) {
    expect([sql, await uses(sql)]).toEqual([sql, [true, true]]);
  }
});

test('profiles that an earlier release cached are not used', async () => {
  const rig = await testRig(sqliteFile('CREATE TABLE sheet (a INTEGER); INSERT INTO sheet VALUES (1)'));
  const view = await viewOf(rig.database);
  const key = hash('sha256', JSON.stringify([view.schema.tables[0], [true]]));
  const found = [{ name: 'a', list: 'complete', values: [{ type: 'text', text: 'Quillfeather' }] }];
  const entry = { found, dataVersion: await view.dataVersion(), madeAt: Date.now(), costMs: 1 };
  await rig.store.cache.set('data', 'profile 10', new Map([[key, entry]]));
  const prompt = await rig.prompt();
  expect(prompt).toContain('a: 1');
  expect(prompt).not.toContain('Quillfeather');
});
