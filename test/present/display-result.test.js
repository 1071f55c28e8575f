import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitResult } from '../../src/slack/messages/fit-result.ts';
import { exact, table } from './table.js';

const displayResult = (result) => fitResult(result, 10_000);
const display = (name, texts) =>
  displayResult(
    table(
      [name],
      texts.map((text) => [text && exact(text)]),
    ),
  );
const shown = (name, texts) => display(name, texts).rows.map(([text]) => (text === '(null)' ? null : text));

test.each([
  ['total', '1234567 -1000 12', '1,234,567 -1,000 12'],
  ['total', '1200.5 3 0.25', '1,200.50 3.00 0.25'],
  ['total', '12.50 100.00', '12.50 100.00'],
  ['total', '0.30000000000000004 2328.600000000004 99.99999999999999', '≈0.3 ≈2,328.6 ≈100.0'],
  ['change', '0.0100000000000051 -0.09999999999999432', '≈0.01 ≈-0.10'],
  ['balance', '12345678.00000001', '≈12,345,678'],
  ['avg', '12345678.00000001 0.3333333333333333', '≈12,345,678.0000 ≈0.3333'],
  ['total', '9007199254740993', '9,007,199,254,740,993'],
  ['total', '12345678901234567.89', '12,345,678,901,234,567.89'],
  ['balance', '1.000000000000000001 0.123456789012345678', '1.000000000000000001 0.123456789012345678'],
  ['balance', '12345678.00000001 5.00000000', '12,345,678.00000001 5.00000000'],
  ['total', '1e-7 1e+15', '0.0000001 1,000,000,000,000,000.0000000'],
  ['total', '1e-30 1e+21 NaN -Infinity', '1e-30 1e+21 NaN -Infinity'],
  ['total', '0.000000000000001234', '0.000000000000001234'],
  ['x', '33.333333333333336 1250', '≈33.33 1,250.00'],
  ['x', '5.551115123125783e-17', '≈5.551e-17'],
  ['avg', '2.5000000000000000', '2.5'],
  ['avg', '1234.6666666666666667', '≈1,234.67'],
  ['uptime_pct', '99.99966666666667', '≈99.9997'],
  ['avg_score', '14.333333333333334 14.331111111111111', '≈14.333 ≈14.331'],
])('%s of %s reads %s', (name, texts, expected) => {
  expect(shown(name, texts.split(' ')).join(' ')).toBe(expected);
});

test.each([
  ...'id customer_id CustomerID customerid id_customer unique_id max(id) order_number zip postal_code phone2 sku'
    .split(' ')
    .map((name) => [name, '1234567']),
  ['year_of_birth', '1850'],
  ['founded', '1998'],
  ['avg(year)', '1998.5'],
  ['period', '202503'],
  ['day', '20250301'],
  ['week', '202553'],
  ['created_at', '1735689600'],
  ['amount', '0001234'],
])('%s of %s is left alone', (name, text) => {
  expect(display(name, [text])).toMatchObject({ rows: [[text]], align: ['left'] });
});

test.each(
  'COUNT(DISTINCT customer_id),id_count,number_of_orders,num_ids,amount_paid,sales_per_year,revenue_last_year,lines_of_code,orders,price'.split(
    ',',
  ),
)('%s is a quantity, even when it looks like a year', (name) => {
  expect(display(name, ['2024'])).toMatchObject({ rows: [['2,024']], align: ['right'] });
});

test('NULL, text and columns of the same name keep their places', () => {
  const { rows, align } = displayResult(
    table(
      ['n', 'n'],
      [
        [1000, '1000'],
        [null, 2000],
      ],
    ),
  );
  expect(rows).toEqual([
    ['1,000', '1000'],
    ['(null)', '2000'],
  ]);
  expect(align).toEqual(['right', 'left']);
});

test('a float is shown as itself or marked as rounded, and never as zero', () => {
  const floats = fc.array(
    fc.oneof(
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.tuple(fc.integer(), fc.integer({ min: 1 })).map(([a, b]) => a / b),
    ),
  );
  const property = fc.property(floats, (numbers) => {
    shown('total', numbers.map(String)).forEach((text, row) => {
      const error = Math.abs(Number(text.replace(/[≈,]/g, '')) - numbers[row]);
      expect(error).toBeLessThanOrEqual(Math.abs(numbers[row]) * (text.startsWith('≈') ? 1e-3 : 0));
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('money and whole numbers of any size keep every digit', () => {
  const property = fc.property(fc.bigInt(), fc.stringMatching(/^(\.\d{1,4})?$/), (whole, fraction) => {
    expect(shown('amount', [`${whole}${fraction}`])[0].replaceAll(',', '')).toBe(`${whole}${fraction}`);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('rows too far down to be shown add no decimals to the others', () => {
  expect(shown('total', [...Array(100).fill('1000'), '1000.25'])).toEqual(Array(99).fill('1,000'));
});
