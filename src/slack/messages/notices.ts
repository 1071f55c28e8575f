import { MAX_QUESTION_CHARS } from '../../answer/question-limit.ts';
import { escapeText } from './plain-forms.ts';

// Notices are Slack markup. Anything from outside goes through escapeText.

export const NOT_SAVED = 'Something went wrong on my side, and that was not saved. Please try again in a minute.';
export const CANNOT_CHECK =
  "Slack could not tell me who you are or who can read this channel, so I did nothing. Try again in a minute. If it keeps happening, whoever runs the bot should check its log and the app's scopes.";
export const ONLY_IN_CHANNELS = "I can't post in a direct message. Ask in a channel that I am in.";

export function help(database: string | undefined, adminIds: string[]): string {
  return [
    'Ask in plain words, such as `/ask how many orders did we get last month?`, or mention me with your question.',
    'Everyone in the channel sees the answer and the SQL behind it. I only read the data; I never change it.',
    'A model writes that SQL and can get it wrong, so have a number checked before much depends on it.',
    'A thumbs-up on a right answer saves it as an example for later questions. A thumbs-down takes yours back.',
    `A question can be up to ${MAX_QUESTION_CHARS} characters long.`,
    database ? `This channel asks the database \`${escapeText(database)}\`.` : unbound(adminIds),
  ].join('\n');
}

export function tooLong(chars: number): string {
  return `That question is ${chars} characters long, and the limit is ${MAX_QUESTION_CHARS}. Please shorten it.`;
}

export function unbound(adminIds: string[]): string {
  return `This channel is not bound to a database yet. To bind it, ${admins(adminIds)} can type \`/ask-admin bind NAME\` here; \`/ask-admin status\` lists the names.`;
}

export function databaseGone(database: string, adminIds: string[]): string {
  return `This channel is bound to \`${escapeText(database)}\`, which is no longer set up. To choose another database, ${admins(adminIds)} can type \`/ask-admin bind NAME\` here.`;
}

export function inviteMe(botUserId: string): string {
  return `I can't post here because I am not in this channel. Type \`/invite\` and pick <@${botUserId}>, then ask again. I can't join direct messages between people.`;
}

export function postingRefused(code: string): string {
  return `Slack does not let me post here (${escapeText(code)}). Ask in another channel, or ask a workspace admin to let me post in this one.`;
}

export function admins(adminIds: string[]): string {
  return adminIds.length > 0 ? adminIds.map((id) => `<@${id}>`).join(' or ') : 'an admin or owner of this workspace';
}
