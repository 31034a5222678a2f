"""A table that Datasette serves in pages, and a plain client that follows and parses them."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pyarrow as pa

import race
import readings
import rest
from trial import SCRATCH, WHOLE, Reader, Trial, sizes, with_options

PAGE_ROWS = 1000
# SQLite has no booleans.
COLUMNS = readings.LAYOUT.columns | {"healthy": "int"}


@contextmanager
def trials(rows: int) -> Iterator[list[Trial]]:
    """Write the tables into the SQLite file that the lab serves."""
    base = os.environ["VLAKE_LAB_API"]
    options = {
        "records": "rows",
        "next": "next_url",
        "columns": ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items()),
        **{f"{table}.path": _path(table) for table in sizes(rows)},
    }
    first = base + _path(WHOLE)
    client = Reader(
        lambda: map(pa.RecordBatch.from_pylist, _pages(first)),
        lambda: race.timed(lambda: sum(map(len, _pages(first)))),
    )
    with closing(sqlite3.connect(os.environ["VLAKE_LAB_API_FILE"], timeout=30)) as database:
        try:
            for table, count in sizes(rows).items():
                _load(database, f"{SCRATCH}_{table}", count)
            url = with_options(f"api+{base}", options)
            yield [Trial("JSON API", url, rows, {"Python's `json`": client})]
        finally:
            for table in sizes(rows):
                database.execute(f"DROP TABLE IF EXISTS {SCRATCH}_{table}")


def _path(table: str) -> str:
    return f"api/{SCRATCH}_{table}.json?_shape=objects&_nocount=1&_size={PAGE_ROWS}"


def _load(database: sqlite3.Connection, table: str, rows: int) -> None:
    # The columns' types turn text into numbers.
    columns = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(COLUMNS))})"
    relation = f"(SELECT * REPLACE (healthy::int AS healthy) FROM {readings.relation(rows)})"
    with database:
        database.execute(f"CREATE TABLE {table} ({columns})")
        for some in readings.as_text(relation):
            database.executemany(insert, some)


def _pages(url: str | None) -> Iterator[list[dict[str, Any]]]:
    while url:
        page = json.loads(rest.send("GET", url))
        yield page["rows"]
        url = page["next_url"]
