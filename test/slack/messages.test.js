import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { clip } from '../../src/core/text.ts';
import { messageForms } from '../../src/slack/messages/message-forms.ts';
import { caveat } from '../support/outcomes.js';
import { liveTokens, nodesIn, refusalOf, shownLabel, tableIn, visibleText } from '../support/slack/block-rules.js';

const number = (text) => ({ type: 'number', text: String(text) });
const text = (value) => ({ type: 'text', text: value });
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const offering = (label) => ({ kind: 'check', check: 'c', text: 'A doubt.', reading: { label, sql: `'${label}'` } });

function answered(columns, rows, { truncated = false, sql = 'SELECT x', warnings = [], judged = [] } = {}) {
  return {
    status: 'answered',
    sql,
    result: { columns, rows, truncated },
    queryMs: 12,
    judged,
    warnings: warnings.map(caveat),
  };
}

function forms(outcome, question = 'what?', understood) {
  const exchange = {
    questionId: 'q1',
    userId: 'U1',
    question,
    understood,
    database: 'shop',
    outcome,
    mayChoose: true,
    mayRepeat: true,
    mayUpload: true,
  };
  return [...messageForms(exchange)].map(({ message }) => ({ ...message, parse: 'none' }));
}

describe.each([
  ['newest', 0],
  ['rich', -3],
  ['simple', -2],
  ['bare', -1],
])('the %s form', (_, form) => {
  const shown = (outcome) => visibleText(forms(outcome).at(form));

  test('shows who asked what, the value, the SQL, the row count and the time', () => {
    const message = shown(answered(['total'], [[number('12345678901234567.89')]]));
    for (const part of ['<@U1>', 'what?', '12,345,678,901,234,567.89', 'SELECT x', '1 row from shop in 12 ms']) {
      expect(message).toContain(part);
    }
  });

  test('explains the query, and says when it came from an import, however large the result', () => {
    const rows = times(500, () => [text('long '.repeat(99))]);
    const message = shown({ ...answered(['a'], rows), explanation: 'Lists *paid* orders.', verifiedBy: null });
    expect(message).toMatch(/Lists \*paid\* orders\..*from an imported example; no model was asked/s);
  });

  test('shows every step of an ordinary explanation beside a large result, and the fixes as no warnings', () => {
    const steps = times(7, (step) => `Step ${step} ${'keeps some rows '.repeat(10)}only.`);
    const rows = times(500, () => [text('long '.repeat(99))]);
    const message = shown({ ...answered(['a'], rows), explanation: steps.join('\n'), fixes: ['"Oslo" was used.'] });
    for (const step of steps) expect(message).toContain(step);
    expect(message).toContain('🔧 "Oslo" was used.');
    expect(message).not.toContain('⚠️');
  });

  test('never cuts a step short, and says how many did not fit', () => {
    const explanation = ['Counts orders.', `Keeps ${'some, '.repeat(600)}and no others.`, 'Ranks them.'].join('\n');
    const message = shown({ ...answered(['a'], [[number(1)]]), explanation });
    expect(message).toMatch(/Counts orders\.\W+2 more steps did not fit here, so the query may filter/);
    expect(message).not.toContain('Keeps');
  });

  test('says that a result is empty, and keeps its warnings', () => {
    expect(shown(answered(['a'], [], { warnings: ['The data ends in 2025.'] }))).toMatch(/no rows.*ends in 2025/s);
  });

  test('states every cut, and keeps the warnings, however large the result', () => {
    const rows = times(500, (row) => times(30, (column) => (column ? number(row) : text('long '.repeat(99)))));
    const options = { sql: `SELECT ${'x'.repeat(4993)}`, warnings: ['A join repeats rows.'] };
    const message = shown(answered(times(30, String), rows, options));
    expect(message).toMatch(/first \d+ of 500 rows/);
    expect(message).toMatch(/first \d+ of 30 columns/);
    expect(message).toContain('Long text is cut');
    expect(message).toMatch(/SQL is cut short.*5000 characters/);
    expect(message).toContain('A join repeats rows.');
  });

  test.each(['&', '`', '|'])('drops rows of %s before it shortens a warning', (cell) => {
    const warnings = times(3, (index) => `${'Check this answer. '.repeat(12)}Reason ${index} is given last.`);
    const rows = times(200, () => times(20, () => text(cell)));
    const message = shown(answered(times(20, String), rows, { warnings }));
    for (const warning of warnings) expect(message).toContain(warning);
    expect(message).toMatch(/first \d+ of 200 rows/);
  });

  test.each([0, 1, 200])('says what a model judged, beside %i rows', (height) => {
    const judged = ['A model answered “Is it about *billing*?” for 480 values.', 'A model answered “Where?”.'];
    const rows = times(height, () => times(20, () => text('&')));
    const message = shown(answered(times(20, String), rows, { judged, warnings: times(3, () => 'w'.repeat(900)) }));
    for (const sentence of judged) expect(message).toContain(sentence);
  });

  test('counts the judged parts that it has no room for', () => {
    const judged = times(100, (index) => `A model answered “${'why '.repeat(50)}${index}”.`);
    const message = shown(answered(['a'], [[number(1)]], { judged }));
    const rest = Number(/a model judged, not shown: (\d+)/.exec(message)[1]);
    expect(message.match(/A model answered/g).length + rest).toBe(100);
  });

  test.each([
    [
      { status: 'confirm', message: 'Up to 480.', sql: 'SELECT x', calls: 480 },
      /480.*SELECT x.*(Go ahead\nCancel|cannot go ahead)/s,
    ],
    [null, /Working on it/],
    [
      { status: 'clarify', message: 'Which?', readings: ['by count', 'by value'] },
      /Which do you mean\?\n• by count\n• by value/,
    ],
    [{ status: 'declined', message: 'No weather here.' }, /No answer. No weather here./],
    [{ status: 'refused', message: 'Only reads run.', sql: 'DELETE FROM t' }, /No answer. Only reads run..*DELETE/s],
    [{ status: 'failed', message: 'It timed out.', sql: null }, /No answer. It timed out./],
  ])('has words for %j', (outcome, expected) => {
    expect(shown(outcome)).toMatch(expected);
  });
});

