import fc from 'fast-check';
import { Temporal } from 'temporal-polyfill';
import { expect, test } from 'vitest';
import { convertTimestamp, shiftSteps } from '../../src/core/zone-shift.ts';

const ZONES = ['UTC', 'Europe/Berlin', 'America/New_York', 'Australia/Lord_Howe', 'Africa/Casablanca', 'Pacific/Apia'];

test('times round every change of the clocks convert as Temporal converts them', () => {
  const zone = fc.constantFrom(...ZONES);
  const property = fc.property(zone, zone, fc.nat(), fc.integer({ min: -8, max: 8 }), (from, to, pick, quarters) => {
    const steps = shiftSteps(from, to).slice(1, -1);
    fc.pre(steps.length > 0);
    const time = new Date((steps[pick % steps.length].start + quarters * 900) * 1000).toISOString().slice(0, 19);
    const asWritten = Temporal.PlainDateTime.from(time);
    const expected = asWritten.toZonedDateTime(from).withTimeZone(to).toPlainDateTime();
    expect(convertTimestamp(time, from, to)).toBe(expected.toString().replace('T', ' '));
  });
  fc.assert(property, { numRuns: 500, seed: 1 });
});

test.each(['2026-01-01', '2026-13-01 10:00:00', '9999-12-31 23:59:59', '2026-01-01 10:00 sharp', ''])(
  '%j is left alone',
  (text) => expect(convertTimestamp(text, 'UTC', 'Asia/Tokyo')).toBeUndefined(),
);
