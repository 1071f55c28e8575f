import type { Ask } from '../answer/answer-question.ts';
import type { Outcome } from '../answer/outcome.ts';
import type { Database } from '../database/database.ts';
import { wholeDatabase } from '../database/grant.ts';
import { converse } from './converse.ts';
import { type Answerer, openAnswerer } from './open-answerer.ts';
import { printFailure, printOutcome } from './print-outcome.ts';
import { withServices } from './services.ts';
import { type Approval, withApproval } from './with-approval.ts';

export interface AskOptions {
  db: string;
  json?: boolean;
  yes?: boolean;
}

/** With no question, takes one after another from standard input. */
export function ask(question: string | undefined, { db, json, yes }: AskOptions): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    // A database that cannot be read should not cost the download of a model.
    await database.view(wholeDatabase(database));
    const answerer = await openAnswerer(services, console.error);
    const answer = (asked: Omit<Ask, 'askedAt' | 'grant'>, readLine?: Approval['readLine']) =>
      askWith(answerer, database, asked, { yes, readLine });
    try {
      await (question === undefined ? converse(answer, json) : printOutcome(() => answer({ question }), json));
    } finally {
      await answerer.close();
    }
  }).catch((error) => printFailure(error, json));
}

export async function askWith(
  answerer: Answerer,
  database: Database,
  asked: Omit<Ask, 'askedAt' | 'grant'>,
  approval?: Approval,
): Promise<Outcome> {
  await answerer.parts.store.audit.add({ action: 'ask', database: database.name, detail: asked.question });
  return withApproval((extra) => answerer.answer(database, { ...asked, askedAt: new Date(), ...extra }), approval);
}
