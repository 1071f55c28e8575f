// Making a format takes some fifty times as long as using it.
const formats = new Map<string, Intl.DateTimeFormat>();

/** YYYY-MM-DD, which is how Swedish dates are written. */
export function dateIn(timeZone: string, moment: Date): string {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('sv-SE', { timeZone });
  formats.set(timeZone, format);
  return format.format(moment);
}
