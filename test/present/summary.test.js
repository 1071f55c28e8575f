import fc from 'fast-check';
import { expect, test } from 'vitest';
import { summaryOf } from '../../src/present/summary.ts';

// The oracle works in whole hundredths, as BigInt, and shares no code with the summary.

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const UNITS = [
  { unit: undefined, shown: (hundredths) => Number(hundredths) / 100 },
  { unit: { kind: 'money', sign: '$', isInHundredths: false }, shown: (hundredths) => Number(hundredths) / 100 },
  { unit: { kind: 'money', sign: '€', isInHundredths: true }, shown: (hundredths) => Number(hundredths) / 10_000 },
  { unit: { kind: 'ratio', isInHundredths: false }, shown: (hundredths) => Number(hundredths) },
];
const SETTINGS = { seed: 20, numRuns: 1500 };

const decimal = (hundredths) => {
  const digits = (hundredths < 0n ? -hundredths : hundredths).toString().padStart(3, '0');
  return `${hundredths < 0n ? '-' : ''}${digits.slice(0, -2)}.${digits.slice(-2)}`;
};
const numberCell = (hundredths) => (hundredths === null ? null : { type: 'number', text: decimal(hundredths) });
const nameOf = (at) => `Shop ${String.fromCharCode(97 + at)}`;
const amounts = fc.oneof(
  { weight: 6, arbitrary: fc.bigInt(0n, 10n ** 11n) },
  { weight: 3, arbitrary: fc.bigInt(0n, 4n).map((few) => few * 100n) },
  { weight: 1, arbitrary: fc.bigInt(-(10n ** 6n), 0n) },
  { weight: 1, arbitrary: fc.constant(null) },
);

function summarise(key, cells, values, { unit, addsUp, truncated = false, ...more }) {
  const columns = [key, { label: 'Takings', unit, addsUp }];
  const rows = cells.map((cell, row) => [cell, numberCell(values[row])]);
  const description = { columns, isLimited: false, isMixed: false, timeZone: 'UTC', ...more };
  return summaryOf({ result: { columns: ['k', 'v'], rows, truncated, kinds: [null, 'quantity'], description } });
}

/** Every number in a text, apart from those of dates. */
function figuresIn(text) {
  const withoutDates = text.replace(/[A-Z][a-z]+ 20\d\d/g, '');
  return [...withoutDates.matchAll(/(≈?)(-?)[$€]?(\d[\d,]*(?:\.(\d+))?)/g)].map(
    ([, about, sign, digits, decimals]) => ({
      value: Number(sign + digits.replaceAll(',', '')),
      decimals: decimals?.length ?? 0,
      isRounded: about !== '',
    }),
  );
}

/** A value of the rows must be exact unless it is marked. A percentage that was worked out has one decimal. */
function expectFigures(text, expected) {
  const figures = figuresIn(text);
  expect(figures, text).toHaveLength(expected.length);
  for (const [at, { value, decimals, isRounded }] of figures.entries()) {
    const { exact, percent } = expected[at];
    const leeway = percent === undefined ? (isRounded ? 0.5 * 10 ** -decimals : 0) : 0.05;
    const wanted = exact ?? percent;
    expect(Math.abs(value - wanted), text).toBeLessThanOrEqual(leeway + Math.abs(wanted) * 1e-15 + 1e-12);
  }
}

