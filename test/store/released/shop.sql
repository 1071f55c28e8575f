CREATE TABLE sales_eu (amount INTEGER); INSERT INTO sales_eu VALUES (60), (40);
CREATE TABLE sales_us (amount INTEGER); INSERT INTO sales_us VALUES (800);
CREATE TABLE deal (owner TEXT, worth INTEGER, margin INTEGER); INSERT INTO deal VALUES ('Dana', 71, 7), ('Bo', 52, 5);
