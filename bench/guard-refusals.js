// Counts the gold queries that an engine accepts and the guard does not, also with a hidden column in every table.
// Usage: node bench/guard-refusals.js DATA_FOLDER [POSTGRES_URL_PREFIX]   (docs/benchmarks.md has the details)
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { wholeDatabase } from '../src/database/grant.ts';
import { guardQuery } from '../src/database/guard/guard-query.ts';
import { RuleSet } from '../src/database/hiding/rules.ts';
import { visibleSchema } from '../src/database/hiding/visible-schema.ts';
import { openEngine } from '../src/engines/registry.ts';
import { withStandardStrings } from '../src/evaluation/score.ts';
import { tableId } from '../src/sql/schema.ts';
import { readDefog } from './defog.js';
import { LIMITS } from './rig.js';

const [data, postgresPrefix] = process.argv.slice(2);
const json = (file) => JSON.parse(readFileSync(join(data, file), 'utf8'));
const inSqlite = (folder) => (item) => ({
  location: join(data, folder, 'database', item.db_id, `${item.db_id}.sqlite`),
  queries: item.turns?.map((turn) => turn.query) ?? [item.query ?? item.SQL],
});
const sets = {
  'Spider dev': json('spider/dev.json').map(inSqlite('spider')),
  'Spider train': json('spider/train_spider.json')
    .map(inSqlite('spider'))
    .filter(({ location }) => existsSync(location)),
  'SParC dev': json('spider/sparc_dev.json').map(inSqlite('spider')),
  'CSpider dev': json('spider/cspider_dev.json').map(inSqlite('spider')),
  'BIRD superhero': json('bird/dev.json').map(inSqlite('bird')),
};
if (postgresPrefix) {
  const questions = readDefog(join(data, 'servers/defog/questions_gen_postgres.csv'));
  sets.defog = questions.map(({ db_id, queries }) => ({ location: postgresPrefix + db_id, queries }));
}

/** The guard's two views of a schema. A projection never names the hidden column, so the database need not have it. */
function views(schema) {
  const everything = schema.tables.flatMap((table) =>
    table.columns.map(({ name }) => ({ table: tableId(table, schema), column: name, visible: true })),
  );
  const extra = () => ({ name: 'extra_secret', type: 'TEXT', notNull: false });
  const widened = {
    ...schema,
    tables: schema.tables.map((table) => ({ ...table, columns: [...table.columns, extra()] })),
  };
  const rules = new RuleSet(everything);
  return {
    plain: visibleSchema(schema, rules, wholeDatabase({ name: 'test' })),
    hidden: visibleSchema(widened, rules, wholeDatabase({ name: 'test' })),
  };
}

const report = {};
for (const [name, items] of Object.entries(sets)) {
  const counts = { accepted: 0, plain: 0, hidden: 0 };
  for (const [location, group] of Map.groupBy(items, (item) => item.location)) {
    const engine = await openEngine(location, { memoryMb: 512 });
    const schema = await engine.readSchema();
    const tryOut = (sql) => engine.run({ sql, limits: LIMITS, dryRun: true });
    const visible = views(schema);
    for (const written of group.flatMap(({ queries }) => queries)) {
      const sql = withStandardStrings(written, schema);
      if (!(await tryOut(sql).catch(() => false))) continue;
      counts.accepted += 1;
      for (const kind of ['plain', 'hidden']) {
        try {
          await tryOut(guardQuery(sql, visible[kind]).sql);
        } catch (error) {
          counts[kind] += 1;
          console.error(`${name} (${kind}): ${error.message}\n  ${sql}`);
        }
      }
    }
    await engine.close();
  }
  report[name] = { 'engine accepts': counts.accepted, refused: counts.plain, 'with a hidden column': counts.hidden };
}
console.table(report);
