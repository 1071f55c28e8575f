-- An invented hotel chain: no hotel, person, company or figure here is real.
-- Model-written test data for SQLite; deterministic, covering 2025-01 to 2026-11.
CREATE TABLE hotels (id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT NOT NULL, country TEXT NOT NULL, stars INTEGER);
CREATE TABLE rooms (id INTEGER PRIMARY KEY, hotel_id INTEGER NOT NULL REFERENCES hotels(id), room_number INTEGER, room_type TEXT, rack_rate REAL);
CREATE TABLE companies (id INTEGER PRIMARY KEY, name TEXT NOT NULL, industry TEXT);
CREATE TABLE guests (id INTEGER PRIMARY KEY, full_name TEXT NOT NULL, country TEXT, loyalty_tier TEXT, company_id INTEGER REFERENCES companies(id), created_at TEXT);
CREATE TABLE bookings (id INTEGER PRIMARY KEY, guest_id INTEGER NOT NULL REFERENCES guests(id), hotel_id INTEGER NOT NULL REFERENCES hotels(id), room_id INTEGER REFERENCES rooms(id), channel TEXT, status TEXT, booked_at TEXT NOT NULL, check_in DATE, nights INTEGER, adults INTEGER, total_amount REAL);
CREATE TABLE payments (id INTEGER PRIMARY KEY, booking_id INTEGER NOT NULL REFERENCES bookings(id), paid_at DATETIME, method TEXT, amount REAL);
CREATE TABLE reviews (id INTEGER PRIMARY KEY, booking_id INTEGER, score INTEGER, submitted_at TEXT);
CREATE TABLE amenities (id INTEGER PRIMARY KEY, name TEXT UNIQUE, category TEXT);
CREATE TABLE hotel_amenities (hotel_id INTEGER REFERENCES hotels(id), amenity_id INTEGER REFERENCES amenities(id), PRIMARY KEY (hotel_id, amenity_id));
CREATE TABLE daily_hotel_status (snapshot_date TEXT, hotel_id INTEGER, rooms_total INTEGER, rooms_occupied INTEGER, deposit_balance REAL);
CREATE TABLE calendar (date TEXT PRIMARY KEY, year INTEGER, quarter INTEGER, month TEXT, is_weekend INTEGER);
CREATE TABLE supplier_invoices (id INTEGER PRIMARY KEY, hotel_id INTEGER, supplier TEXT, category TEXT, invoice_date TEXT, amount TEXT);
CREATE TEMP TABLE n AS
WITH RECURSIVE s(i, x) AS (SELECT 1, 20250101 UNION ALL SELECT i + 1, x * 48271 % 2147483647 FROM s WHERE i < 4000)
SELECT i, x * 16807 % 2147483647 AS a, x * 69621 % 2147483647 AS b, x * 39373 % 2147483647 AS c, x * 40692 % 2147483647 AS d FROM s;
INSERT INTO hotels VALUES (1,'The Larkmoor','London','United Kingdom',5),(2,'Casa Alvento','Lisbon','Portugal',4),(3,'Mirador del Tilo','Málaga','Spain',4),(4,'Heron Quay Inn','Edinburgh','United Kingdom',3),(5,'Palacio Verdal','Madrid','Spain',5),(6,'Ribeira Lantern','Porto','Portugal',3),(7,'Haus Eschenblick','München','Germany',4),(8,'Reedwater House','Amsterdam','Netherlands',4);
CREATE TEMP TABLE blocks (hotel_id, lo, size);
INSERT INTO blocks VALUES (1,1,70),(2,71,50),(3,121,40),(4,161,30),(5,191,24),(6,215,16),(7,231,10);
INSERT INTO rooms SELECT i, hotel_id, 101 + i - lo, CASE WHEN a % 10 < 5 THEN 'Standard Double' WHEN a % 10 < 7 THEN 'Single' WHEN a % 10 < 9 THEN 'Deluxe King' ELSE 'Junior Suite' END,
  CASE WHEN a % 10 < 5 THEN 90 WHEN a % 10 < 7 THEN 60 WHEN a % 10 < 9 THEN 140 ELSE 240 END + 35 * (stars - 2)
FROM n JOIN blocks ON i BETWEEN lo AND lo + size - 1 JOIN hotels h ON h.id = hotel_id;
INSERT INTO companies VALUES (1,'Brindle Analytics','Technology'),(2,'Corvane Pharma','Healthcare'),(3,'Dunmere Capital','Finance'),(4,'Eastwick Freight','Logistics'),(5,'Fennel Systems','Technology'),(6,'Garrow Mutual','Finance'),(7,'Halden Clinics',NULL),(8,'Ivory Gate Media','Media'),(9,'Juniper Rail','Logistics'),(10,'Kestrow Labs','Healthcare');
INSERT INTO guests SELECT i,
  json_extract('["Ana","Ben","Clara","Diego","Elin","Femi","Greta","Hugo","Ines","Jon","Kira","Luis","Maya","Nils","Olga","Piet","Rosa","Sam","Tara","Umar"]', '$[' || (i % 20) || ']') || ' ' || char(65 + i / 340) || '. ' ||
  json_extract('["Abbot","Brandt","Costa","Duarte","Evans","Ferrer","Gray","Hahn","Ibarra","Jones","Keller","Lopes","Moreau","Novak","Ortiz","Price","Reis"]', '$[' || (i % 17) || ']'),
  CASE WHEN a % 100 < 24 THEN 'United Kingdom' WHEN a % 100 < 28 THEN 'UK' WHEN a % 100 < 44 THEN 'Germany' WHEN a % 100 < 47 THEN 'germany' WHEN a % 100 < 62 THEN 'Spain' WHEN a % 100 < 75 THEN 'France' WHEN a % 100 < 85 THEN 'Portugal' WHEN a % 100 < 95 THEN 'United States' END,
  CASE WHEN b % 20 < 6 THEN 'Silver' WHEN b % 20 < 10 THEN 'Gold' WHEN b % 20 < 12 THEN 'Platinum' END,
  CASE WHEN c % 4 = 0 THEN 1 + d % 8 END, datetime('2025-01-01', '+' || (i * 50000 + d % 40000) || ' seconds')
