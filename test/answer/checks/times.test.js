import { describe, expect, test } from 'vitest';
import { namedPeriods } from '../../../src/answer/checks/time/named-periods.ts';
import { wholePeriodAsked } from '../../../src/answer/checks/time/whole-period.ts';
import { isoDate } from '../../../src/core/calendar.ts';
import { baseDialect } from '../../../src/engines/postgres/dialect.ts';
import { bindQuery } from '../../../src/sql/bind/bind-query.ts';
import { constantTime } from '../../../src/sql/query/times.ts';

const NOW = Date.UTC(2026, 2, 31, 9, 30);
const written = (period) => period && `${isoDate(period.from)} ${isoDate(period.until)}`;

describe('the times that a question names', () => {
  test.each([
    ['sales in 2025', '2025-01-01 2026-01-01'],
    ['sales 2024–2025', '2024-01-01 2026-01-01'],
    ["H1 '26 sales", '2026-01-01 2026-07-01'],
    ['2025-Q3', '2025-07-01 2025-10-01'],
    ['Q1-Q3 2025', '2025-01-01 2025-10-01'],
    ['the last quarter of 2025', '2025-10-01 2026-01-01'],
    ['jan–mar 2025', '2025-01-01 2025-04-01'],
    ['from Feb to Apr 2025', '2025-02-01 2025-05-01'],
    ['from 1 to 15 April 2025', '2025-04-01 2025-04-16'],
    ['April 1-15, 2025', '2025-04-01 2025-04-16'],
    ['between 1 March and 15 April 2025', '2025-03-01 2025-04-16'],
    ['from 2025-03-01 to 2025-03-09', '2025-03-01 2025-03-10'],
    ['last month', '2026-02-01 2026-03-01'],
    ['yesterday', '2026-03-30 2026-03-31'],
    ['since March 2025', undefined],
    ['March 2025 onwards', undefined],
    ['the week of 3 March 2025', undefined],
    ['growth from 2024 to 2025', undefined],
    ['fiscal 2025', undefined],
  ])('"%s" is about %s', (question, period) => {
    expect(written(wholePeriodAsked(question, namedPeriods(question, NOW)))).toBe(period);
  });

  test.each(['3/4/2025', '2025/26', 'FY26', 'march', 'Q3', 'last five years', 'year to date'])(
    '"%s" is a time with no exact dates',
    (text) => {
      expect(namedPeriods(`sales ${text}`, NOW).map((one) => [one.text, one.period])).toEqual([[text, undefined]]);
    },
  );

  test.each(['orders for April Burns', 'may I see the orders', 'more than 2000 units', 'over $2025'])(
    '"%s" names none',
    (question) => expect(namedPeriods(question, NOW)).toEqual([]),
  );
});

test.each([
  ["DATE '2025-02-03'", '2025-02-03'],
  ["CURRENT_DATE - INTERVAL '1 month'", '2026-02-28'],
  ["date_trunc('quarter', now()) - INTERVAL '1 year 1 day'", '2024-12-31'],
  ["date_trunc('week', CURRENT_DATE)::date - 7", '2026-03-23'],
  ['extract(year FROM CURRENT_DATE) - 1', '2025-01-01'],
  ['make_date(2025, 2, 3)', '2025-02-03'],
  ["date('now', 'start of month', '-1 day')", '2026-02-28'],
  ["date_format(date_sub(curdate(), INTERVAL 1 MONTH), '%Y-%m-01')", '2026-02-01'],
  ['last_day(curdate() - INTERVAL 2 MONTH)', '2026-01-31'],
  ["date('now', 'weekday 1')", undefined],
  ['7 + 1', undefined],
])('the constant %s stands for %s', (constant, day) => {
  const [{ expression }] = bindQuery(`SELECT ${constant}`, { dialect: baseDialect, tables: [] }).root.outputs;
  const time = constantTime(expression, NOW);
  expect(time && isoDate(time)).toBe(day);
});
