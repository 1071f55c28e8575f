import { expect, test } from 'vitest';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { isReplyComplete, readReply } from '../../src/prompt/read-reply.ts';

const read = (text) => readReply(text, sqliteDialect);
const fenced = (sql) => `\`\`\`sql\n${sql}\n\`\`\``;

test.each([
  'WITH\na AS (SELECT 1 x), b AS (SELECT x FROM a) SELECT * FROM b',
  "SELECT 'a;b' AS x -- one; two",
  "SELECT '```', '<think>' FROM t",
  "SELECT a FROM t -- it's all\n\nWhere a = 1\n\nOrder by a",
  "SELECT 'one\n\nThis is still the string'",
  "SELECT 'x\nCANNOT ANSWER: no'",
  'SELECT `a b` FROM `t`',
  'SELECT 1; DROP TABLE t',
  'DELETE FROM t',
])('finds the whole of %j in every form of reply', (sql) => {
  const forms = [
    sql,
    fenced(sql),
    `I use these tables: t.\nI use these columns: t.a.\nThe query is:\n${fenced(sql)}\nIt's done.`,
    `With the table t, the query is: ${sql}`,
    `<think>SELECT 1; no</think>${sql}`,
    `SELECT 0, perhaps\n</think>\n${sql}`,
    `${sql}\n\nThis query counts them.`,
    `\`\`\`\n${sql}`,
  ];
  for (const form of forms) expect(read(form), form).toEqual({ kind: 'sql', sql });
});

test.each([
  ['```SELECT 1```', 'SELECT 1'],
  ['```sql SELECT 1;```', 'SELECT 1'],
  ['The query is: `SELECT 1`.', 'SELECT 1'],
  ['SELECT 1; That is all.', 'SELECT 1'],
  ["Try: SELECT 0; no, that's wrong.</think>SELECT 1", 'SELECT 1'],
  ['[THINK]SELECT 0[/THINK]<think>SELECT 2</think>SELECT 1', 'SELECT 1'],
  ["SELECT '</think>'", "SELECT '</think>'"],
  ['1. Select the table t\n2. Column a\n3. SELECT 1\nThis counts them.', 'SELECT 1'],
  ['The query is `SELECT 1`.', 'SELECT 1'],
  ['~~~sql\nSELECT 1\n~~~', 'SELECT 1'],
  [`${fenced('SELECT 1')}\nIt gives:\n\`\`\`\n1\n\`\`\``, 'SELECT 1'],
  [`Select the rows that you need:\n${fenced('SELECT 1')}`, 'SELECT 1'],
])('reads %j', (text, sql) => expect(read(text)).toEqual({ kind: 'sql', sql }));

test.each([
  'SELECT 1;\nWait, the right query is:\nSELECT 2;',
  'SELECT a FROM t;\nWHERE a = 1',
  '<think>SELECT 1',
  'There are 42 orders.',
  `${fenced('SELECT 1')}\nor\n${fenced('SELECT 2')}`,
])('finds nothing to run in %j', (text) => expect(read(text).kind).toBe('unusable'));

test('reads a refusal and a choice of readings', () => {
  expect(read('Hmm.\n**CANNOT ANSWER:** no weather here')).toEqual({ kind: 'declined', reason: 'no weather here' });
  for (const text of [`### **CANNOT ANSWER**: no\n${fenced('SELECT 1')}`, fenced('-- CANNOT ANSWER: no\nSELECT 1')]) {
    expect(read(text)).toEqual({ kind: 'declined', reason: 'no' });
  }
  expect(read('CLARIFY:\n- a\n- b')).toEqual({ kind: 'clarify', readings: ['a', 'b'] });
  expect(read('CLARIFY: by count | by value')).toEqual({ kind: 'clarify', readings: ['by count', 'by value'] });
});

test.each([
  `The query is:\n${fenced("SELECT 'a;'\nFROM t;")}`,
  "SELECT ';'\n\nFROM `t`\nWHERE a = 1;",
  'CANNOT ANSWER:\nno weather\n',
])('%j is complete at its end, and not before', (text) => {
  const complete = [...text].map((_, at) => isReplyComplete(text.slice(0, at + 1), sqliteDialect));
  expect(complete.indexOf(true)).toBe(text.length - 1);
});
