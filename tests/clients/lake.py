"""The lake that the tests read.

`shop` is PostgreSQL, with shop.sql and a table for each type in the schema `samples`. `crm` and
`secret_vault` are SQLite.

The group `staff` reads all of it. The group `analysts` sees nothing that is named "secret", only
the customers of their own `region`, and `email` masked.
"""

import sqlite3
from contextlib import closing
from pathlib import Path

from samples import SAMPLES

SQLITE = {
    "crm": """
        CREATE TABLE tickets (id INTEGER PRIMARY KEY, customer_id INTEGER, subject TEXT);
        INSERT INTO tickets VALUES (1, 1, 'Late'), (2, 2, 'Stale'), (3, 1, 'Thanks');""",
    "secret_vault": "CREATE TABLE keys (id INTEGER PRIMARY KEY)",
}

VIEWS = [
    {
        "name": "customer_tickets",
        "description": "Tickets with their customers",
        "sql": """SELECT t.id, c.name, c.email, t.subject
            FROM crm.tickets t JOIN shop.customers c ON c.id = t.customer_id""",
    },
    {"name": "secret_keys", "sql": "SELECT id FROM secret_vault.keys"},
]


def policy(name, effect, on, to="analysts", **fields):
    return {"name": name, "effect": effect, "to": [to], "on": on, **fields}


CUSTOMERS = {"dataset": "shop.customers"}
POLICIES = [
    policy("staff-read", "allow", {"store": "default"}, to="staff"),
    policy("read-shop", "allow", {"source": "shop"}),
    policy("read-crm", "allow", {"source": "crm"}),
    policy("no-audits", "deny", {"dataset": "shop.secret_audits"}),
    policy("no-plans", "deny", {"dataset": "shop.secret_plans.mergers"}),
    policy("no-code", "deny", CUSTOMERS, columns=["secret_code"]),
    policy("no-serial", "deny", {"dataset": "shop.cards"}, columns=["secret_serial"]),
    policy("mask-email", "mask", CUSTOMERS, columns=["email"], mask="last4"),
    policy("own-region", "filter", CUSTOMERS, rows="region = user_attribute('region')"),
]


def seed(source):
    run = source.connection.execute
    run(Path(__file__).with_name("shop.sql").read_text())
    for sample in SAMPLES:
        run(f"CREATE TABLE {sample.table} (n integer, v {sample.declared})")
        for row in enumerate([*sample.values, None]):
            run(f"INSERT INTO {sample.table} VALUES (%s, %s)", row)


def register(gateway, source):
    sources = [{"name": "shop", "url": source.url}]
    for name, script in SQLITE.items():
        path = gateway.files / f"{name}.db"
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
        sources.append({"name": name, "url": f"sqlite://{path}"})
    labels = {"tags": ["core"], "column_tags": {"email": ["personal"]}}
    lake = {
        "name": "lake",
        "sources": sources,
        "tags": [{"name": "core"}, {"name": "personal"}],
        "policies": POLICIES,
        "views": VIEWS,
    }
    gateway.admin.call("POST /v1/apply", lake)
    gateway.admin.call("PATCH /v1/datasets/shop.customers", labels)
