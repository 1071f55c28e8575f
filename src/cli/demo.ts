import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { askWith } from './ask.ts';
import { openAnswerer } from './open-answerer.ts';
import { printOutcome } from './print-outcome.ts';
import { withServices } from './services.ts';

const SAMPLE_SCRIPTS = join(import.meta.dirname, '../../sample');
/** One for plain SQL, and one that needs text to be read. */
const QUESTIONS = ['how many heads are older than 56', 'how many tickets are about billing'];

export function demo(question: string): Promise<void> {
  return withServices(async (services) => {
    const path = writeSample(services.settings.ASKROWS_DATA_DIR);
    console.error(`The sample database is ${path}.`);
    const database = services.databases.find(path);
    if (!(await services.store.options.get(database.name)).sharing) await database.share('rows');
    const answerer = await openAnswerer(services, console.error);
    try {
      for (const asked of question ? [question] : QUESTIONS) {
        console.error(`\nQuestion: ${asked}`);
        await printOutcome(() => askWith(answerer, database, asked));
      }
    } finally {
      await answerer.close();
    }
  });
}

function writeSample(folder: string): string {
  const db = new Sqlite(':memory:');
  for (const script of readdirSync(SAMPLE_SCRIPTS).sort()) db.exec(readFileSync(join(SAMPLE_SCRIPTS, script), 'utf8'));
  const path = resolve(folder, 'sample.sqlite');
  // A bot may be reading it.
  writeFileSync(`${path}.${process.pid}`, db.serialize());
  renameSync(`${path}.${process.pid}`, path);
  db.close();
  return path;
}
