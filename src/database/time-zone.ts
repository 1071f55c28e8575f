import { UserError } from '../user-error.ts';

/** The zone in which every engine's session runs, and a database's reporting zone until an admin sets another. */
export const UTC = 'UTC';

/** The IANA name for what an admin typed. */
export function readTimeZone(typed: string): string {
  const name = typed.trim();
  const fault = new UserError('Give a time zone by its IANA name, such as Europe/Berlin, America/New_York or UTC.');
  // Abbreviations mislead: Intl takes BST for Dhaka and EST for Panama. Etc/GMT+5 is five hours behind, not ahead.
  if (!/^(utc|gmt|[a-z]+\/[a-z_/-]+)$/i.test(name)) throw fault;
  try {
    const { timeZone } = new Intl.DateTimeFormat('en', { timeZone: name }).resolvedOptions();
    // Intl gives the older name of a renamed zone, such as Asia/Calcutta.
    return timeZone === UTC || timeZone.toLowerCase() === name.toLowerCase() || !/^[A-Z].*\/[A-Z]/.test(name)
      ? timeZone
      : name;
  } catch {
    throw fault;
  }
}
