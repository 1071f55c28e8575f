import { readFileSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { ADMIN_ACTIONS } from '../../src/slack/admin/command.ts';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';
import { manifest, ORGANISATION } from '../support/slack/workspace.js';

let bot;
let slack;
beforeAll(async () => {
  bot = await startBot();
  ({ slack } = bot);
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const administer = (words, channel, user = bot.admin) => bot.command(`/ask-admin ${words}`, { user, channel });

/** The private reply to a question that must reach neither the model nor the channel. */
async function refusal(channel, user = bot.member) {
  const before = [bot.model.requests.length, slack.messagesIn(channel).length];
  const reply = await bot.command('/ask anything', { user, channel });
  await bot.settled();
  expect([bot.model.requests.length, slack.messagesIn(channel).length]).toEqual(before);
  return reply;
}

test.each([
  ['an admin of the organisation', true, { enterprise_user: { enterprise_id: ORGANISATION, is_admin: true } }],
  [
    'its owner, from a sister workspace',
    true,
    { team_id: 'T0SISTER', enterprise_user: { enterprise_id: ORGANISATION, is_owner: true } },
  ],
  [
    'an admin of a sister workspace',
    false,
    { team_id: 'T0SISTER', is_admin: true, enterprise_user: { enterprise_id: ORGANISATION } },
  ],
  [
    'an admin of another organisation',
    false,
    { team_id: 'T0OTHER', enterprise_user: { enterprise_id: 'E0OTHER', is_admin: true } },
  ],
])('on Enterprise Grid, whether %s is an admin: %s', async (_, isAdmin, flags) => {
  const channel = slack.addChannel();
  await administer('bind staff', channel, slack.addUser(flags));
  expect((await bot.store.bindings.find(channel))?.database).toBe(isAdmin ? 'staff' : undefined);
});

describe('who gets data', () => {
  test.each([
    ['a guest', { is_restricted: true }, {}, 'guests', 'external'],
    ['a single-channel guest', { is_ultra_restricted: true }, {}, 'guests', 'external'],
    ['someone from another organisation', { team_id: 'T0OTHER' }, {}, 'external', 'guests'],
    ['an externally shared channel', {}, { is_ext_shared: true }, 'external', 'guests'],
    ['a channel about to be shared', {}, { is_pending_ext_shared: true }, 'external', 'guests'],
  ])('%s gets none, except while an admin allows it', async (_, userFlags, channelFlags, who, other) => {
    const user = slack.addUser(userFlags);
    const channel = await bot.boundChannel(channelFlags);
    await administer(`allow ${other}`, channel);
    expect(await refusal(channel, user)).toContain(`/ask-admin allow ${who}`);
    await administer(`deny ${other}`, channel);
    await administer(`allow ${who}`, channel);
    expect(visibleText(await bot.ask('allowed', 'SELECT 4242', { user, channel }))).toContain('4242');
    await administer(`deny ${who}`, channel);
    expect(await refusal(channel, user)).toContain(`/ask-admin allow ${who}`);
  });

  test('a mention from another organisation is refused too', async () => {
    const channel = await bot.boundChannel();
    const user = slack.addUser({ team_id: 'T0OTHER' });
    await slack.mention('anything', { user, channel });
    await bot.settled();
    expect(slack.messagesIn(channel)).toEqual([]);
    expect(slack.privateRepliesIn(channel)).toMatchObject([{ user, text: expect.stringContaining('organisations') }]);
  });

  test.each(['users.info', 'conversations.info'])('nobody does when %s keeps failing', async (method) => {
    slack.inject(method, { error: 'internal_error', times: 4 });
    expect(await refusal(await bot.boundChannel())).toContain('Slack could not tell me');
  });

  test('a check that fails once is made again', async () => {
    slack.inject('users.info', { error: 'internal_error' });
    const channel = await bot.boundChannel();
    expect(visibleText(await bot.ask('the eldest', 'SELECT max(age) FROM head', { channel }))).toContain('70');
    expect(slack.privateRepliesIn(channel)).toEqual([]);
  });
});

describe('where there can be no answer', () => {
  test('an unbound channel says who can bind it and how', async () => {
    expect(await refusal(slack.addChannel())).toMatch(/admin or owner.*\/ask-admin bind NAME/);
  });

  test.each(['public', 'private'])('a %s channel without the bot says to invite it', async (kind) => {
    const channel = slack.addChannel({ kind, is_member: false });
    expect(await administer('bind staff', channel)).toContain('/invite');
    expect(await refusal(channel)).toContain('/invite');
  });

  test('a direct message between people says to use a channel, or to message the bot', async () => {
    await bot.boundChannel();
    const channel = slack.addChannel({ kind: 'dm' });
    expect(await administer('bind staff', channel)).toContain('in a channel');
    expect(await refusal(channel)).toContain('you can message me');
  });

  test('a channel closed to posts says so', async () => {
    slack.inject('chat.postMessage', { error: 'restricted_action' });
    expect(await refusal(await bot.boundChannel())).toContain('does not let me post');
  });

  test('a binding to a database that is gone says how to rebind', async () => {
    expect(await refusal(await bot.boundChannel({}, 'retired'))).toMatch(/no longer set up.*bind NAME/);
  });
});

describe('/ask-admin', () => {
  test('limits a channel to some tables, as a phone types it', async () => {
    const channel = slack.addChannel();
    expect(await administer('bind staff —only ‘hed*’', channel)).toContain('No visible table matches hed*');
    expect(await administer('bind staff —only ‘me*’', channel)).toContain('limited to `me*`');
    const message = await bot.ask('count heads', 'SELECT count(*) FROM head', { channel });
    expect(visibleText(message)).toContain('no such table: head');
    expect(bot.model.requests.at(-1).messages[0].content).not.toContain('CREATE TABLE head');
  });

  test('sets the sharing level', async () => {
    const channel = await bot.boundChannel({}, 'archive');
    expect(await administer('sharing none', channel)).toContain('Choose what the model may see');
    await administer('sharing schema', channel);
    await bot.ask('names', 'SELECT name FROM head', { channel });
    expect(bot.lastPrompt()).not.toContain('Noor');
    expect(await administer('status', channel)).toContain('Sharing level: `schema`');
  });

  test.each([
    ['a member', {}],
    ["another organisation's admin", { team_id: 'T0OTHER', is_admin: true }],
  ])('does nothing for %s', async (_, flags) => {
    const channel = slack.addChannel();
    expect(await administer('bind staff', channel, slack.addUser(flags))).toContain('Only an admin or owner');
    expect(await administer('status', channel)).toContain('not bound');
  });

  test.each(['unbind', 'status', 'hide head', 'show head', 'allow guests', 'answers direct'])(
    '%s is for admins only',
    async (words) => {
      expect(await administer(words, await bot.boundChannel(), bot.member)).toMatch(/^Only an admin or owner/);
    },
  );

  test('does nothing when Slack cannot say who is an admin', async () => {
    slack.inject('users.info', { error: 'user_not_visible' });
    expect(await administer('bind staff', slack.addChannel())).toContain('did nothing');
  });

  test('binds by name only, and unbinds, all privately', async () => {
    const channel = slack.addChannel();
    const reply = await administer('bind postgres://me:hunter2@127.0.0.1/x', channel);
    expect(reply).toMatch(/`staff`/);
    expect(reply + bot.log()).not.toContain('hunter2');
    await administer('bind STAFF', channel, slack.addUser({ is_owner: true }));
    expect(await administer('status', channel)).toMatch(/bound to `staff`.*Tables: .*head/s);
    await administer('unbind', channel);
    expect(await refusal(channel)).toContain('not bound');
    expect(slack.messagesIn(channel)).toEqual([]);
  });

  test('hides and shows a column, even when Slack has made a link of its name', async () => {
    const channel = await bot.boundChannel();
    const columns = async () => tableIn(await bot.ask('everything', 'SELECT * FROM head', { channel }))[0];
    await bot.command('/ask-admin', { user: bot.admin, channel, wire: 'hide <http://head.name|head.name>' });
    expect(await administer('status', channel)).toMatch(/Hidden: .*head\.name/);
    expect(await columns()).toEqual(['ID', 'Age']);
    await administer('show head.name', channel);
    expect(await columns()).toEqual(['ID', 'Name', 'Age']);
    expect(await administer('hide nowhere', channel)).toContain('nowhere');
  });

  test.each(['', 'constructor', 'allow everyone'])('explains itself for "%s"', async (words) => {
    expect(await administer(words, slack.addChannel())).toContain('/ask-admin bind NAME');
  });
});

test('a binding follows its channel to a new id', async () => {
  const channel = slack.addChannel();
  await slack.event({ type: 'channel_id_changed', old_channel_id: await bot.boundChannel(), new_channel_id: channel });
  expect(await administer('status', channel)).toContain('bound to `staff`');
});

test('docs/slack.md covers every scope, event and admin command', () => {
  const docs = readFileSync(new URL('../../docs/slack.md', import.meta.url), 'utf8');
  const commands = [...ADMIN_ACTIONS.keys()].map((verb) => `/ask-admin ${verb}`);
  const names = [...manifest.oauth_config.scopes.bot, ...manifest.settings.event_subscriptions.bot_events, ...commands];
  expect(names.filter((name) => !docs.includes(`\`${name}`))).toEqual([]);
});
