import { commandNames } from '../core/command-names.ts';
import type { Binding } from '../store/store.ts';
import { utcDay } from '../store/usage.ts';
import type { SlackParts } from './slack-parts.ts';

export const budgetUsage = () =>
  `\`${commandNames.admin} budget 2000000\` sets the model tokens that this channel may use in a day, and \`budget default\` undoes that.`;

export async function budgetAction(parts: SlackParts, binding: Binding, argument: string): Promise<string> {
  if (!argument) return `${await budgetLine(parts, binding)}\n${budgetUsage()}`;
  const isDefault = argument.toLowerCase() === 'default';
  // Only whole groups of three, as "1,5" or "2.5" may mean a fraction.
  if (!isDefault && !/^(\d{1,12}|\d{1,3}([,._ ]\d{3}){1,3})$/.test(argument))
    return `Nothing was changed, as a budget is a whole number written out in digits.\n${budgetUsage()}`;
  const dailyTokens = isDefault ? null : Number(argument.replace(/\D/g, ''));
  await parts.store.bindings.set(binding.channelId, { dailyTokens });
  return budgetLine(parts, { ...binding, dailyTokens });
}

export async function budgetLine({ store, limits }: SlackParts, { channelId, dailyTokens }: Binding): Promise<string> {
  const used = (await store.spending.total(utcDay(new Date()), channelId)).toLocaleString('en-US');
  const budget = dailyTokens ?? limits.dailyTokens;
  const limit = Number.isFinite(budget) ? `of a budget of ${budget.toLocaleString('en-US')}` : 'with no budget';
  return `Model tokens today (UTC): ${used}, ${limit}.`;
}