FROM n WHERE i <= 1100;
CREATE TEMP TABLE seed AS SELECT n.*, 1 + a % 240 AS room, datetime('2025-01-02', '+' || (i * 16740 + b % 16000) || ' seconds') AS at, 1 + (c % 7) * (d % 3) / 2 AS nights FROM n WHERE i <= 3600;
INSERT INTO bookings SELECT i, 1 + b % min(1060, 1 + i * 3 / 10), r.hotel_id, CASE WHEN d % 100 BETWEEN 6 AND 95 THEN r.id END,
  CASE WHEN c % 100 < 38 THEN 'website' WHEN c % 100 < 72 THEN 'ota' WHEN c % 100 < 86 THEN 'phone' WHEN c % 100 < 95 THEN 'travel_agent' END,
  CASE WHEN d % 100 < 12 THEN 'cancelled' WHEN d % 100 < 16 THEN 'no_show' WHEN d % 100 < 20 THEN NULL WHEN at >= '2026-11-20' THEN 'confirmed' ELSE 'checked_out' END,
  at, min(date(at, '+' || (a % 37) || ' days'), '2026-11-30'), nights, 1 + b % 3, round(nights * r.rack_rate * (80 + c % 41) / 100.0, 2)
FROM seed JOIN rooms r ON r.id = room;
INSERT INTO payments (booking_id, paid_at, method, amount)
SELECT k.id, CASE p WHEN 1 THEN k.booked_at ELSE max(k.booked_at, datetime(k.check_in, '+' || (50000 + a % 30000) || ' seconds')) END,
  CASE WHEN (b + p) % 31 < 18 THEN 'Credit Card' WHEN (b + p) % 31 < 20 THEN 'credit card' WHEN (b + p) % 31 < 25 THEN 'Bank Transfer' WHEN (b + p) % 31 < 30 THEN 'Cash' ELSE 'Cash ' END,
  round(k.total_amount * CASE WHEN p = 1 THEN 0.3 WHEN a % 11 < 4 THEN 0.7 ELSE 1 END, 2)
FROM bookings k JOIN n ON i = k.id JOIN (SELECT 1 AS p UNION ALL SELECT 2)
WHERE (p = 1 AND a % 11 < 4) OR (p = 2 AND coalesce(k.status, 'checked_out') = 'checked_out') ORDER BY 2, 1;
INSERT INTO reviews (booking_id, score, submitted_at)
SELECT k.id, CASE WHEN b % 23 > 0 THEN min(10, 3 + c % 6 + k.hotel_id % 4) END, datetime(k.check_in, '+' || nights || ' days', '+' || (40000 + d % 40000) || ' seconds')
FROM bookings k JOIN n ON i = k.id WHERE status = 'checked_out' AND a % 13 < 5 AND check_in < '2026-11-23' ORDER BY 3;
INSERT INTO amenities VALUES (1,'Swimming Pool','Wellness'),(2,'Spa','Wellness'),(3,'Gym','Wellness'),(4,'Restaurant','Dining'),(5,'Rooftop Bar','Dining'),(6,'Parking','Transport'),(7,'Airport Shuttle','Transport');
INSERT INTO hotel_amenities SELECT h.id, m.id FROM hotels h, amenities m WHERE (h.id * 3 + m.id * m.id + h.id * m.id) % 7 < h.stars AND h.id < 8;
INSERT INTO calendar SELECT t, strftime('%Y', t), (strftime('%m', t) + 2) / 3, strftime('%Y-%m', t), strftime('%w', t) IN ('0', '6')
FROM (SELECT date('2024-12-31', '+' || i || ' days') AS t FROM n WHERE i <= 1095);
INSERT INTO daily_hotel_status SELECT date('2024-12-31', '+' || i || ' days'), hotel_id, size, size * (68 - hotel_id * 4 + (a / hotel_id) % 36) / 100, round(size * (90 + i / 20.0) + (b / hotel_id) % 90000 / 100.0, 2)
FROM n, blocks WHERE i <= 699;
INSERT INTO supplier_invoices SELECT i, CASE WHEN a % 9 > 0 THEN 1 + b % 7 END,
  json_extract('["Snowfold Linen","Orchard Row Foods","Voltmere Energy","Tapwright Repairs","Copperpot Drinks"]', '$[' || (c % 5) || ']'),
  json_extract('["Laundry","Food & Beverage","Utilities","Maintenance","Food & Beverage"]', '$[' || (c % 5) || ']'),
  strftime('%m/%d/%Y', '2025-01-01', '+' || (i * 698 / 900) || ' days'), printf('%,d.%02d', 80 + d % 3400, a % 100)
FROM n WHERE i <= 900;
DROP TABLE n; DROP TABLE blocks; DROP TABLE seed;
