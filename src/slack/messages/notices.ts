import type { Refusal } from '../../app/access.ts';
import { commandNames } from '../../core/command-names.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import { waitWords } from '../../core/time.ts';
import type { Recall } from '../../store/questions/questions.ts';
import type { ExampleNews } from '../../store/tables.ts';
import type { SlackParts } from '../slack-parts.ts';
import { asCode, escapeText } from './blocks.ts';

// Notices are Slack markup. Anything from outside goes through escapeText.

export const NOT_SAVED = 'Something went wrong on my side, and that was not saved. Please try again in a minute.';
export const KEPT =
  'I cannot reach my store just now, so that has not taken effect yet. I have kept it, and will see to it when the store is back.';
export const QUEUED =
  'Your question is waiting for its turn. I will start on it as soon as I can, so there is no need to ask again.';
export const ONLY_FILES =
  'I cannot read attached files. Ask me about the database in words, or ask whoever runs the bot to add the file as a database.';
export const CANNOT_CHECK =
  "Slack could not tell me who you are or who can read this channel, so I did nothing. Try again in a minute. If it keeps happening, whoever runs the bot should check its log and the app's scopes.";

const FIXED_REFUSALS = {
  'cannot-check': CANNOT_CHECK,
  'unknown-person': 'Slack could not tell me who you are, so I did nothing. Ask a workspace admin.',
  'nothing-open':
    'No database is open to you. You can ask about those of the channels that you are in, so join one that has a database, or ask an admin.',
  rebound: 'This channel has been bound to other data since that was asked. Ask again.',
  'now-direct-only': 'This channel now gets its answers by direct message. Ask again.',
  'unknown-question': "I don't know of that question in this channel. Ask it again.",
  'unknown-answer': "I don't know of that answer in this channel.",
  'unknown-schedule': 'You have no such schedule.',
  'already-decided': 'That has been decided already, so this click changed nothing.',
  'choice-not-open': 'That database is no longer open to you. Pick another, or ask again.',
  'reading-withdrawn': 'An admin has marked or corrected that answer, so that reading is no longer offered. Ask again.',
  'reading-too-old': 'That answer is from an earlier day, so its other reading was not run. Ask again.',
  'request-too-old': 'That answer is too old to be watched. Ask again.',
  'reading-already-chosen': 'You have chosen that reading already. Its answer goes in the thread.',
  'not-running': 'That is no longer running, so there was nothing to stop.',
  'marked-answer': 'An admin has marked that answer, so it cannot be repeated. Ask again.',
  'about-its-asker': 'That answer is about the person who asked for it. Ask the question yourself, and repeat that.',
  'evidence-gone': 'The evidence for that answer is no longer kept. Ask again for new evidence.',
  'cannot-share': 'That answer can no longer be shared: its data, your access or the channel has changed.',
  'only-admins': 'Only an admin can do that.',
  'only-operator': 'Only whoever runs the bot can do that, at the terminal.',
  'example-settled': 'That example has been settled or withdrawn meanwhile.',
  'example-private': 'That example is from a conversation that you are not in.',
};

/** Slack's words for why a request was turned down. */
export function refusalNotice({ directory, workspace }: SlackParts, refusal: Refusal): string {
  const adminCanType = (command: string) =>
    `${admins(directory.adminIds)} can type \`${commandNames.admin} ${command}\` here`;
  switch (refusal.kind) {
    case 'bot-not-in-channel':
      return inviteMe(workspace.botUserId);
    case 'external-person':
      return `People from other organisations get no data in this channel. To change that, ${adminCanType('allow external')}.`;
    case 'guest':
      return `Guests get no data in this channel. To change that, ${adminCanType('allow guests')}.`;
    case 'shared-channel':
      return `This channel is shared with another organisation, or is about to be, so I post no data in it. To change that, ${adminCanType('allow external')}.`;
    case 'unbound':
      return `This channel is not bound to a database yet. To bind it, ${adminCanType('bind NAME')}; \`${commandNames.admin} status\` lists the names.`;
    case 'database-gone':
      return `This channel is bound to \`${escapeText(refusal.database)}\`, which is no longer set up. To choose another database, ${adminCanType('bind NAME')}.`;
    case 'no-longer-open':
      return `${asCode(refusal.database)} is no longer open to you as it was: you have left its channel, or an admin has changed the binding.`;
    case 'too-long':
      return `That question is ${refusal.chars} characters long, and the limit is ${MAX_QUESTION_CHARS}. Please shorten it.`;
    case 'over-rate':
      return `You have reached the limit on questions, which is ${refusal.perHour} an hour for each person, so I did not take that one. You can ask again in ${waitWords(refusal.waitMs)}.`;
    case 'only-asker-decides':
      return `Only <@${refusal.askerId}>, who asked, can decide that.`;
    case 'only-asker-stops':
      return `Only <@${refusal.askerId}>, who asked, or an admin can stop that.`;
    case 'in-no-bound-channel':
      return `To run this, join a channel that is bound to ${asCode(refusal.database)}.`;
    case 'too-many-schedules':
      return `You have ${refusal.limit} schedules, which is the limit. Delete one in my Home tab first.`;
    default:
      return FIXED_REFUSALS[refusal.kind];
  }
}

