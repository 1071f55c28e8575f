import { readTimeZone, type Zones } from '../core/time.ts';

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
