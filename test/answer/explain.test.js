import { afterAll, beforeAll, expect, test } from 'vitest';
import { explainQuery } from '../../src/answer/explain/explain-query.ts';
import { openRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let schema;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`CREATE TABLE team (id INTEGER PRIMARY KEY, name TEXT);
      CREATE TABLE head (id INTEGER PRIMARY KEY, name TEXT, age INTEGER, hired DATE, team_id INTEGER REFERENCES team (id))`),
  );
  ({ schema } = await viewOf(rig.database));
});
afterAll(() => rig.close());

test.each([
  ['SELECT count(*) FROM head WHERE age > 56', 'Counts the rows of head where age is over 56.'],
  ['SELECT name FROM head WHERE 56 > age;', 'Lists name in head where age is under 56.'],
  [
    "SELECT DISTINCT name FROM head WHERE (age < 30 OR age BETWEEN 50 AND 60) AND name NOT LIKE 'A%'",
    'Lists name in head where (age is under 30 or age is from 50 to 60) and name does not start with "A", without repeats.',
  ],
  [
    'SELECT t.name, avg(age) AS a FROM head h JOIN team t ON t.id = h.team_id GROUP BY 1 HAVING count(*) >= 2 ORDER BY a DESC LIMIT 3',
    'Gives the average age in head matched with team, for each team.name, only where the number of rows is at least 2. Sorts by the average age (highest first) and keeps the first 3.',
  ],
  [
    'SELECT age FROM head h LEFT JOIN team t ON t.id = h.id AND age = 4',
    'Lists age in head with or without matching team (where team.id is head.id and age is 4).',
  ],
  [
    "SELECT name FROM team WHERE id NOT IN (SELECT team_id FROM head WHERE hired >= '2026-01-01')",
    'Lists name in team where id is not among (team_id in head where hired is on or after "2026-01-01").',
  ],
  ['SELECT (age + 1) * 2 FROM head LIMIT 5', 'Lists (age plus 1) times 2 in head. Keeps any 5.'],
  [
    'SELECT name FROM team EXCEPT SELECT name FROM head',
    'Lists name in team; leaving out repeats and those among name in head.',
  ],
])('explains %s', (sql, sentence) => {
  expect(explainQuery(sql, schema)).toBe(sentence);
});

test.each([
  'SELECT name FROM head WHERE age % 2 = 0',
  'SELECT count(*) FILTER (WHERE age > 5) FROM head',
  'SELECT sum(age) OVER () FROM head',
  "SELECT name FROM head WHERE name LIKE 'a!%' ESCAPE '!'",
  'WITH head AS (SELECT * FROM team WHERE id > 1) SELECT name FROM head',
  'SELECT name FROM team t WHERE 1 < (SELECT count(*) FROM head WHERE team_id = t.id)',
  'SELECT a.name FROM head a JOIN head b ON a.age > b.age',
  'SELECT age FROM head NATURAL JOIN team',
  'SELECT age FROM head JOIN team USING (id)',
  'SELECT name FROM head UNION SELECT name FROM team LIMIT 1',
  "SELECT name FROM head WHERE {{LLMMap('Is it short?', name)}} = TRUE",
  'not SQL',
])('says nothing rather than leave out part of %s', (sql) => {
  expect(explainQuery(sql, schema)).toBeUndefined();
});
