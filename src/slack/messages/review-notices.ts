import type { Recall } from '../../store/questions.ts';
import type { ExampleNews } from '../../store/tables.ts';
import { asCode, escapeText } from './plain-forms.ts';

// Slack markup. Those for admins and the review channel quote nobody, as their readers may not be in the conversation.

const WHERE = 'Admins can review this in my Home tab.';

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Without a `url`, it is in a private conversation. */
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
