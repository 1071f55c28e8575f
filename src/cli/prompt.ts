import { dayOf } from '../prompt/wording.ts';
import { askedHere, openPrompter } from './open-answerer.ts';
import { printable } from './print-outcome.ts';
import { withServices } from './services.ts';

export function prompt(question: string, { db, json }: { db: string; json?: boolean }): Promise<void> {
  return withServices(async (services) => {
    const view = await services.databases.find(db).view();
    const { askedAt, timeZone } = askedHere(question);
    const messages = await openPrompter(services).prompt(view, question, dayOf(askedAt, timeZone));
    const text = messages.map(({ role, content }) => `--- ${role} ---\n${content}`).join('\n\n');
    console.log(json ? JSON.stringify(messages) : printable(text));
  });
}
