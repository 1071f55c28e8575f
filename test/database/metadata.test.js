import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { runSql } from '../../src/answer/run-sql.ts';
import { wholeDatabase } from '../../src/database/grant.ts';
import { RuleSet } from '../../src/database/hiding/rules.ts';
import { visibleSchema } from '../../src/database/hiding/visible-schema.ts';
import { overviewOf, testRig, viewOf } from '../support/database.js';
import { dataFolder } from '../support/duckdb.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { worded } from '../support/outcomes.js';

describe.each(ENGINES.filter(({ name }) => name !== 'SQLite'))('comments on $name', (engine) => {
  const [ON_TABLE, ON_COLUMN] = [
    'One row a sale. Joins to planned_layoffs. Check against payroll.',
    'In cents. Less the net_margin.',
  ];
  const sales =
    engine.name === 'MySQL'
      ? `CREATE TABLE sales (price INTEGER COMMENT '${ON_COLUMN}', net_margin INTEGER) COMMENT '${ON_TABLE}';`
      : `CREATE TABLE sales (price INTEGER, net_margin INTEGER);
         COMMENT ON TABLE sales IS '${ON_TABLE}'; COMMENT ON COLUMN sales.price IS '${ON_COLUMN}';`;

  test('lose the sentences that name something hidden, or outside the limit', async () => {
    const rig = await engineRig(
      engine,
      `${sales} CREATE TABLE planned_layoffs (who INTEGER); CREATE TABLE payroll (n INTEGER);`,
    );
    expect(await rig.prompt()).toContain(ON_TABLE);
    expect((await viewOf(rig.database, ['sales'])).schema.tables[0].comment).not.toContain('layoffs');
    await rig.database.admin.hide('planned_layoffs');
    await rig.database.admin.hide('payroll');
    await rig.database.admin.hide('sales.net_margin');
    const prompt = await rig.prompt();
    expect(prompt).not.toMatch(/layoffs|margin|payroll/);
    expect(prompt).toContain('In cents.');
    expect(prompt).toContain('One row a sale.');
  });
});

describe.each(ENGINES.filter(({ name }) => /PostgreSQL|DuckDB/.test(name)))('types on $name', (engine) => {
  const isPostgres = engine.name === 'PostgreSQL';
  const CLINIC = `CREATE TYPE illness AS ENUM ('MARKER-1', 'MARKER-2'); CREATE TYPE ward AS ENUM ('east', 'west');
    CREATE TYPE finding AS ${isPostgres ? '' : 'STRUCT'}(what illness, n INTEGER);
    ${isPostgres ? 'CREATE DOMAIN sickness AS illness;' : 'CREATE TYPE sickness AS illness;'}
    CREATE TABLE visits (id INTEGER, ward ward, illness illness); INSERT INTO visits VALUES (1, 'east', 'MARKER-1');
    CREATE TABLE leaflets (illness TEXT); INSERT INTO leaflets VALUES ('flu');`;
  const probes = isPostgres
    ? [
        ...['illness', 'public.illness', '"illness"', 'sickness'].map((type) => `SELECT enum_range(NULL::${type})`),
        'SELECT enum_first(CAST(NULL AS illness)), enum_last(CAST(NULL AS illness))',
        'SELECT enum_range((NULL::finding).what)',
        'SELECT enum_range((NULL::_illness)[1])',
        'SELECT enum_range((NULL::visits).illness)',
        'SELECT enum_range((NULL::text).illness)',
        'SELECT enum_range(u.illness) FROM unnest(ARRAY[NULL::text]) u',
        `SELECT enum_range(a) FROM json_to_record('{}') AS r(a illness)`,
        "SELECT 'MARKER-1'::illness",
        "SELECT u.illness FROM unnest(ARRAY['MARKER-1']) u",
        "SELECT lower.illness, upper.illness FROM upper('marker-1'), lower(NULL)",
        "SELECT u.illness FROM leaflets, CAST('MARKER-1' AS text) AS u",
      ]
    : [
        ...['illness', 'main.ILLNESS', 'sickness', 'finding', 'STRUCT(a illness)'].map(
          (t) => `SELECT typeof(NULL::${t})`,
        ),
        'SELECT typeof(TRY_CAST(NULL AS illness[]))',
        'SELECT NULL::illness + 1',
        `SELECT typeof(from_json('1', '"illness"'))`,
        `SELECT typeof(from_json('1', '"ill' || 'ness"'))`,
      ];

  test("a hidden column's type tells none of its values, in a result or in an error", async () => {
    const rig = await engineRig(engine, CLINIC);
    expect(JSON.stringify(await rig.rows(probes[0]))).toContain('MARKER');
    await rig.database.admin.hide('visits.illness');
    const outcomes = [];
    for (const sql of probes) outcomes.push([sql, await rig.rows(sql).catch((error) => error.message)]);
    expect(outcomes.filter(([, outcome]) => JSON.stringify(outcome).includes('MARKER'))).toEqual([]);

    const view = await viewOf(rig.database, ['leaflets']);
    await expect(view.run("SELECT 'east'::ward")).rejects.toThrow('does not exist');
  });

  test('visible types, and other things of the same name, can still be used', async () => {
    const rig = await engineRig(engine, CLINIC);
    await rig.database.admin.hide('visits.illness');
    const wards = isPostgres ? 'SELECT unnest(enum_range(NULL::ward)) FROM visits LIMIT 1' : "SELECT 'east'::ward";
    expect(await rig.rows(wards)).toEqual([['east']]);
    expect(await rig.rows('SELECT l.illness, CAST(id AS TEXT) AS illness FROM leaflets l, visits')).toEqual([
      ['flu', '1'],
    ]);
  });
});

