-- An invented freight and warehousing company: no name or figure in it is real.
-- Model-written test data, deterministic, for MariaDB 10.11 and MySQL 8; fills the current database.
CREATE TABLE seq (n INT PRIMARY KEY);
INSERT INTO seq WITH RECURSIVE k(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM k WHERE i < 69)
SELECT a.i * 70 + b.i + 1 FROM k a CROSS JOIN k b;

CREATE TABLE calendar (cal_date DATE PRIMARY KEY, cal_year INT NOT NULL, cal_quarter INT NOT NULL, cal_month INT NOT NULL, is_weekend TINYINT NOT NULL);
INSERT INTO calendar SELECT d, YEAR(d), QUARTER(d), MONTH(d), WEEKDAY(d) >= 5
FROM (SELECT DATE('2024-12-31') + INTERVAL n DAY AS d FROM seq WHERE n <= 1095) x;

CREATE TABLE depots (depot_id INT PRIMARY KEY, depot_name VARCHAR(40) NOT NULL, region VARCHAR(20) NOT NULL, pallet_capacity INT NOT NULL);
INSERT INTO depots VALUES (1,'Chicago Hub','Midwest',5200),(2,'Columbus','Midwest',2100),(3,'Newark','Northeast',3600),
 (4,'Atlanta','Southeast',2800),(5,'Dallas-Fort Worth','Southwest',4100),(6,'Reno','West',1500),(7,'Tacoma','West',1900),(8,'Savannah','Southeast',2400);

CREATE TABLE employees (employee_id INT PRIMARY KEY, full_name VARCHAR(60) NOT NULL, job_title VARCHAR(30) NOT NULL, depot_id INT NULL, hired_on DATE NOT NULL,
 FOREIGN KEY (depot_id) REFERENCES depots (depot_id));
INSERT INTO employees SELECT n,
 CONCAT(ELT(1 + n % 8,'Ana','Ben','Chloe','Dev','Elif','Femi','Greta','Hugo'),' ',ELT(1 + n % 7,'Marsh','Okoro','Lindt','Patel','Quinn','Rossi','Sato')),
 IF(n <= 8,'Account Manager',ELT(1 + (CRC32(MD5(CONCAT('job',n))) % 3),'Dispatcher','Forklift Operator','Billing Clerk')),
 IF(n % 6 = 0,NULL,1 + (CRC32(MD5(CONCAT('ed',n))) % 7)), DATE('2025-01-02') + INTERVAL (CRC32(MD5(CONCAT('hire',n))) % 690) DAY FROM seq WHERE n <= 48;

CREATE TABLE carriers (carrier_id INT PRIMARY KEY, carrier_name VARCHAR(40) NOT NULL, transport_mode VARCHAR(20) NOT NULL);
INSERT INTO carriers VALUES (1,'Bluefinch Haulage','Road'),(2,'Ironvale Rail','Rail'),(3,'Kestrow Air Cargo','Air'),(4,'Marlow & Sons Trucking','Road'),
 (5,'Pinegate Express','Road'),(6,'Saltmere Lines','Ocean'),(7,'Tarnwick Intermodal','Rail'),(8,'Wrenfield Couriers','Road'),(9,'Yarrowby Freight','Road');

CREATE TABLE customers (customer_id INT PRIMARY KEY, customer_name VARCHAR(60) NOT NULL, industry VARCHAR(30) NULL, country VARCHAR(30) NOT NULL,
 account_manager_id INT NULL, credit_limit DECIMAL(10,2) NOT NULL, FOREIGN KEY (account_manager_id) REFERENCES employees (employee_id));
INSERT INTO customers SELECT n,
 CONCAT(ELT(1 + n % 13,'Alder','Brook','Cinder','Dune','Ember','Fallow','Gable','Heron','Ivory','Juniper','Kiln','Larch','Moss'),
  ELT(1 + n % 11,'field','stone','gate','wood','crest','ford','line','haven','ridge','point','dale'),' ',ELT(1 + (CRC32(MD5(CONCAT('sfx',n))) % 4),'Inc','LLC','Group','Supply')),
 ELT(1 + (CRC32(MD5(CONCAT('ind',n))) % 11),'Retail','Retail','Retail','Food & Beverage','Food & Beverage','Automotive','Automotive','Pharmaceuticals','Electronics','Electronics'),
 ELT(1 + (CRC32(MD5(CONCAT('cty',n))) % 14),'United States','United States','United States','United States','United States','United States','United States','USA','U.S.','Canada','Canada','Canada','Mexico','Mexico'),
 IF((CRC32(MD5(CONCAT('nam',n))) % 8) = 0,NULL,1 + (CRC32(MD5(CONCAT('am',n))) % 8)), 5000 * (1 + (CRC32(MD5(CONCAT('cl',n))) % 20)) FROM seq WHERE n <= 140;

