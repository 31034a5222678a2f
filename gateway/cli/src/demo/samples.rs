//! The demo's sources: a small wholesaler's orders, customers and shipments. All of it is made up.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use parquet::arrow::ArrowWriter;

const CUSTOMERS: &str = "id,name,region,email
1,Harbour Café,north,orders@harbour.example
2,Fjord Bakery,north,hello@fjord.example
3,Olive Deli,south,buying@olive.example
4,Dune Hotel,west,kitchen@dune.example
5,Birch Canteen,north,office@birch.example
6,Lantern Tea House,east,tea@lantern.example
";

/// Orders 1 to 30 are from 2024, and 31 to 60 from 2025.
const SHOP: &str = "
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT NOT NULL, price DECIMAL(10, 2) NOT NULL);
INSERT INTO products VALUES (1, 'Espresso beans', 18.50), (2, 'Green tea', 9.25), (3, 'Oat milk', 2.75), (4, 'Paper cups', 6.00);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL, product_id INTEGER NOT NULL REFERENCES products,
  quantity INTEGER NOT NULL, total DECIMAL(10, 2) NOT NULL, ordered_on DATE NOT NULL);
WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 60)
INSERT INTO orders
SELECT i, i * 5 % 13 % 6 + 1, p.id, i * 7 % 11 + 1, (i * 7 % 11 + 1) * p.price, date('2024-01-01', (i * 12) || ' days')
FROM n JOIN products p ON p.id = i * 3 % 7 % 4 + 1;";

const CARRIERS: [&str; 3] = ["Hare Express", "Pigeon Post", "Tortoise Freight"];

pub fn write(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("crm"))?;
    fs::write(folder.join("crm/customers.csv"), CUSTOMERS)?;
    rusqlite::Connection::open(folder.join("shop.db"))?.execute_batch(SHOP)?;
    for (year, orders) in [(2024, 1..=30), (2025, 31..=60)] {
        let carriers =
            StringArray::from_iter_values(orders.clone().map(|order: i64| CARRIERS[order as usize % 3]));
        let days = Int64Array::from_iter_values(
            orders.clone().map(|order| 1 + order % 3 * 2 + order * order % 17 / 4),
        );
        let shipments = RecordBatch::try_from_iter([
            ("order_id", Arc::new(Int64Array::from_iter_values(orders)) as ArrayRef),
            ("carrier", Arc::new(carriers)),
            ("days", Arc::new(days)),
        ])?;
        let partition = folder.join(format!("logistics/shipments/year={year}"));
        fs::create_dir_all(&partition)?;
        let mut writer =
            ArrowWriter::try_new(File::create(partition.join("part-0.parquet"))?, shipments.schema(), None)?;
        writer.write(&shipments)?;
        writer.close()?;
    }
    Ok(())
}
