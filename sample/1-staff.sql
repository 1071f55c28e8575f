-- Every row of the sample is invented.
CREATE TABLE department (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT NOT NULL,
  employees INTEGER NOT NULL
);
INSERT INTO department VALUES
  (1, 'Buying', 'Lisbon', 14),
  (2, 'Warehouse', 'Rotterdam', 62),
  (3, 'Support', 'Lisbon', 27),
  (4, 'Finance', 'Dublin', 9),
  (5, 'Marketing', 'Dublin', 12),
  (6, 'Repairs', 'Rotterdam', 18),
  (7, 'Engineering', 'Tallinn', 31);

CREATE TABLE head (
  id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  age INTEGER NOT NULL,
  department_id INTEGER NOT NULL REFERENCES department (id)
);
INSERT INTO head VALUES
  (1, 'Marisa Quental', 58, 1),
  (2, 'Joris Veldkamp', 63, 2),
  (3, 'Amara Nwosu', 39, 3),
  (4, 'Declan Furey', 56, 4),
  (5, 'Yuki Hanamura', 44, 5),
  (6, 'Ottilie Brandsma', 61, 6),
  (7, 'Taavi Kuusik', 47, 7);