test('a single value is a figure, unless more rows were cut off', () => {
  expect(tableIn(forms(answered(['n'], [[number(5)]]))[0])).toBeUndefined();
  const [cut] = forms(answered(['n'], [[number(5)]], { truncated: true }));
  expect(tableIn(cut)).toEqual([['n'], ['5']]);
  expect(visibleText(cut)).toContain('first 1 of more than 1 rows');
});

test('NULL, empty text, spaces and text that looks like a mark all differ', () => {
  const [message] = forms(answered(times(4, String), [[null, text(''), text('  '), text('(null)')]]));
  expect(tableIn(message)[1]).toEqual(['(null)', '(empty)', '(blank)', '"(null)"']);
  expect(visibleText(message)).toContain('not the same as zero');
});

test('a result that fits is shown whole, with no word of a cut', () => {
  const [message] = forms(
    answered(
      ['n', 'note'],
      times(99, (row) => [number(row), text('x'.repeat(row ? 5 : 900))]),
    ),
  );
  expect(tableIn(message)).toHaveLength(100);
  expect(visibleText(message)).not.toMatch(/Showing|cut/);
});

test('a number is shown whole or not at all', () => {
  const [message] = forms(answered(['a', 'b'], [[number('7'.repeat(300)), number('8'.repeat(3000))]]));
  expect(tableIn(message)[1]).toEqual([Array(100).fill('777').join(), '(long number)']);
});

test.each(['Выручка', '売上高', '😀'])('the bare form of a large answer in %s is within the limit in bytes', (word) => {
  const bare = forms(
    answered(
      [word, 'n'],
      times(99, (row) => [text(word.repeat(12)), number(row)]),
    ),
    word.repeat(99),
  ).at(-1);
  expect(refusalOf(bare)).toBeUndefined();
  expect(bare.text).toMatch(/first \d+ of 99 rows/);
});

