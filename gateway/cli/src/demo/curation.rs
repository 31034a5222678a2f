//! What a steward would have added to the demo's catalog: descriptions, tags, a view and templates. Its joins across
//! sources are found at once, and left for the visitor to confirm.

use anyhow::Result;
use reqwest::Method;
use serde_json::json;

use crate::client::Client;

const CUSTOMER_ORDERS: &str =
    "SELECT c.name AS customer, c.region, p.name AS product, o.quantity, o.total, o.ordered_on
FROM shop.orders o
JOIN shop.products p ON p.id = o.product_id
JOIN crm.customers c ON c.id = o.customer_id";

const SLOW_SHIPMENTS: &str = "SELECT s.carrier, count(*) AS shipments, sum(o.total) AS worth
FROM logistics.shipments s
JOIN shop.orders o ON o.id = s.order_id
WHERE s.days >= $days AND o.ordered_on >= $since
GROUP BY s.carrier
ORDER BY shipments DESC";

pub async fn add(admin: &Client, best_customers: &str) -> Result<()> {
    let parameters = json!([
        {"name": "days", "type": "integer", "default": 5, "description": "The fewest days in transit"},
        {"name": "since", "type": "date", "default": "2024-01-01", "description": "The first day of orders"},
    ]);
    let saved = [
        ("tags", "trade", json!({"label": "Trade"})),
        ("tags", "sales", json!({"label": "Sales", "broader": "trade"})),
        ("tags", "delivery", json!({"label": "Delivery", "broader": "trade"})),
        (
            "views",
            "customer_orders",
            json!({"sql": CUSTOMER_ORDERS, "description": "Each order with its customer and product"}),
        ),
        (
            "templates",
            "best-customers",
            json!({"sql": best_customers, "description": "Who spends most, from a database, a CSV file and Parquet files"}),
        ),
        (
            "templates",
            "slow-shipments",
            json!({"sql": SLOW_SHIPMENTS, "description": "Late deliveries by carrier", "parameters": parameters}),
        ),
    ];
    for (kind, name, body) in saved {
        admin.call(Method::PUT, &["v1", kind, name], Some(&body)).await?;
    }
    let datasets = [
        ("shop.orders", "One row for each order that the shop has taken", "shop-team", "sales"),
        ("shop.products", "What the shop sells, with list prices", "shop-team", "sales"),
        ("crm.customers", "Cafés, hotels and canteens that buy from the shop", "sales-team", "sales"),
        (
            "logistics.shipments",
            "How each order travelled, and how long it took",
            "logistics-team",
            "delivery",
        ),
    ];
    for (name, description, owner, tag) in datasets {
        let body = json!({"description": description, "owner": owner, "tags": [tag]});
        admin.call(Method::PATCH, &["v1", "datasets", name], Some(&body)).await?;
    }
    admin.call(Method::POST, &["v1", "relationships", "find"], None).await.map(drop)
}
