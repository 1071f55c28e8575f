import { UserError } from '../user-error.ts';
import { printNotesLeftOut } from './notes.ts';
import { withServices } from './services.ts';

interface BindOptions {
  only?: string[];
  answers?: 'direct' | 'channel';
}

export function bind(channelId: string, name: string, { only, answers }: BindOptions): Promise<void> {
  if (!/^[CG][A-Z0-9_]+$/.test(channelId)) {
    throw new UserError(`${channelId} is not a channel id. Slack shows it under the channel's details, as C012AB3CD.`);
  }
  return withServices(async (services) => {
    const { store, databases } = services;
    const database = databases.get(name.toLowerCase());
    if (only) await database.checkPatterns(only);
    const { directOnly } = await store.bindings.bind(channelId, database.name, only, answers && answers === 'direct');
    console.log(`${channelId} is now bound to ${database.name}${only ? `, limited to ${only.join(' ')}` : ''}.`);
    if (directOnly) console.log('Answers go to the asker by direct message.');
    if (only) await printNotesLeftOut(services, database, { only });
  });
}
