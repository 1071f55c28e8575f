import { expect, test } from 'vitest';
import { wholeDatabase } from '../../src/database/grant.ts';
import { RuleSet } from '../../src/database/hiding/rules.ts';
import { visibleSchema } from '../../src/database/hiding/visible-schema.ts';
import { testRig } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

test('what the source marks as hidden stays so, with its views, until an admin shows it', async () => {
  const rig = await testRig(
    sqliteFile('CREATE TABLE deals (id, margin); CREATE TABLE drafts (n); CREATE VIEW v AS SELECT margin FROM deals'),
  );
  const full = await rig.database.admin.fullSchema();
  full.tables[0].columns[1].startsHidden = true;
  full.tables[1].startsHidden = true;
  const shown = (rules) =>
    visibleSchema(full, new RuleSet(rules), wholeDatabase({ name: 'test' })).schema.tables.map(
      ({ name, columns }) => `${name} ${columns.length}`,
    );
  expect(shown([])).toEqual(['deals 1']);
  expect(
    shown([
      { table: 'deals', column: 'margin', visible: true },
      { table: 'drafts', column: null, visible: true },
    ]),
  ).toEqual(['deals 2', 'drafts 1', 'v 1']);
});
