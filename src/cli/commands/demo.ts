import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { AS_OPERATOR } from '../../app/access.ts';
import { changeDatabase } from '../../app/admin/databases.ts';
import { askNow, findSource, runSqlNow } from '../../app/query-now.ts';
import { openAnswerer } from '../open-answerer.ts';
import { printOutcome } from '../print-outcome.ts';
import { withServices } from '../services.ts';
import { supervised } from './ask.ts';

const SAMPLE_SCRIPTS = join(import.meta.dirname, '../../../sample');
const QUESTION = 'how many heads are older than 56';
/** This query is written out, because a small model seldom thinks of BlendSQL by itself. */
const READING =
  "SELECT {{LLMMap('What is this ticket about?', message, options=('billing', 'delivery', 'product'))}} AS topic, message FROM ticket";

export function demo(question: string): Promise<void> {
  return withServices(async (services) => {
    const path = writeSample(services.settings.ASKROWS_DATA_DIR);
    console.error(`The sample database is ${path}.`);
    const source = findSource(services, AS_OPERATOR, path);
    const { database } = source;
    if (!(await services.store.options.get(database.name)).sharing)
      await changeDatabase(services, AS_OPERATOR, database, 'share', 'rows');
    const answerer = await openAnswerer(services, console.error);
    try {
      const asked = { question: question || QUESTION };
      console.error(`\nQuestion: ${asked.question}`);
      await printOutcome(supervised((by) => askNow(answerer, source, asked, by)));
      if (question) return;
      console.error('\nA query can also have the model read text. This one is ready-made:');
      await printOutcome(runSqlNow(async () => answerer.blending, source, READING, {}));
    } finally {
      await answerer.close();
    }
  });
}

function writeSample(folder: string): string {
  const db = new Sqlite(':memory:');
  for (const script of readdirSync(SAMPLE_SCRIPTS).sort()) db.exec(readFileSync(join(SAMPLE_SCRIPTS, script), 'utf8'));
  const path = resolve(folder, 'sample.sqlite');
  // The file is replaced in one step, because a bot may be reading it.
  writeFileSync(`${path}.${process.pid}`, db.serialize());
  renameSync(`${path}.${process.pid}`, path);
  db.close();
  return path;
}