test('every figure about categories equals one computed from the rows, and the leader is the right one', () => {
  const kinds = new Set();
  const shape = fc.record({
    values: fc.array(amounts, { minLength: 1, maxLength: 20 }),
    format: fc.constantFrom(...UNITS),
    addsUp: fc.boolean(),
    isLimited: fc.boolean(),
    truncated: fc.boolean(),
    order: fc.constantFrom(undefined, true, false),
  });
  fc.assert(
    fc.property(shape, ({ values, format: { unit, shown }, order, ...flags }) => {
      const sortedBy = order === undefined ? undefined : { column: 1, isDescending: order };
      const cells = values.map((_, at) => ({ type: 'text', text: nameOf(at) }));
      const text = summarise({ label: 'Shop' }, cells, values, { unit, sortedBy, ...flags });
      const present = values.filter((value) => value !== null);
      const count = { exact: values.length };
      if (!/(high|low)est/.test(text)) {
        kinds.add('list');
        expect(present.length < 2, text).toBe(true);
        return expectFigures(text, /Shop/.test(text) ? present.map((value) => ({ exact: shown(value) })) : [count]);
      }
      const best = present.reduce((a, b) => (a < b === (order !== false) ? b : a));
      const leaders = values.flatMap((value, at) => (value === best ? nameOf(at) : []));
      expect(text.match(/Shop [a-z]\b/g)).toEqual(leaders.slice(0, 3));
      expect(text).toContain(order === false ? 'lowest' : 'highest');
      const total = present.reduce((a, b) => a + b);
      const hasShare = text.includes('of the');
      kinds.add(hasShare ? 'share' : leaders.length > 1 ? 'tie' : 'leader');
      // A share is only of a whole that exists.
      if (hasShare) expect(flags.addsUp && !flags.truncated && present.every((value) => value >= 0n)).toBe(true);
      const isCut = flags.isLimited || flags.truncated;
      expect(text.includes('among these')).toBe(isCut && order === undefined);
      expectFigures(text, [
        ...(leaders.length > 3 ? [{ exact: leaders.length - 3 }] : []),
        ...(text.includes('among') ? [count] : []),
        { exact: shown(best) },
        ...(hasShare ? [{ percent: (100 * Number(best)) / Number(total) }, { exact: shown(total) }] : []),
        ...(hasShare && isCut ? [count] : []),
      ]);
    }),
    SETTINGS,
  );
  expect([...kinds].sort()).toEqual(['leader', 'list', 'share', 'tie']);
});

test('every figure about a series equals one computed from the rows, and no unfinished month is compared', () => {
  const kinds = new Set();
  const month = fc.record({ at: fc.integer({ min: 0, max: 8 }), value: amounts.filter((value) => value !== null) });
  const shape = fc.record({
    rows: fc.uniqueArray(month, { selector: ({ at }) => at, minLength: 2 }),
    format: fc.constantFrom(...UNITS),
    running: fc.integer({ min: 6, max: 10 }),
  });
  fc.assert(
    fc.property(shape, ({ rows, format: { unit, shown }, running }) => {
      const covered = { until: Date.UTC(2026, running, 12), isRunning: true };
      const cells = rows.map(({ at }) => ({ type: 'date', text: `2026-0${at + 1}-01` }));
      const key = { label: 'Month', periods: { unit: 'month', isOfFigures: true, covered } };
      const values = rows.map(({ value }) => value);
      const text = summarise(key, cells, values, { unit });
      const inMonth = (wanted) => rows.find(({ at }) => at === wanted);
      const last = inMonth(Math.max(...rows.map(({ at }) => at).filter((at) => at < running)));
      fc.pre(last !== undefined);
      const [before, soFar] = [inMonth(last.at - 1), inMonth(running)];
      expect(text.match(/[A-Z][a-z]+(?= 2026)/g)).toEqual(
        [last, before, soFar].flatMap((one) => MONTHS[one?.at] ?? []),
      );
      expect(text.includes('(so far)')).toBe(soFar !== undefined);
      const way = before && (last.value > before.value ? 'up' : last.value < before.value ? 'down' : 'level');
      expect(/, (up|down|level)/.exec(text)?.[1]).toBe(way);
      const hasSize = /(up|down) (nearly )?\d/.test(text);
      if (hasSize) expect(before.value > 0n && last.value >= 0n && unit?.kind !== 'ratio').toBe(true);
      kinds.add(hasSize ? 'size' : (way ?? 'alone'));
      expectFigures(text, [
        { exact: shown(last.value) },
        ...(hasSize ? [{ percent: Math.abs((100 * Number(last.value - before.value)) / Number(before.value)) }] : []),
        ...[before, soFar].flatMap((one) => (one ? { exact: shown(one.value) } : [])),
      ]);
    }),
    SETTINGS,
  );
  expect([...kinds].sort()).toEqual(['alone', 'down', 'level', 'size', 'up']);
});
