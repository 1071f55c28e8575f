import { parseEnv } from 'node:util';
import { expect, test } from 'vitest';
import { settingsSchema } from '../../src/cli/settings.ts';
import { captures, PAGES, read } from './pages.js';

const names = Object.keys(settingsSchema.shape).sort();
const defaults = settingsSchema.parse({});
const isNotADatabase = (name) => !name.startsWith('ASKROWS_DB_');

const example = parseEnv(read('.env.example').replace(/^# (?=[A-Z_]+=)/gm, ''));
const rows = [...read('docs/settings.md').matchAll(/^\| `([A-Z_]+)` +\|([^|]*)\|/gm)];

test('the settings page has a row for every setting, and no others', () => {
  expect(rows.map(([, name]) => name).sort()).toEqual(names);
});

test('.env.example has every setting, and no others', () => {
  expect(Object.keys(example).filter(isNotADatabase).sort()).toEqual(names);
});

test('the settings page gives the real defaults', () => {
  // Folders differ from one machine to the next.
  for (const [, name, cell] of rows.filter(([, name]) => name in defaults && !name.endsWith('_DIR'))) {
    expect(cell.trim(), name).toBe(`\`${defaults[name]}\``);
  }
});

test('uncommenting the whole of .env.example changes nothing', () => {
  const given = Object.entries(example).filter(([, value]) => value);
  expect(Object.fromEntries(given)).toEqual(Object.fromEntries(given.map(([name]) => [name, String(defaults[name])])));
});

test.each([...PAGES, 'compose.yaml', 'Dockerfile'])('%s names no setting that does not exist', (page) => {
  const named = captures(read(page), /\b((?:ASKROWS|SLACK|OPENAI)_[A-Z_]+)/g).filter(isNotADatabase);
  expect(named.filter((name) => !names.includes(name) && !name.startsWith('ASKROWS_TEST_'))).toEqual([]);
});
