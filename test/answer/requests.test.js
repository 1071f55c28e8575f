import { expect, test } from 'vitest';
import { readListedRequests, readRequest, requestsBeside } from '../../src/answer/requests.ts';

const repeat = (every, day, time) => ({ requests: { repeat: { every, day, time } } });
const alert = (direction, value, more) => ({
  requests: { alert: { direction, value, isInclusive: false, isPercent: false, ...more } },
});

test.each([
  ['Can you make that a pie chart, please?', { showAs: { chart: 'pie' } }],
  ['as bars instead', { showAs: { chart: 'bar' } }],
  ['just the table', { showAs: { chart: 'none' } }],
  ['export to Excel', { showAs: { file: 'excel' } }],
  ['send me this every Monday at 9', repeat('week', 1, '09:00')],
  ['every friday at 4', repeat('week', 5, '16:00')],
  ['every day at 04:30', repeat('day', undefined, '04:30')],
  ['every weekday at 12am', repeat('weekday', undefined, '00:00')],
  ['post it on the last day of every month at noon', repeat('month', 31, '12:00')],
  ['every month on day 15 at 8:15 pm', repeat('month', 15, '20:15')],
  ['send it weekly as CSV', { ...repeat('week', 1, '09:00'), showAs: { file: 'csv' } }],
  ['tell me if it falls under 50', alert('below', 50)],
  ['let me know when it reaches $1.1m', alert('above', 1_100_000, { isInclusive: true })],
  ['let me know if it hits 0', alert('below', 0, { isInclusive: true })],
  ['alert me if this goes over 2.5%', alert('above', 2.5, { isPercent: true })],
])('%s', (text, wanted) => expect(readRequest(text)).toEqual(wanted));

test.each([
  'monthly',
  'show it daily',
  'And for each month?',
  'send it for every day',
  'and every week?',
  'the same for pies',
  'and bars?',
  'only Mondays',
  'pie sales in May',
  'as a pie, for 2025',
  'every other Monday',
  'every Monday at 25',
  'every Monday at 9 London time',
  'every month on the 45th',
  'tell me if refunds go over 50',
  'tell me if it falls under 50 or goes over 90',
  'email the CSV to finance',
  'the same',
])('“%s” is left to the model', (text) => expect(readRequest(text)).toBeUndefined());

test('what a model lists is either understood whole, or reported as not done', () => {
  expect(readListedRequests(['pie chart', 'alert below 1,000', 'every hour', 'email the CSV to finance'])).toEqual({
    showAs: { chart: 'pie' },
    requests: { ...alert('below', 1000).requests, impossible: ['every hour', 'email the CSV to finance'] },
  });
});

test('so is a second request of one kind, and an alert on a change', () => {
  const { requests } = readListedRequests(['every Monday', 'every Thursday', 'alert if it drops by more than 20%']);
  expect(requests).toEqual({
    ...repeat('week', 1, '09:00').requests,
    impossible: [expect.stringContaining('every Thursday'), 'alert if it drops by more than 20%'],
  });
});

test('beside a question, a chart or a file is made, and a schedule is never guessed at', () => {
  expect(requestsBeside('sales by city as a pie chart')).toEqual({ showAs: { chart: 'pie' } });
  expect(requestsBeside('how many pie orders come in every Monday?')).toEqual({});
  expect(requestsBeside('send me sales every Monday').requests).toEqual({
    impossible: [expect.stringContaining('schedule')],
  });
});