test.each([
  [
    ['By order date', 'By ship date'],
    ['By order date', 'By ship date'],
  ],
  [
    ['Revenue for last month, counted by the order date', 'Revenue for last month, counted by the ship date'],
    ['1. …order date', '2. …ship date'],
  ],
  [
    ['All customers who ordered last month', 'All customers who ordered last month and paid'],
    ['1. …month', '2. …month and paid'],
  ],
  [
    ['先月のすべての店舗の売上の合計金額を、税込で', '先月のすべての店舗の売上の合計金額を、送料なしで'],
    ['1. …税込で', '2. …送料なしで'],
  ],
  [
    ['Those who have signed up at any time', 'People with an order in the last year'],
    ['1. Those who have signed up a…', '2. People with an order in th…'],
  ],
])('the choices %j can be told apart on their buttons, and read in full', (choices, labels) => {
  const databases = choices.map((label, at) => ({ label, channelId: `C${at}`, database: 'shop' }));
  for (const outcome of [
    { status: 'clarify', readings: choices },
    { status: 'choose', message: 'Which?', choices: databases },
  ]) {
    for (const { blocks } of forms(outcome).slice(0, -1)) {
      expect(
        nodesIn(blocks)
          .filter(({ type }) => type === 'button')
          .map(shownLabel),
      ).toEqual(labels);
      for (const choice of choices) expect(visibleText({ blocks: blocks.slice(0, -1) })).toContain(choice);
    }
  }
});

test('an answer offers up to five other readings, each once and in full, unless it has no buttons', () => {
  const labels = times(7, (at) => `Include the orders that have no status ${at}`);
  const warnings = [labels[0], ...labels].map(offering);
  const all = forms({ ...answered(['a'], [[number(1)]]), warnings });
  for (const message of all.slice(0, -1)) {
    expect(message.blocks.at(-1).elements.map(shownLabel)).toEqual([
      ...times(5, (at) => `${at + 1}. …${at}`),
      'Repeat this',
    ]);
    expect(visibleText(message)).toContain(`• 5. ${labels[4]}`);
  }
  expect(all.at(-1).text).not.toContain('button');
});

test('a cut never splits a number or a character', () => {
  expect(clip('owes 1,234,567.89 euros', 12)).toBe('owes …');
  expect(clip('owes 12 euros', 9)).toBe('owes 12 …');
  expect(clip('ab👩‍👩‍👧cd', 6)).toBe('ab…');
});

test('in the plain forms, a bar in a value does not shift the columns', () => {
  expect(visibleText(forms(answered(['a', 'b'], [[text('x | 9'), number(1)]])).at(-2))).toContain('"x | 9" | 1');
});

test('no outcome breaks a limit, pings, links or closes the fence, in any form', () => {
  const piece = fc.constantFrom(
    '',
    ' ',
    '<!channel>',
    '@here',
    '<https://a.example|a>',
    '```',
    '&',
    '😀',
    '売',
    '\n',
    'x',
    '1',
  );
  const words = fc.tuple(piece, fc.constantFrom(1, 2, 30, 700, 6000)).map(([one, count]) => one.repeat(count));
  const cell = fc.oneof(
    fc.constant(null),
    words.map(text),
    fc.constantFrom(1, 17, 400).map((n) => number('9'.repeat(n))),
  );
  const answer = fc
    .record({
      width: fc.constantFrom(1, 2, 20, 30),
      height: fc.constantFrom(0, 1, 5, 120),
      name: words,
      cells: fc.array(cell, { minLength: 1, maxLength: 3 }),
      sql: words,
      warnings: fc.array(words, { maxLength: 6 }),
      judged: fc.array(words, { maxLength: 100, size: 'max' }),
      truncated: fc.boolean(),
    })
    .map(({ width, height, name, cells, ...options }) =>
      answered(
        times(width, () => name),
        times(height, (row) => times(width, (column) => cells[(row + column) % cells.length])),
        options,
      ),
    );
  const some = fc.array(words, { maxLength: 8 });
  const explained = fc.tuple(answer, some, some, some, some).map(([outcome, steps, fixes, labels, chosenReadings]) => ({
    ...outcome,
    explanation: steps.join('\n'),
    fixes,
    warnings: [...outcome.warnings, ...labels.map(offering)],
    chosenReadings,
  }));
  const status = fc.constantFrom('confirm', 'clarify', 'declined', 'refused', 'failed');
  const other = fc.record({ status, message: words, sql: words, readings: fc.array(words) });
  fc.assert(
    fc.property(fc.oneof(answer, explained, other), words, words, (outcome, question, understood) => {
      const all = forms(outcome, question, understood);
      for (const message of all) {
        expect(refusalOf(message)).toBeUndefined();
        expect(liveTokens(message)).toEqual(['<@U1>']);
      }
      expect(all.at(-1).text.match(/```/g)).toHaveLength(2);
    }),
    { numRuns: 90, seed: -666741385 },
  );
});