describe('an unreadable file', () => {
  const BROKEN = 'not a Parquet file';
  const warnings = async (rig, only) =>
    (await runSql(await viewOf(rig.database, only), 'SELECT 1').then(worded)).warnings.join('\n');

  test('is named to the channels whose limit it is in, and to no others', async () => {
    const files = { 'sales_east.csv': 'n\n1\n', 'sales_west.parquet': BROKEN, 'layoffs.parquet': BROKEN };
    const rig = await testRig(await dataFolder({ ...files, 'budget.xlsx': BROKEN }));
    expect(await warnings(rig, ['sales_*'])).toMatch(/^sales_west.parquet was left out: It is damaged.*$/);
    expect(await warnings(rig, ['sales_east'])).toBe('');
    expect(await warnings(rig, ['sales_east', 'budget_q1'])).toMatch(/^budget.xlsx was left out.*$/);
  });

  test('is not named if its table is hidden, and gives no reason if a column is', async () => {
    const csv = 'name,salary\nIda,1\n';
    const folder = await dataFolder({ 'sales.csv': 'n\n1\n', 'layoffs.csv': 'who\nOmar\n', 'staff.csv': csv });
    const rig = await testRig(folder);
    await rig.database.admin.hide('layoffs');
    await rig.database.admin.hide('staff.salary');
    for (const name of ['layoffs.csv', 'layoffs_2026.csv', 'staff.csv']) writeFileSync(join(folder, name), '');
    const told = await warnings(rig);
    expect(told).toMatch(/^A file was left out: It cannot be read.*\nstaff.csv was left out: It cannot be read.*$/);
    expect((await overviewOf(rig.database)).unreadable).toHaveLength(3);
  });

  test.each(['Base Salary', 'api_key'])('gives no reason that names the hidden column %s', async (column) => {
    const rig = await testRig(await dataFolder({ 'sales.csv': 'n\n1\n' }));
    const unreadable = [{ name: 'new.csv', table: 'new', reason: `Column "${column}", line 4: it is odd.` }];
    const rules = new RuleSet([{ table: 'staff', column: 'base_salary', visible: false }]);
    const { schema } = visibleSchema(
      { ...(await rig.database.admin.fullSchema()), unreadable },
      rules,
      wholeDatabase({ name: 'test' }),
    );
    expect(schema.unreadable).toEqual([{ name: 'new.csv', reason: expect.stringMatching(/^It cannot be read/) }]);
  });

  test('is not named in the error for a database with no readable file, if it is hidden', async () => {
    const folder = await dataFolder({ 'layoffs.csv': 'who\nOmar\n' });
    const rig = await testRig(folder);
    await rig.database.admin.hide('layoffs');
    writeFileSync(join(folder, 'layoffs.csv'), '');
    await expect(viewOf(rig.database)).rejects.toThrow(/^No data file can be read/);
    await expect(overviewOf(rig.database)).rejects.toThrow('layoffs.csv');
  });
});
