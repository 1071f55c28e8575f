CREATE TABLE customer (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT NOT NULL,
  email TEXT,
  password_hash TEXT
);
INSERT INTO customer (name, country) VALUES
  ('Harbour Cycles', 'Ireland'), ('Vento Norte', 'Portugal'), ('Polder Riders', 'Netherlands'),
  ('Kadakas Tours', 'Estonia'), ('Burren Trails', 'Ireland'), ('Douro Rodas', 'Portugal'),
  ('Dijk en Duin', 'Netherlands'), ('Liffey Couriers', 'Ireland'), ('Saare Matk', 'Estonia'),
  ('Alfama Bikes', 'Portugal'), ('Gracht Express', 'Netherlands');
UPDATE customer SET email = 'customer' || id || '@example.com', password_hash = hex('not a real hash ' || id);

CREATE TABLE product (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  category TEXT NOT NULL,
  price INTEGER NOT NULL
);
INSERT INTO product (name, category, price) VALUES
  ('City bike', 'bikes', 640), ('Cargo bike', 'bikes', 2150), ('Helmet', 'safety', 55), ('Front light', 'safety', 24),
  ('Chain lock', 'safety', 38), ('Pannier', 'luggage', 72), ('Basket', 'luggage', 29);

CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  ordered_on DATE NOT NULL,
  customer_id INTEGER NOT NULL REFERENCES customer (id),
  product_id INTEGER NOT NULL REFERENCES product (id),
  quantity INTEGER NOT NULL,
  total INTEGER NOT NULL,
  status TEXT NOT NULL
);
-- An order every third day of 2025 and 2026. The arithmetic scatters them the same way on every machine.
WITH RECURSIVE counter (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counter WHERE n < 243),
scattered AS (SELECT n, n * n * 7919 % 1009 AS mix FROM counter)
INSERT INTO orders
SELECT n, date('2024-12-31', (n * 3) || ' days'), mix % 11 + 1, product.id, mix % 5 + 1, (mix % 5 + 1) * price,
  CASE WHEN n > 238 THEN 'open' WHEN mix % 13 = 0 THEN 'cancelled' ELSE 'delivered' END
FROM scattered JOIN product ON product.id = mix % 7 + 1;
