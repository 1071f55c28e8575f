import { InvalidArgumentError } from 'commander';

export function wholeNumber(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

export function calendarDate(text: string): string {
  if (new Date(text).toJSON()?.slice(0, 10) !== text) throw new InvalidArgumentError('Give a date such as 2026-03-31.');
  return text;
}
