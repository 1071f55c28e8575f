// Times `dataset build`, and checks its lines with SQLite itself: node bench/training-set.js FILE DATABASES_DIR [TOKENS]
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { constants, DatabaseSync } from 'node:sqlite';
import Sqlite from 'better-sqlite3';
import { encode } from 'gpt-tokenizer/encoding/o200k_base';

const [file, folder, budget = '4000'] = process.argv.slice(2);
if (!folder) {
  console.error('Arguments: FILE DATABASES_DIR [TOKENS]');
  process.exit(1);
}

const dataDir = mkdtempSync(join(tmpdir(), 'askrows-bench-'));
const bin = join(import.meta.dirname, '../src/cli/bin.ts');
const command = [process.execPath, bin, 'dataset', 'build', file, '--databases', folder, '--tokens', budget];
// The shell's `time` counts the CPU of child processes, which Node cannot.
const { stdout } = spawnSync('bash', ['-c', 'time "$@"', 'bash', ...command], {
  env: { PATH: process.env.PATH, ASKROWS_DATA_DIR: dataDir },
  stdio: ['ignore', 'pipe', 'inherit'],
  encoding: 'utf8',
  maxBuffer: Infinity,
});
rmSync(dataDir, { recursive: true });

const bare = (name) => name.replaceAll('"', '').toLowerCase();
const same = (a, b) => new Set(a).symmetricDifference(new Set(b)).size === 0;
const letters = (sql) => sql.replace(/["'\s]/g, '');
const opened = new Map();

function open(name) {
  const path = join(folder, name, `${name}.sqlite`);
  if (!opened.has(name)) {
    opened.set(name, { ours: new Sqlite(path, { readonly: true }), judge: new DatabaseSync(path, { readOnly: true }) });
  }
  return opened.get(name);
}

/** What SQLite asks leave to read while it compiles the query. */
function resolved(judge, sql) {
  const reads = [];
  judge.setAuthorizer((action, table, column, _database, view) => {
    if (action === constants.SQLITE_READ && !view) reads.push([table, column].map(bare));
    return constants.SQLITE_OK;
  });
  judge.prepare(sql);
  judge.setAuthorizer(null);
  return {
    tables: reads.map(([table]) => table),
    columns: reads.filter(([, column]) => column).map((read) => read.join('.')),
  };
}

/** SQLite reads every column for a `*` that is selected, and none for that of `count(*)`. */
function listed(reply, judge) {
  const list = (kind) => new RegExp(`these ${kind}: (.*)\\.\\n`).exec(reply)[1].split(', ').map(bare);
  const everyColumn = (table) => judge.prepare('SELECT name FROM pragma_table_info(?)').all(table);
  const expand = (name) =>
    name.endsWith('.*') ? everyColumn(name.slice(0, -2)).map((one) => name.slice(0, -1) + bare(one.name)) : name;
  const [tables, columns] = ['tables', 'columns'].map((kind) => list(kind).filter((name) => name !== 'none'));
  return { tables, columns: columns.flatMap(expand) };
}

const golds = JSON.parse(readFileSync(file, 'utf8')).filter(({ db_id }) => existsSync(join(folder, db_id)));
const passed = {};
let [at, total] = [0, 0];
for (const line of stdout.match(/.+/g) ?? []) {
  const contents = JSON.parse(line).messages.map(({ content }) => content);
  const [system, question, reply] = contents;
  const sql = /```sql\n(.*)\n```/s.exec(reply)[1];
  // Lines keep the file's order.
  while (golds[at].question.trim() !== question || letters(golds[at].query ?? golds[at].SQL) !== letters(sql)) at += 1;
  const { ours, judge } = open(golds[at++].db_id);
  const [truth, lists] = [resolved(judge, sql), listed(reply, judge)];
  const shown = system.match(/(?<=^CREATE TABLE ).+?(?= \()/gm).map(bare);
  const checks = {
    'within budget': contents.reduce((sum, text) => sum + 4 + encode(text).length, 0) <= Number(budget),
    'holds its gold tables': truth.tables.every((table) => shown.includes(table)),
    'no table name twice': new Set(shown).size === shown.length,
    'SQL accepted': await Promise.try(() => ours.prepare(sql).reader).catch(() => false),
    'tables agree': same(truth.tables, lists.tables),
    'columns agree': same(truth.columns, lists.columns),
  };
  total += 1;
  for (const [name, holds] of Object.entries(checks)) {
    passed[name] = (passed[name] ?? 0) + Number(holds);
    if (!holds) console.error(`Not "${name}": ${sql}`);
  }
}
for (const [name, count] of Object.entries(passed)) {
  console.log(`${name}: ${count} of ${total}, ${((100 * count) / total).toFixed(2)}%`);
}
