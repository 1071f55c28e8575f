import { UserError } from '../user-error.ts';
import { withServices } from './services.ts';

export function bind(channelId: string, name: string, { only }: { only?: string[] }): Promise<void> {
  if (!/^[CG][A-Z0-9_]+$/.test(channelId)) {
    throw new UserError(`${channelId} is not a channel id. Slack shows it under the channel's details, as C012AB3CD.`);
  }
  return withServices(async ({ store, databases }) => {
    const database = databases.get(name.toLowerCase());
    if (only) await database.checkPatterns(only);
    await store.bindings.bind(channelId, database.name, only);
    console.log(`${channelId} is now bound to ${database.name}${only ? `, limited to ${only.join(' ')}` : ''}.`);
  });
}
