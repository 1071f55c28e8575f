import { describe, expect, test } from 'vitest';
import { inBatches } from '../../src/answer/why/batches.ts';
import { breakDown, goDeeper } from '../../src/answer/why/breakdown.ts';
import { Figure, totalsOf } from '../../src/answer/why/figure.ts';
import { metricSubject } from '../../src/answer/why/metric-subject.ts';
import { whyQuery } from '../../src/metrics/language/macro.ts';
import { booksOf } from '../metrics/shop.js';
import { viewOf } from '../support/database.js';
import { ENGINES, engineRig, WAREHOUSES } from '../support/engines.js';
import { seededRandom } from './orders.js';

const COLUMNS = ['channel', 'product', 'city', 'country', 'colour', 'brand', 'tier'];

/** Sales with too many cells for one scan. A city has one country, and some sales have no channel. */
function makeSales() {
  const random = seededRandom(3);
  const below = (count) => Math.floor(random() * count);
  return Array.from({ length: 13_000 }, (_, at) => {
    const city = below(60);
    return {
      channel: ['web', 'app', null][below(3)],
      product: `p${below(20)}`,
      city: `c${city}`,
      country: `n${city % 30}`,
      colour: `k${below(8)}`,
      brand: `b${below(12)}`,
      tier: `t${below(4)}`,
      cents: 1 + below(5000),
      day: `2025-0${at % 13 === 0 ? 1 : 2}-${10 + below(15)}`,
    };
  });
}

async function searchOf(engine, sales) {
  const literal = (value) => (typeof value === 'string' ? `'${value}'` : String(value));
  const rig = await engineRig(
    engine,
    `CREATE TABLE sales (${COLUMNS.map((name) => `${name} VARCHAR(9)`)}, cents INTEGER, sold_on DATE);
    INSERT INTO sales VALUES ${sales.map((sale) => `(${Object.values(sale).map(literal)})`)};`,
  );
  await booksOf(rig).metrics.import('metrics: { revenue: { table: sales, sum: cents, time: sold_on } }');
  const view = await viewOf(rig.database);
  const [call] = view.metrics.callsIn(whyQuery('revenue', '2025-01', '2025-02'));
  const subject = await metricSubject(view, call);
  return { view, subject, measures: new Figure(subject.components).measures, periods: call.comparison };
}

describe.each([...ENGINES, ...WAREHOUSES])('on $name', (engine) => {
  test('dimensions that are read in batches give every part of each segment once, with its exact sums', async () => {
    const sales = makeSales();
    const search = await searchOf(engine, sales);
    const found = await breakDown(search);
    const columnOf = ({ name }) => name.split('__').at(-1);
    const batches = found.batches.map(({ dimensions }) => dimensions.map(columnOf));
    expect(batches.length).toBeGreaterThan(1);
    expect(batches).toContainEqual(expect.arrayContaining(['city', 'country']));

    const nameOf = ({ conditions }) =>
      conditions.map(({ dimension, value }) => `${columnOf(dimension)}=${value?.text ?? null}`).join();
    // The first segments hold most of the rows, and the others hold few enough to be filtered.
    for (const names of [
      ['channel=null', 'channel=web', 'tier=t1', 'brand=b2'],
      ['product=p3', 'city=c7'],
    ]) {
      const expected = {};
      for (const sale of sales) {
        const own = COLUMNS.map((column) => `${column}=${sale[column]}`);
        for (const parent of names.filter((name) => own.includes(name)))
          for (const other of own.filter((name) => name !== parent)) {
            expected[`${parent},${other}`] ??= [0, 0];
            expected[`${parent},${other}`][Number(sale.day >= '2025-02')] += sale.cents;
          }
      }
      const parents = found.singles.filter((single) => names.includes(nameOf(single)));
      const parts = await goDeeper(search, found, parents);
      expect(parts).toHaveLength(Object.keys(expected).length);
      const sums = parts.map((part) => [nameOf(part), totalsOf(part).map(([{ sum }]) => sum)]);
      expect(Object.fromEntries(sums)).toEqual(expected);
    }
  });
});

test('batches are as few and as even as their cost allows', () => {
  const sizesOf = (...sizes) => inBatches(sizes, (some) => some.reduce((product, size) => product * size, 1));
  expect(sizesOf()).toEqual([[]]);
  expect(sizesOf(20, 20, 20)).toEqual([[20, 20, 20]]);
  expect(sizesOf(20, 20, 20, 20)).toEqual([
    [20, 20],
    [20, 20],
  ]);
});
