// Made-up orders in which nothing changes but by chance, until a test plants a change.

const DAY_MS = 86_400_000;
export const REGIONS = ['north', 'south', "o'west", 'east'];
const CHANNELS = ['web', 'web', 'web', 'app', 'app', 'phone'];
const PRODUCTS = ['chair', 'desk', 'lamp', 'shelf', 'sofa', 'rug', 'bed', 'stool'];

export const ORDERS_FILE = `
metrics:
  revenue: { table: orders, sum: cents * 0.01, time: placed_on }
  order_count: { table: orders, count: '*', time: placed_on }
  return_count: { table: orders, count: '*', where: is_returned = 1, time: placed_on }
  order_value: { table: orders, average: cents * 0.01, time: placed_on }
  return_rate: { formula: 100.0 * return_count / order_count }
  kept_rate: { formula: 1 - return_count / order_count }
  kept_orders: { formula: order_count - return_count }
  products: { table: orders, count_distinct: product, time: placed_on }
  cash: { table: orders, sum: cents, time: placed_on, balance: last }
  largest_order: { table: orders, max: cents, time: placed_on }
`;

/** Numbers from 0 to 1, by the Lehmer generator. */
export function seededRandom(seed) {
  let state = (seed * 7_654_321) % 2_147_483_647;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}

/** Each shape gives one day's orders. */
export const SHAPES = {
  'single orders': (random, order) => Array.from({ length: 20 + random() * 40 }, () => order()),
  'a few huge orders': (random, order) =>
    Array.from({ length: 20 + random() * 40 }, () => order({ cents: Math.round(1000 / random() ** 0.8) })),
  'orders in bursts': (random, order) =>
    Array.from({ length: 5 + random() * 10 }, () => Array(1 + Math.floor(random() * 9)).fill(order())).flat(),
  'one total a day': (random, order) =>
    REGIONS.map((store, at) =>
      order({ store, channel: 'web', product: 'all', cents: Math.round((at + 2) * 10_000 * (0.9 + random() * 0.2)) }),
    ),
};

/** Orders from January 2025 on. `plant` may change an order, or give other orders in its place. */
export function makeOrders({ seed = 1, days = 90, shape = 'single orders', plant = (order) => order } = {}) {
  const random = seededRandom(seed);
  const pick = (items) => items[Math.floor(random() * items.length)];
  return Array.from({ length: days }, (_, at) => {
    const day = new Date(Date.UTC(2025, 0, 1) + at * DAY_MS).toISOString().slice(0, 10);
    const order = (given) => ({
      day,
      store: pick(REGIONS),
      channel: pick(CHANNELS),
      product: pick(PRODUCTS),
      cents: 1000 + Math.floor(random() * 4000),
      isReturned: random() < 0.2,
      ...given,
    });
    return SHAPES[shape](random, order).flatMap((one) => plant(one, random));
  }).flat();
}

/** SQL for the same orders. */
export function ordersSql(options) {
  const orders = makeOrders(options);
  const text = (value) => (value === null ? 'NULL' : `'${value.replaceAll("'", "''")}'`);
  const rows = orders.map(
    ({ store, channel, product, cents, isReturned, day }, id) =>
      `(${id}, ${REGIONS.indexOf(store)}, ${text(channel)}, '${product}', ${cents}, ${Number(isReturned)}, '${day}')`,
  );
  return `
    CREATE TABLE stores (id INTEGER PRIMARY KEY, region VARCHAR(10));
    CREATE TABLE orders (
      id INTEGER PRIMARY KEY, store_id INTEGER, channel VARCHAR(30), product VARCHAR(10), cents INTEGER,
      is_returned INTEGER, placed_on DATE, FOREIGN KEY (store_id) REFERENCES stores (id));
    INSERT INTO stores VALUES ${REGIONS.map((region, id) => `(${id}, ${text(region)})`).join()};
    INSERT INTO orders VALUES ${rows.join()};`;
}
