import { commandNames } from '../core/command-names.ts';
import type { Binding } from '../store/store.ts';
import { type AdminAction, answers, bind, NOT_BOUND, setAudience, status, unbind } from './binding-actions.ts';
import { budgetAction } from './budget-action.ts';
import { escapeText } from './messages/blocks.ts';
import { noteAction, withNotesLeftOut } from './note-action.ts';
import { reviewAction } from './review/review-action.ts';
import type { SlackParts } from './slack-parts.ts';

export const ADMIN_ACTIONS = new Map<string, AdminAction>([
  ['bind', withNotesLeftOut(bind, 'here')],
  ['unbind', unbind],
  ['status', withNotesLeftOut(status, 'here')],
  ['hide', withNotesLeftOut(onDatabase('hide'), 'everywhere')],
  ['show', onDatabase('show')],
  ['sharing', onDatabase('share')],
  ['time-zone', onDatabase('setTimeZone')],
  ['note', whereBound(noteAction)],
  ['budget', whereBound(budgetAction)],
  ['allow', setAudience(true)],
  ['deny', setAudience(false)],
  ['answers', answers],
  ['review', reviewAction],
]);

function whereBound(action: (parts: SlackParts, binding: Binding, argument: string) => Promise<string>): AdminAction {
  return async (parts, channelId, argument) => {
    const binding = await parts.store.bindings.find(channelId);
    return binding ? action(parts, binding, argument) : `${NOT_BOUND} Type this in a channel that is.`;
  };
}

function onDatabase(verb: 'hide' | 'show' | 'share' | 'setTimeZone'): AdminAction {
  return whereBound(async ({ databases }, binding, target) => {
    if (!target && (verb === 'hide' || verb === 'show'))
      return `Type \`${commandNames.admin} ${verb} TABLE\` or \`${commandNames.admin} ${verb} TABLE.COLUMN\`.`;
    return escapeText(await databases.get(binding.database)[verb](target));
  });
}