CREATE TABLE shipments (shipment_id INT PRIMARY KEY, customer_id INT NOT NULL, origin_depot_id INT NOT NULL, dest_depot_id INT NULL, carrier_id INT NULL,
 service_level VARCHAR(20) NOT NULL, status VARCHAR(20) NULL, booked_at DATETIME NOT NULL, promised_date DATE NOT NULL, delivered_at DATETIME NULL,
 pallets INT NOT NULL, weight_kg INT NOT NULL, distance_km INT NOT NULL, freight_charge DECIMAL(10,2) NOT NULL,
 FOREIGN KEY (customer_id) REFERENCES customers (customer_id), FOREIGN KEY (origin_depot_id) REFERENCES depots (depot_id),
 FOREIGN KEY (dest_depot_id) REFERENCES depots (depot_id), FOREIGN KEY (carrier_id) REFERENCES carriers (carrier_id));
INSERT INTO shipments SELECT n, cust, org, IF((CRC32(MD5(CONCAT('nd',n))) % 4) = 0,NULL,1 + (org + (CRC32(MD5(CONCAT('dst',n))) % 6)) % 7), IF((CRC32(MD5(CONCAT('nc',n))) % 9) = 0,NULL,1 + (CRC32(MD5(CONCAT('car',n))) % 8)),
 ELT(1 + (CRC32(MD5(CONCAT('svc',n))) % 16),'Standard','Standard','Standard','Standard','Standard','Standard','Standard','Economy','Economy','Economy','Express','Express','Express','Next Day','Next Day','Next-Day'),
 CASE WHEN st < 6 THEN 'cancelled' WHEN st < 10 THEN NULL WHEN st < 12 THEN 'on_hold' WHEN arr >= '2026-12-01' THEN 'in_transit' ELSE 'delivered' END,
 b, DATE(b) + INTERVAL (4 + (CRC32(MD5(CONCAT('pr',n))) % 4)) DAY, IF(st < 12 OR arr >= '2026-12-01',NULL,arr),
 p, p * (180 + (CRC32(MD5(CONCAT('w',n))) % 620)), km, ROUND(90 + p * km * (0.07 + (CRC32(MD5(CONCAT('rate',n))) % 60) / 1000) + (CRC32(MD5(CONCAT('ct',n))) % 100) / 100,2)
FROM (SELECT y.*, b + INTERVAL (900 + (CRC32(MD5(CONCAT('tr',n))) % 9500)) MINUTE AS arr FROM
 (SELECT n, 1 + LEAST((CRC32(MD5(CONCAT('c1',n))) % 128),(CRC32(MD5(CONCAT('c2',n))) % 190)) AS cust, 1 + LEAST((CRC32(MD5(CONCAT('o1',n))) % 7),(CRC32(MD5(CONCAT('o2',n))) % 11)) AS org, (CRC32(MD5(CONCAT('st',n))) % 100) AS st, 1 + (CRC32(MD5(CONCAT('p',n))) % 22) AS p, 80 + (CRC32(MD5(CONCAT('km',n))) % 2400) AS km,
  TIMESTAMP('2025-01-01 06:00:00') + INTERVAL FLOOR((n - 1) * 699 / 4200) DAY + INTERVAL (CRC32(MD5(CONCAT('tod',n))) % 50400) SECOND AS b FROM seq WHERE n <= 4200) y) x;

CREATE TABLE surcharges (surcharge_id INT PRIMARY KEY, shipment_id INT NOT NULL, surcharge_type VARCHAR(30) NOT NULL, amount DECIMAL(8,2) NOT NULL,
 FOREIGN KEY (shipment_id) REFERENCES shipments (shipment_id));
INSERT INTO surcharges SELECT n, 1 + (CRC32(MD5(CONCAT('ss',n))) % 4200),
 ELT(1 + (CRC32(MD5(CONCAT('sty',n))) % 12),'Fuel','Fuel','Fuel','Fuel','Fuel','Detention','Detention','Liftgate','Liftgate','Lift gate','Residential','Hazardous Materials'),
 15 + (CRC32(MD5(CONCAT('sa',n))) % 24000) / 100 FROM seq WHERE n <= 3600;

CREATE TABLE invoices (invoice_id INT PRIMARY KEY, customer_id INT NOT NULL, issued_on DATE NOT NULL, due_on DATE NOT NULL, total_amount DECIMAL(12,2) NOT NULL,
 status VARCHAR(20) NULL, FOREIGN KEY (customer_id) REFERENCES customers (customer_id));
INSERT INTO invoices SELECT n, customer_id, d, d + INTERVAL 30 DAY, amt,
 CASE WHEN (CRC32(MD5(CONCAT('is',n))) % 25) = 0 THEN NULL WHEN (CRC32(MD5(CONCAT('is',n))) % 25) = 1 THEN 'disputed' WHEN (CRC32(MD5(CONCAT('is',n))) % 25) < 5 OR d > '2026-11-01' THEN 'open' ELSE 'paid' END
