import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import Sqlite from 'better-sqlite3';
import { askOnce } from './ask.ts';
import { printOutcome } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';

const SAMPLE_SCRIPTS = join(import.meta.dirname, '../../sample');
const FIRST_QUESTION = 'how many heads are older than 56';

export function demo(question: string): Promise<void> {
  function run(services: Services) {
    const path = writeSample(services.settings.ASKROWS_DATA_DIR);
    console.error(`The sample database is ${path}.\nQuestion: ${question || FIRST_QUESTION}`);
    return askOnce(services, services.databases.find(path), question || FIRST_QUESTION);
  }
  return printOutcome(() => withServices(run));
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
