import { UserError } from '../core/errors.ts';

/** Both of a database's zones, until an admin sets another. */
export const UTC = 'UTC';

/** A database's two zones, by their IANA names. */
export interface Zones {
  /** The reporting zone: days begin at its midnight, and times are shown on its clock. */
  timeZone: string;
  /** The zone of the timestamps that are stored without one. */
  storedIn: string;
}

/** Reads `ZONE`, `ZONE --stored-in ZONE` or `--stored-in ZONE`. A zone that is not given is left out. */
export function readZones(typed: string): Partial<Zones> {
  // Slack's apps on phones turn two hyphens into a dash.
  const [reporting = '', stored, ...extra] = typed.split(/(?:^|\s)(?:--|[–—])?stored-in(?:[\s=]|$)/i);
  if (stored === undefined || extra.length > 0) return { timeZone: readTimeZone(typed) };
  return { ...(reporting.trim() && { timeZone: readTimeZone(reporting) }), storedIn: readTimeZone(stored) };
}

/** Tells an admin what the zones do, since a wrong stored-in zone moves every time without any error. */
export function describeZones({ timeZone, storedIn }: Zones): string {
  const remedy = storedIn === timeZone ? '' : ` If they are local times already, add --stored-in ${timeZone}.`;
  return (
    `Reporting time zone ${timeZone}: days begin at its midnight and times are shown on its clock, whoever asks. ` +
    `Timestamps that are stored without a zone are taken to be in ${storedIn}.${remedy}`
  );
}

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
