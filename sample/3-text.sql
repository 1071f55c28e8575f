-- Text that has to be read, for BlendSQL.
CREATE TABLE ticket (
  id INTEGER PRIMARY KEY,
  opened_on DATE NOT NULL,
  customer_id INTEGER NOT NULL REFERENCES customer (id),
  message TEXT NOT NULL
);
INSERT INTO ticket (opened_on, customer_id, message) VALUES
  ('2026-11-03', 2, 'My card was charged twice for one order. Please refund the second payment.'),
  ('2026-11-09', 5, 'The front light stopped working after a ride in the rain.'),
  ('2026-11-17', 8, 'Our parcel has been at the depot for a week. When will it arrive?'),
  ('2026-11-24', 3, 'The invoice shows the wrong VAT rate, so we cannot pay it yet.'),
  ('2026-12-01', 1, 'The brakes on the new cargo bike squeal and barely hold.'),
  ('2026-12-08', 10, 'Does the helmet come in a size that fits a child?'),
  ('2026-12-14', 4, 'We were promised a discount, but the bill has the full price.'),
  ('2026-12-21', 7, 'The courier left the basket at the house next door.');

CREATE VIRTUAL TABLE handbook USING fts5 (title, content, tokenize = 'trigram');
INSERT INTO handbook VALUES
  ('Returns', 'Unused goods can be sent back within 45 days of delivery. Helmets cannot be returned once unpacked.'),
  ('Warranty', 'Bike frames are covered for five years. Lights, locks and bags are covered for two years.'),
  ('Rotterdam site', 'The Rotterdam site was a coffee store until 2019. It has our only test track, on the roof.'),
  ('Lisbon office', 'The Lisbon office opened in 2021, above a tile workshop. The canteen is known for its soup.'),
  ('Tallinn office', 'The Tallinn office has a sauna and a cold room, where batteries are tried at minus 25 degrees.');
