// A small sales database in which every text of the other region's rows holds MARKER.

export const MARKER = 'Zyzzyva';

const TABLES = `
  CREATE TABLE products (id INTEGER PRIMARY KEY, title VARCHAR(40));
  CREATE TABLE reps (id INTEGER PRIMARY KEY, email VARCHAR(60), region VARCHAR(20));
  CREATE TABLE payroll (id INTEGER PRIMARY KEY, note VARCHAR(40));
  CREATE TABLE accounts (id INTEGER PRIMARY KEY, label VARCHAR(40), region VARCHAR(20), rep_id INTEGER, code VARCHAR(40),
    FOREIGN KEY (rep_id) REFERENCES reps (id));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, account_id INTEGER, placed_on DATE, amount INTEGER, state VARCHAR(40),
    code VARCHAR(40), FOREIGN KEY (account_id) REFERENCES accounts (id));
  CREATE TABLE items (id INTEGER PRIMARY KEY, order_id INTEGER, product_id INTEGER, amount INTEGER, code VARCHAR(40),
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (product_id) REFERENCES products (id));
  CREATE VIEW totals AS SELECT label, sum(amount) AS total FROM accounts JOIN orders ON account_id = accounts.id GROUP BY label;
  INSERT INTO products VALUES (1, 'Anvil'), (2, 'Bellows');
  INSERT INTO reps VALUES (1, 'Ann@example.com', 'north'), (2, 'bo@example.com', 'south'), (3, 'cy@example.com', 'north');`;

/** The rows of the north have ids under 100, amounts above 0, and codes that are numbers. */
export const NORTH = `${TABLES}
  INSERT INTO accounts VALUES (1, 'Acme', 'north', 1, '10'), (2, 'Birch', 'north', 3, '20'), (3, 'Cedar', 'north', NULL, NULL);
  INSERT INTO orders VALUES (1, 1, '2026-01-10', 100, 'paid', '1'), (2, 1, '2026-02-10', 50, 'open', '2'),
    (3, 2, '2026-02-11', 7, 'paid', '3'), (4, 2, NULL, NULL, NULL, NULL);
  INSERT INTO items VALUES (1, 1, 1, 2, '5'), (2, 1, 2, 3, '6'), (3, 3, NULL, 4, '7');`;

export const ALL_REGIONS = `${NORTH}
  INSERT INTO payroll VALUES (100, '${MARKER} bonus');
  INSERT INTO accounts VALUES (100, '${MARKER} Corp', 'south', 2, '${MARKER}'), (101, '${MARKER} Ltd', NULL, NULL, '${MARKER}');
  INSERT INTO orders VALUES (100, 100, '2026-02-12', 9000, '${MARKER}', '${MARKER}'), (101, NULL, '2026-03-01', 0, '${MARKER}', '${MARKER}'),
    (102, 100, '2026-01-12', 0, 'paid', '${MARKER}');
  INSERT INTO items VALUES (100, 100, 1, 0, '${MARKER}'), (101, NULL, 2, 0, '${MARKER}'), (102, 101, 2, 0, '${MARKER}');`;
