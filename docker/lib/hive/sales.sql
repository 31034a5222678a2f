-- The sample tables of the lab's Hive. Hive itself writes every file.
CREATE DATABASE sales COMMENT 'Sample tables in every format';
USE sales;

-- Every primitive type, with the same rows in each format.
CREATE EXTERNAL TABLE types_orc (
  id int COMMENT 'The number of the row', c_tinyint tinyint, c_smallint smallint, c_int int, c_bigint bigint,
  c_float float, c_double double, c_decimal decimal(10,2), c_string string, c_varchar varchar(20), c_char char(5),
  c_boolean boolean, c_date date, c_timestamp timestamp, c_binary binary
) COMMENT 'Every primitive type' STORED AS ORC;
INSERT INTO types_orc VALUES
  (1, 1, 2, 3, 4, 1.5, 2.25, 12.34, 'espresso', 'arabica', 'ab', true,
    '2024-02-29', '2024-02-29 12:34:56.789', unhex('636F66666565')),
  (2, -128, -32768, -2147483648, -9223372036854775808, -0.1, -1.0E300, -99999999.99, '', '', '', false,
    '1969-12-31', '1969-12-31 23:59:58.5', unhex('')),
  (3, 127, 32767, 2147483647, 9223372036854775807, 3.0E38, 0.1, 99999999.99, 'São Tomé 珈琲 ☕', 'Zürich', 'çafés', true,
    '9999-12-31', '2038-01-19 03:14:08.123456789', unhex('00FF0A01')),
  (4, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (5, 0, 0, 0, 0, 0, 0, 0.5, ' a, "b" \\ c ', 'NULL', ' x', false,
    '1970-01-01', '1970-01-01 00:00:00', unhex('61'));
CREATE EXTERNAL TABLE types_text STORED AS TEXTFILE AS SELECT * FROM types_orc;
CREATE EXTERNAL TABLE types_parquet STORED AS PARQUET AS SELECT * FROM types_orc;
-- Avro has no integers smaller than int.
CREATE EXTERNAL TABLE types_avro STORED AS AVRO AS SELECT
  id, CAST(c_tinyint AS int) AS c_tinyint, CAST(c_smallint AS int) AS c_smallint, c_int, c_bigint, c_float, c_double,
  c_decimal, c_string, c_varchar, c_char, c_boolean, c_date, c_timestamp, c_binary
FROM types_orc;

-- Arrays, maps and structs.
CREATE EXTERNAL TABLE nested_orc (
  id int, tags array<string>, stock map<string,int>, address struct<city:string,zip:int>,
  items array<struct<sku:string,sizes:array<int>>>
) STORED AS ORC;
INSERT INTO nested_orc SELECT id,
  CASE id WHEN 1 THEN array('dark', 'fair') WHEN 2 THEN array('é', NULL, '') END,
  CASE id WHEN 1 THEN map('north', 3, 'south', 4) WHEN 2 THEN map('west', CAST(NULL AS int)) END,
  CASE id WHEN 1 THEN named_struct('city', 'Lyon', 'zip', 69001)
    WHEN 2 THEN named_struct('city', CAST(NULL AS string), 'zip', 0) END,
  CASE id WHEN 1 THEN array(named_struct('sku', 'a', 'sizes', array(250, 500)), named_struct('sku', 'b', 'sizes', array(1)))
    WHEN 2 THEN array(named_struct('sku', 'c', 'sizes', array(2))) END
FROM types_orc WHERE id <= 3;
CREATE EXTERNAL TABLE nested_text STORED AS TEXTFILE AS SELECT * FROM nested_orc;
CREATE EXTERNAL TABLE nested_parquet STORED AS PARQUET AS SELECT * FROM nested_orc;
CREATE EXTERNAL TABLE nested_avro STORED AS AVRO AS SELECT * FROM nested_orc;

-- Days on which the Julian and Gregorian calendars differ, in a partition for each format.
CREATE EXTERNAL TABLE old_dates (id int, c_date date, c_timestamp timestamp) PARTITIONED BY (format string)
  STORED AS TEXTFILE;
INSERT INTO old_dates PARTITION (format = 'text') VALUES
  (1, '1500-03-01', '1500-03-01 12:00:00'), (2, '1582-10-15', '1582-10-15 00:00:00');
ALTER TABLE old_dates SET FILEFORMAT PARQUET;
INSERT INTO old_dates PARTITION (format = 'parquet') SELECT id, c_date, c_timestamp FROM old_dates WHERE format = 'text';
ALTER TABLE old_dates SET FILEFORMAT ORC;
INSERT INTO old_dates PARTITION (format = 'orc') SELECT id, c_date, c_timestamp FROM old_dates WHERE format = 'text';

-- Partitions: with NULL keys, with a value that is escaped in its path, elsewhere and in another format, and empty.
CREATE EXTERNAL TABLE orders (id int, amount decimal(10,2)) PARTITIONED BY (year int, region string)
  STORED AS TEXTFILE;
ALTER TABLE orders ADD PARTITION (year = 2023, region = 'north')
  LOCATION '${hiveconf:hive.metastore.warehouse.external.dir}/archive/old-orders';
INSERT INTO orders PARTITION (year = 2023, region = 'north') VALUES (1, 10.00);
ALTER TABLE orders SET FILEFORMAT PARQUET;
INSERT INTO orders PARTITION (year, region) VALUES
  (2, 20.50, 2024, 'north'), (3, 30.25, 2024, 'north'), (4, 40.00, 2024, 'south'),
  (5, 50.75, 2025, 'Asia/Pacific rim'), (6, 60.00, 2025, NULL), (7, NULL, NULL, 'south');
ALTER TABLE orders ADD PARTITION (year = 2026, region = 'north');

-- Columns that changed between the first row and the second.
CREATE EXTERNAL TABLE added_parquet (id int, name string) STORED AS PARQUET;
INSERT INTO added_parquet VALUES (1, 'before');
CREATE EXTERNAL TABLE added_orc STORED AS ORC AS SELECT * FROM added_parquet;
CREATE EXTERNAL TABLE added_text STORED AS TEXTFILE AS SELECT * FROM added_parquet;
CREATE EXTERNAL TABLE renamed_parquet STORED AS PARQUET AS SELECT * FROM added_parquet;
CREATE EXTERNAL TABLE renamed_orc STORED AS ORC AS SELECT * FROM added_parquet;
ALTER TABLE added_parquet ADD COLUMNS (score int);
ALTER TABLE added_orc ADD COLUMNS (score int);
ALTER TABLE added_text ADD COLUMNS (score int);
ALTER TABLE renamed_parquet CHANGE name label string;
ALTER TABLE renamed_orc CHANGE name label string;
FROM (SELECT 2 AS id, 'after' AS name, 7 AS score) later
  INSERT INTO added_parquet SELECT id, name, score
  INSERT INTO added_orc SELECT id, name, score
  INSERT INTO added_text SELECT id, name, score
  INSERT INTO renamed_parquet SELECT id, name
  INSERT INTO renamed_orc SELECT id, name;

-- Hive writes no header, so this one is a row of an earlier table, whose file stays.
CREATE EXTERNAL TABLE with_header (id string, name string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|';
INSERT INTO with_header VALUES ('id', 'name'), ('1', 'mocha'), ('2', NULL), ('3', 'flat, white');
DROP TABLE with_header;
CREATE EXTERNAL TABLE with_header (id int, name string) ROW FORMAT DELIMITED FIELDS TERMINATED BY '|'
  TBLPROPERTIES ('skip.header.line.count' = '1');

CREATE EXTERNAL TABLE bucketed (id int, name string) CLUSTERED BY (id) INTO 3 BUCKETS STORED AS ORC;
INSERT INTO bucketed VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f');

-- Tables whose files are not simply their rows.
CREATE TABLE acid (id int, name string) STORED AS ORC TBLPROPERTIES ('transactional' = 'true');
INSERT INTO acid VALUES (1, 'kept'), (2, 'deleted');
DELETE FROM acid WHERE id = 2;

CREATE TABLE insert_only (id int, name string) STORED AS PARQUET
  TBLPROPERTIES ('transactional' = 'true', 'transactional_properties' = 'insert_only');
INSERT INTO insert_only VALUES (1, 'first');
INSERT INTO insert_only VALUES (2, 'second');

CREATE VIEW big_orders AS SELECT id, amount, year FROM orders WHERE amount > 30;

-- It only has the marks of a Kudu table: there is no Kudu to read.
CREATE EXTERNAL TABLE in_kudu (id int, name string) TBLPROPERTIES ('kudu.table_name' = 'sales.in_kudu');
!mark sales in_kudu storage_handler org.apache.hadoop.hive.kudu.KuduStorageHandler;
