import { expect, test } from 'vitest';
import { duckdbDialect } from '../../src/engines/duckdb/dialect.ts';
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
  "SELECT 'a\n~~~\nb'",
  'WITH "my t" AS (SELECT 1)\nSELECT * FROM "my t"',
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
  'SELECT count(*) FROM t',
  "SELECT a FROM t WHERE b = 'x'",
  `SELECT "a b"\nFROM "t"`,
  "select a from t where b = ''",
  "SELECT '</sql>', 'one\nSQLResult: two', 'C:\\new' FROM t -- </sql>\nWHERE a\n> 1",
  'WITH a AS (\nSELECT 1\n)\nSELECT * FROM a\nUNION\nSELECT 2',
  'SELECT\nTotal: sum(a),\nKind: b,\nN::int, {\nKey: 1}\nFROM\nT: orders',
  'SELECT DISTINCT ON (a)\nKind: b FROM t',
  'SELECT 1; DROP TABLE t',
])('takes each wrapper off %j, and nothing else', (sql) => {
  const forms = [
    `<sql>${sql}</sql>`,
    `<answer>\n<query lang="sql">\n${sql};\n</query>\n</answer>\nIt's done.`,
    `<sql><![CDATA[${sql}]]></sql>`,
    `[SQL] ${sql} [/SQL]`,
    `${sql}<|im_end|>`,
    `"${sql}"`,
    `'${sql}'`,
    `"""\n${sql}\n"""`,
    `The query is “${sql}”.`,
    `**${sql}**`,
    `**SQL:** ${sql}\n**Explanation:** it counts them`,
    `Question: "Select all of them"\nSQLQuery: ${sql}\nSQLResult: [(3,)]\nAnswer: There are 3.`,
    `SQLQuery: "${sql}"\nSQLResult: "3"`,
    fenced(`${sql}\nSQLResult: 3`),
    fenced(`<sql>${sql}</sql>`),
    `<sql>${fenced(sql)}</sql>`,
    JSON.stringify({ why: 'Select all of them', sql }),
    `\`\`\`json\n${JSON.stringify({ query: sql, tables: ['t'] }, null, 2)}\n\`\`\``,
    fenced(sql).replace(/^/gm, '> '),
  ];
  for (const form of forms) expect(readReply(form, duckdbDialect), form).toEqual({ kind: 'sql', sql });
});

test.each(['FROM t', 'FROM t\nSELECT count(*)', 'from t\nselect count(*)', 'PIVOT t ON a USING sum(b)'])(
  'reads %j whole',
  (sql) => {
    for (const form of [sql, fenced(sql), `<sql>${sql}</sql>`, `The query is: ${sql}`]) {
      expect(readReply(form, duckdbDialect), form).toEqual({ kind: 'sql', sql });
    }
  },
);

test('a reply of thousands of quoted lines is read, unless it keeps starting again', () => {
  const sql = `SELECT a FROM t WHERE b IN (\n${"'a'\n,".repeat(5000)}1)`;
  expect(read(`'${sql}'`)).toEqual({ kind: 'sql', sql });
  for (const line of ['"SELECT a FROM t"\n', '"select a\n', 'SELECT 1;\nAgain.\n']) {
    expect(read(line.repeat(2000)).kind, line).toBe('unusable');
  }
});

test.each([
  [JSON.stringify('SELECT "a"\nFROM t'), 'SELECT "a"\nFROM t'],
  ['SELECT a FROM t SQLResult: 3', 'SELECT a FROM t'],
  ['SELECT a FROM t WHERE t.a=1\nExplanation: WHERE a = 1 keeps the ones', 'SELECT a FROM t WHERE t.a=1'],
  ['select 1\nsql_result: 1', 'select 1'],
  ['## SQL\nSELECT 1\n## Explanation\nIt counts.', 'SELECT 1'],
  ['SELECT a FROM t\n\n| a |\n|---|\n| 1 |', 'SELECT a FROM t'],
  ["{'sql': 'SELECT 1'}", 'SELECT 1'],
  ['["Select count(*) From t"]', 'Select count(*) From t'],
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
  '<sql>SELECT a FROM t</sql>\nWHERE a = 1',
  '<p>SELECT a FROM t</p><p>WHERE a = 1</p>',
  '<sql>select a from t</sql> where a = 1',
  'select a from t\nRemark: only ones\nwhere a = 1',
  '<sql>SELECT 1</sql> or <sql>SELECT 2</sql>',
  '"SELECT a FROM t" WHERE a = 1',
  '~SELECT a FROM t UNION\nSELECT a FROM u</sql>',
  '"SELECT a FROM t"\n"WHERE a = 1"',
  '**SELECT a FROM t**\n**WHERE a = 1**',
  'SELECT a FROM t\nFilter: WHERE a = 1',
  '<sql>SELECT a FROM t</sql>\nWhere a = 1',
  '<sql>select a from t</sql>\nwhere a is null',
  '<sql>select a from t</sql>\njoin u on u.a = t.a',
  '<sql>SELECT a FROM t</sql>\nEXCEPT SELECT 1',
  'There are 42 orders.',
  `${fenced('SELECT 1')}\nor\n${fenced('SELECT 2')}`,
])('finds nothing to run in %j', (text) => expect(read(text).kind).toBe('unusable'));

test('reads a refusal and a choice of readings', () => {
  expect(read('Hmm.\n**CANNOT ANSWER:** no weather here')).toEqual({ kind: 'declined', reason: 'no weather here' });
  for (const text of [`### **CANNOT ANSWER**: no\n${fenced('SELECT 1')}`, fenced('-- CANNOT ANSWER: no\nSELECT 1')]) {
    expect(read(text)).toEqual({ kind: 'declined', reason: 'no' });
  }
  expect(read('<answer>CLARIFY: a | b</answer>')).toEqual({ kind: 'clarify', readings: ['a', 'b'] });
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

test('a reply in words may follow the steps, and a request may be in backticks or in a list', () => {
  expect(read('Tables: none\nColumns: none\nREPLY: It is a customer who left.')).toEqual({
    kind: 'words',
    text: 'It is a customer who left.',
  });
  expect(read('```sql\nSELECT 1\n```\n`DO: CSV`\n2. DO: pie chart').asked.requests).toEqual(['CSV', 'pie chart']);
});