export function notCounted(parts: SlackParts, refusal: Refusal): string {
  return `Your vote was not counted. ${refusalNotice(parts, refusal)}`;
}

export function unknownCommand(command: string): string {
  return `I am set up for \`${commandNames.ask}\` and \`${commandNames.admin}\`, not ${asCode(command)}. Whoever runs the bot should set \`ASKROWS_COMMAND\` and \`ASKROWS_ADMIN_COMMAND\` to the names in the Slack app. Until then, you can mention me.`;
}

function inviteMe(botUserId: string): string {
  return `I can't post here because I am not in this channel. Type \`/invite\` and pick <@${botUserId}>, then ask again. I can't join direct messages between people, but you can message me.`;
}

export function cannotPost(code: string, botUserId: string): string {
  if (code === 'not_in_channel' || code === 'channel_not_found') return inviteMe(botUserId);
  return `Slack does not let me post here (${escapeText(code)}). Ask in another channel, or ask a workspace admin to let me post in this one.`;
}

export function cannotMessage(code: string): string {
  return `This channel gets its answers by direct message, but Slack did not let me message you (${escapeText(code)}). Whoever runs the bot should run \`askrows doctor\`.`;
}

export function schedulePaused(question: string, notice: string): string {
  return `I have paused your schedule for ${asCode(question)}.\n${notice}\nYou can resume or delete it in my Home tab.`;
}

export function admins(adminIds: string[]): string {
  return adminIds.length > 0 ? adminIds.map((id) => `<@${id}>`).join(' or ') : 'an admin or owner of this workspace';
}

// The notices below are about review. Those for admins and the review channel quote nobody, as their readers may not be
// in the conversation.

const WHERE = 'Admins can review this in my Home tab.';

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** `url` links to the answer, and is left out if that is in a private conversation. */
export function disputedNotice(database: string, url?: string): string {
  const answer = url ? `<${escapeText(url)}|an answer>` : 'an answer in a private conversation';
  return `Someone has disputed ${answer} from ${asCode(database)}. Its query teaches nothing until that is settled. ${WHERE}`;
}

export function upkeepNotice(database: string, { aside, back, conflict }: Record<ExampleNews, number>): string {
  return [
    `I have checked the examples of ${asCode(database)}.`,
    aside > 0 &&
      `• Set aside, as a table or column has changed or been hidden: ${aside}. Each comes back once it runs again.`,
    back > 0 && `• Running again, and no longer set aside: ${back}.`,
    conflict > 0 && `• In conflict, as they ask the same and give different results: ${conflict}.`,
    aside + conflict > 0 && WHERE,
  ]
    .filter(Boolean)
    .join('\n');
}

export function recalledNotice({ kind }: Recall, url: string, others: number): string {
  const answer = `<${escapeText(url)}|an answer that you got>`;
  if (kind === 'corrected')
    return `An admin has corrected ${answer}. Its earlier result was wrong, so check anything that you based on it.`;
  if (kind === 'withdrawn') return `An admin has marked ${answer} as wrong. Check anything that you based on it.`;
  const more = others > 0 ? `, and ${counted(others, 'earlier one')},` : '';
  return `An admin has marked ${answer}${more} as possibly wrong. Ask again, and check anything that you based on that.`;
}
