import { wholeDatabase } from '../database/grant.ts';
import { dayOf } from '../prompt/wording.ts';
import { openPrompter } from './open-answerer.ts';
import { printable } from './printable.ts';
import { withServices } from './services.ts';

export function prompt(question: string, { db, json }: { db: string; json?: boolean }): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    const view = await database.view(wholeDatabase(database));
    const { first: messages, warnings } = await openPrompter(services).prompts(
      view,
      question,
      dayOf(new Date(), view.timeZone),
    );
    const text = messages.map(({ role, content }) => `--- ${role} ---\n${content}`).join('\n\n');
    console.log(json ? JSON.stringify(messages) : printable(text));
    for (const warning of warnings) console.error(printable(`Warning: ${warning}`));
  });
}
