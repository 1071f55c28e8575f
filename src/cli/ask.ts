import type { Outcome } from '../answer/outcome.ts';
import type { Database } from '../database/database.ts';
import { type Answerer, openAnswerer } from './open-answerer.ts';
import { printOutcome } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';
import { withApproval } from './with-approval.ts';

export interface AskOptions {
  db: string;
  json?: boolean;
  yes?: boolean;
}

export function ask(question: string, { db, json, yes }: AskOptions): Promise<void> {
  async function run(services: Services) {
    const database = services.databases.find(db);
    // A database that cannot be read should not cost the download of a model.
    await database.view();
    const answerer = await openAnswerer(services, console.error);
    return askWith(answerer, database, question, yes).finally(() => answerer.close());
  }
  return printOutcome(() => withServices(run), json);
}

export function askWith(answerer: Answerer, database: Database, question: string, yes?: boolean): Promise<Outcome> {
  return withApproval((extra) => answerer.answer(database, { question, askedAt: new Date(), ...extra }), yes);
}
