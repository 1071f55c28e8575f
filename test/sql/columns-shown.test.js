import { expect, test } from 'vitest';
import { baseDialect } from '../../src/engines/postgres/dialect.ts';
import { columnsShown } from '../../src/sql/references.ts';

const table = (name, ...columns) => ({ schema: 'public', name, columns: columns.map((one) => ({ name: one })) });
const schema = { dialect: baseDialect, defaultSchema: 'public', tables: [table('t', 'a', 'b'), table('u', 'c')] };

test.each([
  ['SELECT count(*) * 2 FROM t', []],
  ['SELECT x.a FROM t x', ['a']],
  ['SELECT 1 FROM t WHERE "b" > 0', ['b']],
  ['WITH w AS (SELECT * FROM t) SELECT count(*) FROM w', ['a', 'b']],
  ['SELECT DISTINCT ON (a) * FROM t', ['a', 'b']],
  ['SELECT to_json(x) FROM t AS x', ['a', 'b']],
  ['SELECT q FROM t AS x (p, q)', ['a', 'b']],
  ['SELECT 1 FROM t NATURAL JOIN (SELECT 1) v', ['a', 'b']],
  ["SELECT {{LLMMap('Is it red?', a)}} FROM t", ['a', 'b']],
])('%s may show %j', (sql, columns) => expect(columnsShown(sql, schema)).toEqual([['t', columns]]));
