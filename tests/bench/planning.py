"""Planning one query in a gateway with a large catalog, and in one with nothing else."""

import sqlite3
from contextlib import closing
from pathlib import Path

import gateway
import latency
from client import Client
from report import BenchError

TURNS = 200
WARM_UP = 20
LARGE, EMPTY = "in this catalog", "in an empty catalog"

_FILE = "shop.db"
_TABLES = """
    CREATE TABLE customers (id integer PRIMARY KEY, name text);
    CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, price integer);
    INSERT INTO customers VALUES (1, 'a'), (2, 'b');
    INSERT INTO orders VALUES (1, 1, 5), (2, 1, 20), (3, 2, 30);"""
_SQL = (
    "EXPLAIN SELECT c.name, sum(o.price) FROM shop.orders o"
    " JOIN shop.customers c ON c.id = o.customer_id WHERE o.price > 10 GROUP BY c.name"
)


def prepare(admin: Client, folder: Path) -> Client:
    """Make and register the source, and give a user who may read it."""
    with closing(sqlite3.connect(folder / _FILE)) as database:
        database.executescript(_TABLES)
    return _analyst(admin, folder)


def time_plans(analyst: Client, folder: Path) -> dict[str, list[float]]:
    """The seconds in the analyst's gateway and in a new one, which take turns."""
    with gateway.fresh("--allow-files", str(folder)) as empty:
        users = {LARGE: analyst, EMPTY: _analyst(empty.client, folder)}
        requests = {name: (user, latency.query(user, _SQL)) for name, user in users.items()}
        answers = latency.in_turns(requests, TURNS, WARM_UP)
    for name, own in answers.items():
        if not all(latency.table(body).num_rows for body, _ in own):
            raise BenchError(f"{_SQL} gives no plan {name}")
    return {name: [elapsed for _, elapsed in own] for name, own in answers.items()}


def _analyst(admin: Client, folder: Path) -> Client:
    url = (folder / _FILE).as_uri().replace("file:", "sqlite:", 1)
    return gateway.analyst(admin, {"shop": url})
