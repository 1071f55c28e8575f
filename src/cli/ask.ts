import type { Outcome } from '../answer/outcome.ts';
import type { Database } from '../database/database.ts';
import { askedHere, openAnswerer } from './open-answerer.ts';
import { printOutcome } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';

export function ask(question: string, { db, json }: { db: string; json?: boolean }): Promise<void> {
  return printOutcome(() => withServices((services) => askOnce(services, services.databases.find(db), question)), json);
}

export async function askOnce(services: Services, database: Database, question: string): Promise<Outcome> {
  // A database that cannot be read should not cost the download of a model.
  await database.view();
  const answerer = await openAnswerer(services, console.error);
  try {
    return await answerer.answer(database, askedHere(question));
  } finally {
    await answerer.close();
  }
}
