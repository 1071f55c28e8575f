import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkAnswer } from '../../../src/answer/checks/check-answer.ts';
import { explainQuery } from '../../../src/answer/explain/explain-query.ts';
import { answerChecked } from '../../../src/answer/run-sql.ts';
import { bindQuery } from '../../../src/sql/bind/bind-query.ts';
import { QueryError } from '../../../src/sql/query-error.ts';
import { openRig, TODAY, texts, viewOf } from '../../support/database.js';
import { ENGINES } from '../../support/engines.js';
import { LINES, RIGHT, SHOP, SLIPS, sales } from './shop.js';

const plain = (text) => (text?.trim() && !Number.isNaN(Number(text)) ? Number(Number(text).toFixed(3)) : text);

describe.each(ENGINES)('checks on $name', (engine) => {
  let made;
  let rig;
  let view;
  let indexes;
  beforeAll(async () => {
    made = await engine.create(SHOP);
    rig = await openRig(made.location);
    view = await viewOf(rig.database);
    indexes = await rig.prompter.valueIndexes(view, view.schema.tables);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  async function check(sql, { view: changes, ...more } = {}) {
    const result = await view.run(sql);
    return checkAnswer({
      view: { ...view, ...changes },
      sql,
      result,
      today: TODAY,
      indexes,
      budgetMs: 60_000,
      ...more,
    });
  }
  const kinds = async (sql, more) => (await check(sql, more)).map(({ kind }) => kind);
  const rowsOf = async (sql) =>
    texts(await view.run(sql))
      .map((row) => row.map(plain).join(' '))
      .sort();
  const otherRows = async (sql) => rowsOf((await check(sql))[0].reading.sql);
  const only = (...names) => test.runIf(names.includes(engine.name));

  test.each(SLIPS)('finds $kind in $sql', async ({ kind, question, sql, says = '', gives, isFixed = false }) => {
    const doubts = await check(sql, { question });
    expect(doubts).toMatchObject([{ kind, warning: expect.stringContaining(says) }]);
    expect(doubts[0].fix !== undefined).toBe(isFixed);
    if (gives) expect(await rowsOf(doubts[0].reading.sql)).toEqual(gives.toSorted());
  });

  test.each(RIGHT)('has no doubt about %s', async (sql, question) => {
    expect(await check(sql, { question })).toEqual([]);
  });

  test('after a slow query, no slip passes in silence and no right query is blamed', async () => {
    for (const { kind, question, sql } of SLIPS) {
      expect(
        (await kinds(sql, { question, queryMs: 5000 })).filter((found) => found === kind || found === 'unchecked'),
        sql,
      ).not.toEqual([]);
    }
    // Only the data can show that this division is exact, and it would take as long again.
    for (const [sql, question] of RIGHT.filter(([sql]) => !/total \/ 5|600 \//.test(sql))) {
      expect(await kinds(sql, { question, queryMs: 5000 }), sql).toEqual([]);
    }
  });

  test('wrapping a query or its tables in a CTE or a subquery changes neither its warnings nor its words', async () => {
    const cases = [...SLIPS, ...RIGHT.map(([sql, question]) => ({ sql, question }))];
    const wrapping = fc.record({
      what: fc.option(fc.nat(), { freq: 3 }),
      asCte: fc.boolean(),
      listsColumns: fc.boolean(),
    });
    const meaning = async (sql, question) => ({
      warnings: (await check(sql, { question })).map(({ warning }) => warning),
      words: explainQuery(sql, view.schema, TODAY),
    });
    const property = fc.asyncProperty(
      fc.constantFrom(...cases),
      fc.array(wrapping, { minLength: 1, maxLength: 3 }),
      async ({ sql, question }, wrappings) => {
        const wrapped = wrappings.reduce(
          (text, how, depth) => wrap(bindQuery(text, view.schema), how, `wrapped${depth}`),
          sql,
        );
        // In MariaDB, a CTE inside a subquery cannot read one that is defined outside it.
        fc.pre(engine.name !== 'MySQL' || wrapped.split('WITH ').length <= 2);
        const expected = await meaning(sql, question);
        expect(expected.words).toBeDefined();
        expect(await meaning(wrapped, question), wrapped).toEqual(expected);
      },
    );
    await fc.assert(property, { seed: 17 + ENGINES.indexOf(engine), numRuns: 50 });
  });

  test('a key with no rows is not taken for a name that is the same number', async () => {
    const doubts = await check("SELECT sum(total) FROM orders WHERE customer_id = '9'");
    expect(doubts.map(({ kind, reading }) => [kind, reading])).toEqual([['missing-value', undefined]]);
  });

  // The other engines refuse to compare a number with a name, and to add up text.
  only('SQLite')('ignores a blank in a table that stands after NOT IN', async () => {
    const sql = 'WITH buyers AS (SELECT customer_id FROM orders) SELECT name FROM customer WHERE id NOT IN buyers';
    expect(await otherRows(sql)).toEqual(['Cy']);
  });

  only('SQLite', 'MySQL')('looks up a name that is compared with its key', async () => {
    expect(await otherRows("SELECT sum(total) FROM orders WHERE customer_id = 'Ann'")).toEqual(['20']);
  });

  only('SQLite', 'MySQL')('doubts a sum of amounts that are written with commas', async () => {
    expect(await otherRows('SELECT sum(spend) FROM customer')).toEqual(['1550']);
    expect(await kinds('SELECT sum(seats) FROM customer')).toEqual([]);
  });

  only('SQLite', 'MySQL')('doubts dates that are subtracted or moved as numbers', async () => {
    expect(await otherRows('SELECT max(sold) - min(sold) FROM sale')).toEqual(['59']);
    expect(await otherRows("SELECT sold + 30 FROM sale WHERE sold = '2025-10-17'")).toEqual(['2025-11-16']);
  });

  only('SQLite', 'PostgreSQL')('a division is fixed where the query shows that it wants the fraction', async () => {
    const [rounded] = await check('SELECT round(sum(total) / count(*), 2) FROM orders');
    const [bare] = await check('SELECT sum(total) / count(*) FROM orders');
    expect([rounded.fix.mayBeMeant, bare.fix.mayBeMeant]).toEqual([false, true]);
    expect(await rowsOf(bare.reading.sql)).toEqual(['6.75']);
    expect(await kinds('SELECT sum(total) / count(*) FROM orders', { question: 'In whole dollars' })).toEqual([]);
  });

  only(
    'SQLite',
    'PostgreSQL',
    'DuckDB',
  )('doubts a pattern that misses a value for its case', async () => {
    const sql = "SELECT count(*) FROM customer WHERE name LIKE '%b%' OR name LIKE 'a%'";
    expect(await kinds(sql)).toEqual(engine.name === 'SQLite' ? [] : ['missing-value', 'other-spellings']);
  });

  test('doubts a ranking that the engine starts with blanks', async () => {
    const found = await Promise.all(
      ['ASC', 'DESC'].map((way) => kinds(`SELECT title FROM product ORDER BY price ${way} LIMIT 1`)),
    );
    const expected = { PostgreSQL: [[], ['blanks-first']], DuckDB: [[], []] }[engine.name] ?? [['blanks-first'], []];
    expect(found).toEqual(expected);
  });

  test('follows a period through a spine that the query makes', async () => {
    const next = { SQLite: "date(day, '+1 day')", MySQL: 'day + INTERVAL 1 DAY' }[engine.name] ?? 'day + 1';
    const start = engine.name === 'SQLite' ? "'2025-12-01'" : "DATE '2025-12-01'";
    const upTo = (
      last,
    ) => `WITH RECURSIVE spine (day) AS (SELECT ${start} UNION ALL SELECT ${next} FROM spine WHERE day < '${last}')
      SELECT day, count(s.sold) FROM spine LEFT JOIN sale s ON s.sold = spine.day GROUP BY day`;
    expect([await kinds(upTo('2025-12-31')), await kinds(upTo('2025-12-10'))]).toEqual([['partial-period'], []]);
  });

  const LOS_ANGELES = { date: '2026-01-01', timeZone: 'America/Los_Angeles' };

  test('the clock is not doubted, since it follows the reporting zone', async () => {
    expect(await kinds(sales('sold < CURRENT_DATE'), { today: { ...LOS_ANGELES, date: '2025-12-16' } })).toEqual([]);
  });

  only(
    'PostgreSQL',
    'MySQL',
    'DuckDB',
  )("UTC's date is doubted while the reporting zone has another", async () => {
    const inUtc = sales(`sold < ${engine.name === 'MySQL' ? 'UTC_DATE()' : "(now() AT TIME ZONE 'UTC')::date"}`);
    const today = { ...LOS_ANGELES, date: '2025-12-16' };
    expect(await kinds(inUtc, { today })).toEqual(['utc-date']);
    expect(await kinds(inUtc, { today: { ...today, timeZone: 'UTC' } })).toEqual([]);
  });

  only('PostgreSQL', 'DuckDB')('a bound that is an age or has a zone of its own is not moved', async () => {
    const upTo = (bound) => `SELECT sum(total) FROM orders WHERE placed_at <= ${bound}`;
    // From the date of `TODAY`, this is 30 April 2025.
    expect(await kinds(upTo('CURRENT_DATE - 611'))).toEqual([]);
    expect(await kinds(upTo("'2025-04-30 00:00:00-04'"))).toEqual([]);
  });

  only('SQLite', 'MySQL')('takes an interval for the same length in another unit', async () => {
    const dayOn = engine.name === 'SQLite' ? "datetime(placed_at, '+1 day')" : 'placed_at + INTERVAL 1 DAY';
    const sql = `SELECT id FROM orders WHERE ${dayOn} > placed_at`;
    expect(await kinds(sql, { question: 'Orders open for over 24 hours' })).toEqual([]);
    expect(await kinds(sql, { question: 'Orders open for over 72 hours' })).toEqual(['unused-number']);
  });

  only(
    'SQLite',
    'PostgreSQL',
    'DuckDB',
  )('reads a backslash as itself', async () => {
    expect(await kinds(String.raw`SELECT id FROM customer WHERE name = 'A\n'`)).toEqual(['missing-value']);
  });

  test('a period that is not over is covered if the data is up to date', async () => {
    const today = { date: '2025-12-16', timeZone: 'UTC' };
    expect(await kinds(sales("sold BETWEEN '2025-12-01' AND '2025-12-31'"), { today })).toEqual([]);
  });

  test('an empty period names its dates, and gives the model nothing to retry with', async () => {
    const month = {
      SQLite: "strftime('%Y-%m', sold) = strftime('%Y-%m', '2027-01-01', '-1 month')",
      MySQL: 'year(sold) = 2026 AND month(sold) = 12',
    }[engine.name];
    const where = month ?? "date_trunc('month', sold) = DATE '2027-01-01' - INTERVAL '1 month'";
    const warning = expect.stringMatching(
      /^There is no data from 1 December 2026 to 31 December 2026: .* from 17 October 2025 to 15 December 2025\.$/,
    );
    expect(await check(sales(where))).toEqual([{ kind: 'uncovered-period', warning }]);
  });

  test('says so when a fix only adds the padding that a value is stored with', async () => {
    const [{ fix }] = await check("SELECT id FROM customer WHERE city = 'Zürich'");
    expect(fix.sentence).toContain('with spaces around it');
  });

  test('says which column has a value', async () => {
    const [{ advice }] = await check("SELECT id FROM customer WHERE name = 'Oslo'");
    expect(advice).toContain('That value is in customer.city');
  });

  test('keeps stored values out of advice and out of SQL, where a model may not see them', async () => {
    const unshared = { view: { sharing: 'schema' }, indexes: undefined };
    const found = [
      await check("SELECT name FROM customer WHERE city = 'zurich'", unshared),
      await check("SELECT name FROM customer WHERE country = 'USA'", unshared),
      await check('SELECT name FROM customer', { ...unshared, question: 'Who lives in "norway"?' }),
      await check("SELECT name FROM customer WHERE email = ' ANN@example.com'"),
    ];
    expect(found.map((doubts) => doubts.map(({ kind }) => kind).join())).toEqual([
      'missing-value',
      'other-spellings',
      'unused-value',
      'missing-value',
    ]);
    const forModel = found.flat().map(({ advice, reading }) => [advice, reading?.sql]);
    expect(JSON.stringify(forModel)).not.toMatch(/Zürich|Oslo|ann@|United|Norway/);
  });

  only('SQLite')('doubts an ungrouped column only where it varies', async () => {
    expect(await kinds('SELECT name, count(*) FROM customer GROUP BY city')).toEqual(['loose-column']);
    expect(await kinds('SELECT city, count(*) FROM customer GROUP BY name')).toEqual([]);
    expect(await kinds('SELECT name, max(id) FROM customer')).toEqual([]);
  });

  only('MySQL')('takes WITH ROLLUP and DESC for no part of a grouped column', async () => {
    for (const ending of ['city WITH ROLLUP', '1 WITH ROLLUP', 'city DESC WITH ROLLUP']) {
      expect(await kinds(`SELECT city, count(*) FROM customer GROUP BY ${ending}`), ending).toEqual([]);
    }
    expect(await kinds('SELECT name, count(*) FROM customer GROUP BY city WITH ROLLUP')).toEqual(['loose-column']);
  });

  test('a plain query costs no other, and a ranking is checked from its own run', async () => {
    const ran = [];
    const counting = (inner) => ({ ...inner, run: (sql, options) => ran.push(sql) && inner.run(sql, options) });
    const context = {
      view: { ...view, inSlot: (work) => work(counting(view)) },
      today: TODAY,
      valueIndexes: async () => indexes,
    };
    const queries = [
      `SELECT sum(l.quantity) ${LINES} WHERE o.total = 10`,
      "SELECT name FROM customer WHERE city = 'Oslo' ORDER BY name",
      'SELECT customer_id FROM orders GROUP BY customer_id ORDER BY sum(total) DESC LIMIT 2',
    ];
    for (const sql of queries) await answerChecked(context, { sql });
    ran.length = 0;
    const outcomes = [];
    for (const sql of queries) outcomes.push(await answerChecked(context, { sql }));
    expect(ran).toHaveLength(queries.length);
    expect(outcomes[2]).toMatchObject({
      sql: queries[2],
      result: { columns: ['customer_id'], truncated: false },
      warnings: [],
    });
    expect(texts(outcomes[2].result)).toEqual([['1'], ['2']]);
  });

  const JOINED = `SELECT count(o.total) ${LINES}`;

  test('says what there was no time for, and rejects only when aborted', async () => {
    const warning = 'Not every check could be finished, so this may hide rows that are counted twice.';
    expect(await check(JOINED, { budgetMs: 0 })).toEqual([{ kind: 'unchecked', warning }]);
    expect(await kinds('SELECT count(*) FROM orders', { budgetMs: 0 })).toEqual([]);
    await expect(check(JOINED, { signal: AbortSignal.abort(new Error('stopped')) })).rejects.toThrow('stopped');
  });

  test.each([
    ['runs out of time', new QueryError('timeout', 'Too slow'), 0],
    ['finds the database away', new QueryError('unavailable', 'Away'), 0],
    ['is rejected', new QueryError('invalid', 'No such column'), 0],
    ['crashes', new TypeError('A bug'), 1],
  ])('a probe that %s leaves its check unfinished', async (_, error, logged) => {
    const log = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    onTestFinished(() => log.mockRestore());
    expect(await kinds(JOINED, { view: { run: () => Promise.reject(error) } })).toEqual(['unchecked']);
    expect(log).toHaveBeenCalledTimes(logged);
  });
});

/** Wraps the whole query, or else one of its tables, in a CTE or a subquery. */
function wrap(query, { what, asCte, listsColumns }, name) {
  const tables = query.sources.filter(({ table }) => table);
  const source = what === null ? undefined : tables[what % tables.length];
  const columns = source ? source.table.columns : query.root.outputs;
  const list = listsColumns ? columns.map((column) => column.name).join(', ') : '*';
  if (!source)
    return asCte
      ? `WITH ${name} AS (${query.sql}) SELECT ${list} FROM ${name}`
      : `SELECT ${list} FROM (${query.sql}) AS ${name}`;
  const inner = `(SELECT ${list} FROM ${source.table.name})`;
  const rest = query.text(query.all, [[source.spans.source, `${asCte ? name : inner} AS ${source.name.text}`]]);
  return asCte ? `WITH ${name} AS ${inner}${/^WITH /.test(rest) ? `, ${rest.slice(5)}` : ` ${rest}`}` : rest;
}
