-- The source `shop`. Whatever analysts may not see has "secret" in its name or its comment.
CREATE TABLE customers (
    id integer PRIMARY KEY,
    name text NOT NULL,
    email text,
    region text,
    secret_code text UNIQUE
);
COMMENT ON TABLE customers IS 'Everyone who buys coffee';
COMMENT ON COLUMN customers.name IS 'As on the café''s sign';
COMMENT ON COLUMN customers.secret_code IS 'A secret number';
INSERT INTO customers VALUES
    (1, 'Ada', 'ada@example.com', 'north', 'a1'),
    (2, 'Bo', 'bo@example.org', 'south', 'b2'),
    (3, 'Cy', NULL, 'north', 'c3'),
    (4, 'Di', 'di@example.net', 'north', NULL);

CREATE TABLE secret_audits (id integer PRIMARY KEY, customer_id integer REFERENCES customers);
COMMENT ON TABLE secret_audits IS 'Kept secret';
INSERT INTO secret_audits VALUES (1, 1);

CREATE TABLE orders (
    id bigint PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    total numeric(10, 2),
    placed_at timestamptz,
    audit_id integer REFERENCES secret_audits
);
COMMENT ON TABLE orders IS 'One row for each order';
COMMENT ON COLUMN orders.total IS 'With tax';
INSERT INTO orders VALUES
    (10, 1, 12.50, '2025-01-15 10:00Z', 1),
    (11, 1, 7.25, '2025-01-31 23:30Z', NULL),
    (12, 2, 100.00, '2025-02-10 08:00Z', NULL),
    (13, 3, 0.99, '2025-07-01 12:00Z', NULL);

-- The key's order is not the columns'.
CREATE TABLE order_items (
    line smallint,
    order_id bigint REFERENCES orders,
    kilos double precision,
    PRIMARY KEY (order_id, line)
);
INSERT INTO order_items VALUES (1, 10, 0.5), (2, 10, 1), (1, 12, 8);

-- One key holds a denied column, and the other refers to one.
CREATE TABLE cards (
    holder text,
    secret_serial integer,
    code text REFERENCES customers (secret_code),
    PRIMARY KEY (holder, secret_serial)
);

CREATE VIEW order_totals AS SELECT customer_id, count(*) AS orders FROM orders GROUP BY 1;
COMMENT ON VIEW order_totals IS 'Orders by customer';

CREATE SCHEMA sales;
CREATE TABLE sales.returns (
    id integer PRIMARY KEY,
    order_id bigint,
    line smallint,
    FOREIGN KEY (order_id, line) REFERENCES order_items (order_id, line)
);
INSERT INTO sales.returns VALUES (1, 10, 2);
CREATE TABLE sales."Price List" ("Blend Name" text PRIMARY KEY, "select" integer);
INSERT INTO sales."Price List" VALUES ('House', 9);

CREATE SCHEMA secret_plans;
CREATE TABLE secret_plans.mergers (id integer);

-- samples.py adds a table for each type.
CREATE SCHEMA samples;
CREATE TYPE samples.roast AS ENUM ('light', 'dark');
CREATE TABLE samples.far_years (day date, moment timestamp, instant timestamptz);
INSERT INTO samples.far_years VALUES
    ('0044-03-15 BC', '0001-12-31 23:59:59.5 BC', '0044-03-15 12:00Z BC'),
    ('12345-01-01', '12345-01-01 00:00', '12345-01-01 00:00Z');

CREATE SCHEMA trials;
CREATE VIEW trials.slow AS SELECT 1 AS n FROM pg_sleep(600);
CREATE VIEW trials.endless AS SELECT generate_series(1, 1000000000000) AS n, repeat('x', 500) AS pad;
CREATE VIEW trials.numbers AS SELECT generate_series(1, 20000) AS n;
CREATE VIEW trials.fails_soon AS SELECT n, 1 / (50 - n) AS ratio FROM generate_series(1, 60) AS n;
CREATE VIEW trials.fails_late AS
    SELECT n, 1 / (70000 - n) AS ratio FROM generate_series(1, 80000) AS n;
