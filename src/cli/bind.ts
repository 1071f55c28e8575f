import { bindChannel } from '../app/bind-channel.ts';
import { UserError } from '../core/errors.ts';
import { printNotesLeftOut } from './notes.ts';
import { withServices } from './services.ts';

interface BindOptions {
  only?: string[];
  all?: true;
  answers?: 'direct' | 'channel';
}

export function bind(channelId: string, name: string, { only, all, answers }: BindOptions): Promise<void> {
  if (!/^[CG][A-Z0-9_]+$/.test(channelId)) {
    throw new UserError(`${channelId} is not a channel id. Slack shows it under the channel's details, as C012AB3CD.`);
  }
  return withServices(async (services) => {
    const { store, databases } = services;
    const database = databases.get(name.toLowerCase());
    const request = { channelId, only: all ? null : only, directOnly: answers && answers === 'direct' };
    const { binding, keptLimit, leftLimitOn } = await bindChannel(store, database, request);
    const limit = binding.only ? `, limited to ${binding.only.join(' ')}` : '';
    console.log(`${channelId} is now bound to ${database.name}${limit}.`);
    if (keptLimit) console.log('The channel keeps the limit that it had. To lift it, bind it with --all.');
    if (leftLimitOn) console.log(`It can ask about every visible table: its limit was for ${leftLimitOn}.`);
    if (binding.directOnly) console.log('Answers go to the asker by direct message.');
    if (binding.only) await printNotesLeftOut(services, database, { only: binding.only });
  });
}
