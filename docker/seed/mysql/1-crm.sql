-- The customer records of an invented coffee wholesaler. All of it is sample data.
SET NAMES utf8mb4;

CREATE TABLE customers (
  id           INT PRIMARY KEY,
  name         VARCHAR(80) NOT NULL,
  email        VARCHAR(120) NOT NULL UNIQUE COMMENT 'Where order confirmations go',
  phone        VARCHAR(20),
  region       VARCHAR(10) NOT NULL COMMENT 'Sales region: north, south, east or west',
  signed_up_on DATE NOT NULL
) COMMENT 'Businesses that buy from the shop';

CREATE TABLE tickets (
  id          INT PRIMARY KEY,
  customer_id INT NOT NULL,
  order_id    INT COMMENT 'The id of an order in the shop, if the ticket is about one',
  subject     VARCHAR(200) NOT NULL,
  priority    ENUM('low', 'normal', 'high') NOT NULL,
  opened_at   DATETIME NOT NULL,
  closed_at   DATETIME,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
) COMMENT 'Support requests';

INSERT INTO customers VALUES
  (1, 'Acorn Café', 'orders@acorn.example', '+1-202-555-0110', 'south', '2023-01-11'),
  (2, 'Birch Bakery', 'orders@birch.example', '+1-202-555-0111', 'west', '2023-02-18'),
  (3, 'Cedar Books', 'orders@cedar.example', '+1-202-555-0112', 'west', '2023-03-09'),
  (4, 'Dune Hostel', 'orders@dune.example', '+1-202-555-0113', 'east', '2023-03-20'),
  (5, 'Elm Street Deli', 'orders@elm.example', NULL, 'west', '2023-04-29'),
  (6, 'Fjord Kiosk', 'orders@fjord.example', '+1-202-555-0115', 'east', '2023-05-07'),
  (7, 'Gull''s Nest Inn', 'orders@gull.example', '+1-202-555-0116', 'west', '2023-06-03'),
  (8, 'Heron Studio', 'orders@heron.example', '+1-202-555-0117', 'west', '2023-07-07'),
  (9, 'Iris Tearoom', 'orders@iris.example', '+1-202-555-0118', 'east', '2023-07-13'),
  (10, 'Juniper Canteen', 'orders@juniper.example', '+1-202-555-0119', 'north', '2023-08-22'),
  (11, 'Kestrel Cycles', 'orders@kestrel.example', NULL, 'south', '2023-09-14'),
  (12, 'Lark Library', 'orders@lark.example', '+1-202-555-0121', 'south', '2023-10-01'),
  (13, 'Maple Diner', 'orders@maple.example', '+1-202-555-0122', 'north', '2023-10-13'),
  (14, 'Nettle Grocers', 'orders@nettle.example', '+1-202-555-0123', 'north', '2023-11-11'),
  (15, 'Otter Boathouse', 'orders@otter.example', '+1-202-555-0124', 'south', '2023-11-28'),
  (16, 'Pebble Bistro', 'orders@pebble.example', '+1-202-555-0125', 'east', '2024-01-06'),
  (17, 'Quince Pantry', 'orders@quince.example', NULL, 'south', '2024-01-16'),
  (18, 'Rowan Hotel', 'orders@rowan.example', '+1-202-555-0127', 'north', '2024-02-13'),
  (19, 'Süßholz Stube', 'orders@suessholz.example', '+1-202-555-0128', 'north', '2024-03-11'),
  (20, 'Thistle Theatre', 'orders@thistle.example', '+1-202-555-0129', 'east', '2024-03-25');

INSERT INTO tickets VALUES
  (1, 5, 1009, 'Wrong item in the box', 'low', '2024-10-19 15:36:00', '2024-10-20 18:36:00'),
  (2, 7, 1017, 'Wrong item in the box', 'high', '2024-11-23 19:01:00', '2024-11-25 14:01:00'),
  (3, 9, 1018, 'Wrong item in the box', 'normal', '2024-11-25 09:44:00', '2024-11-26 17:44:00'),
  (4, 3, NULL, 'Question about wholesale prices', 'normal', '2024-11-30 14:13:00', '2024-12-01 02:13:00'),
  (5, 16, 1022, 'Copy of the invoice, please', 'normal', '2024-12-10 18:22:00', '2024-12-11 20:22:00'),
  (6, 5, 1024, 'Where is my order?', 'high', '2024-12-17 17:18:00', '2024-12-20 13:18:00'),
  (7, 17, 1028, 'Copy of the invoice, please', 'normal', '2025-01-01 13:16:00', '2025-01-01 21:16:00'),
  (8, 8, 1029, 'Change of delivery address', 'normal', '2025-01-08 13:39:00', '2025-01-09 06:39:00'),
  (9, 6, NULL, 'Question about wholesale prices', 'normal', '2025-01-24 12:13:00', '2025-01-25 20:13:00'),
  (10, 10, 1039, 'Where is my order?', 'high', '2025-02-25 15:23:00', '2025-02-27 07:23:00'),
  (11, 11, 1045, 'Parcel arrived damaged', 'high', '2025-03-21 15:04:00', '2025-03-24 04:04:00'),
  (12, 13, 1049, 'Parcel arrived damaged', 'high', '2025-04-09 15:31:00', '2025-04-12 11:31:00'),
  (13, 16, 1051, 'Wrong item in the box', 'low', '2025-04-13 12:40:00', NULL),
  (14, 16, NULL, 'Question about wholesale prices', 'normal', '2025-04-15 10:18:00', NULL),
  (15, 7, 1053, 'Where is my order?', 'low', '2025-04-19 13:27:00', NULL);

ANALYZE TABLE customers, tickets;