FROM (SELECT ROW_NUMBER() OVER (ORDER BY d, customer_id) AS n, g.* FROM
 (SELECT customer_id, LAST_DAY(delivered_at) AS d, SUM(freight_charge) AS amt FROM shipments WHERE delivered_at IS NOT NULL GROUP BY customer_id, LAST_DAY(delivered_at)) g) x;

CREATE TABLE invoice_shipments (invoice_id INT NOT NULL, shipment_id INT NOT NULL, PRIMARY KEY (invoice_id, shipment_id),
 FOREIGN KEY (invoice_id) REFERENCES invoices (invoice_id), FOREIGN KEY (shipment_id) REFERENCES shipments (shipment_id));
INSERT INTO invoice_shipments SELECT i.invoice_id, s.shipment_id FROM shipments s JOIN invoices i ON i.customer_id = s.customer_id AND i.issued_on = LAST_DAY(s.delivered_at);

CREATE TABLE payments (payment_id INT PRIMARY KEY, invoice_id INT NOT NULL, received_at DATETIME NOT NULL, method VARCHAR(20) NOT NULL, amount DECIMAL(12,2) NOT NULL);
INSERT INTO payments SELECT ROW_NUMBER() OVER (ORDER BY t, invoice_id, part), invoice_id, t,
 ELT(1 + (CRC32(MD5(CONCAT('pm',n))) % 10),'ACH','ACH','ACH','ACH','Wire Transfer','Wire Transfer','Credit Card','Check','Check','Cheque'),
 CASE WHEN invoice_id % 4 > 0 THEN total_amount WHEN part = 1 THEN ROUND(total_amount / 2,2) ELSE total_amount - ROUND(total_amount / 2,2) END
FROM (SELECT y.*, TIMESTAMP(issued_on) + INTERVAL (1 + CRC32(MD5(CONCAT('pd',n))) % IF(issued_on > '2026-10-01',30,52)) DAY + INTERVAL (28800 + (CRC32(MD5(CONCAT('pt',n))) % 36000)) SECOND AS t FROM
 (SELECT i.invoice_id, i.issued_on, i.total_amount, q.n AS part, i.invoice_id * 2 + q.n AS n FROM invoices i CROSS JOIN (SELECT 1 AS n UNION ALL SELECT 2) q
  WHERE i.status = 'paid' AND (q.n = 1 OR i.invoice_id % 4 = 0)) y) x;

CREATE TABLE claims (claim_id INT, shipment_id INT, reason VARCHAR(30), claimed_amount VARCHAR(20), filed_date VARCHAR(10), outcome VARCHAR(20));
INSERT INTO claims SELECT ROW_NUMBER() OVER (ORDER BY s.delivered_at, n), s.shipment_id,
 ELT(1 + (CRC32(MD5(CONCAT('cr',n))) % 9),'Water damage','Water damage','Water-damage','Crushed','Crushed','Shortage','Shortage','Late delivery','Theft'),
 FORMAT(60 + (CRC32(MD5(CONCAT('ca',n))) % 420000) / 100,2), DATE_FORMAT(s.delivered_at + INTERVAL (1 + (CRC32(MD5(CONCAT('cf',n))) % 6)) DAY,'%m/%d/%Y'),
 ELT(1 + (CRC32(MD5(CONCAT('co',n))) % 6),'approved','approved','approved','rejected','rejected')
FROM seq JOIN shipments s ON s.shipment_id = 1 + (CRC32(MD5(CONCAT('cs',n))) % 4200) WHERE n <= 420 AND s.delivered_at < '2026-11-25';

CREATE TABLE stock_snapshots (snapshot_date DATE NOT NULL, depot_id INT NOT NULL, storage_zone VARCHAR(20) NOT NULL, pallets_on_hand INT NOT NULL, stock_value DECIMAL(12,2) NOT NULL,
 PRIMARY KEY (snapshot_date, depot_id, storage_zone), FOREIGN KEY (depot_id) REFERENCES depots (depot_id));
INSERT INTO stock_snapshots SELECT cal_date, depot_id, ELT(z,'Ambient','Chilled','Frozen'), q, q * (700 + z * 150 + (CRC32(MD5(CONCAT('sv',n))) % 90))
FROM (SELECT y.*, FLOOR(pallet_capacity * (ELT(z,38,14,8) + depot_id + (CRC32(MD5(CONCAT('sq',n))) % 60) / 10) / 110) AS q FROM
 (SELECT c.cal_date, d.depot_id, d.pallet_capacity, s.n AS z, TO_DAYS(c.cal_date) * 100 + d.depot_id * 10 + s.n AS n FROM calendar c CROSS JOIN depots d CROSS JOIN seq s
  WHERE s.n <= 3 AND d.depot_id <= 7 AND WEEKDAY(c.cal_date) = 0 AND c.cal_date <= '2026-11-30') y) x;

DROP TABLE seq;
