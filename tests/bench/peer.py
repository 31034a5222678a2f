"""DuckDB, the engine that the gateway is measured against."""

from collections.abc import Iterator, Mapping
from importlib import resources

import duckdb
import pyarrow as pa

from servers import Database

VERSION: str = duckdb.__version__

# Of the order of DuckDB's own row groups, so that it pays little for each batch.
BATCH_ROWS = 65_536


def connect() -> duckdb.DuckDBPyConnection:
    """An engine in memory that never fetches an extension."""
    engine = duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    )
    engine.execute("SET enable_progress_bar = false")
    return engine


def load(engine: duckdb.DuckDBPyConnection, extension: str) -> None:
    """Load an extension from its Python package."""
    folder = resources.files(f"duckdb_extension_{extension}") / "extensions" / f"v{VERSION}"
    engine.execute(f"LOAD {literal(folder / f'{extension}.duckdb_extension')}")


class Peer:
    """DuckDB with databases attached by name through their scanners, one of each kind at most."""

    def __init__(self, databases: Mapping[str, Database]) -> None:
        self._engine = connect()
        # The gateway keeps no order among its splits either, and with these two settings
        # DuckDB's threads need not wait for each other or for the consumer.
        self._engine.execute("SET preserve_insertion_order = false")
        self._engine.execute("SET streaming_buffer_size = '64MB'")
        for name, database in databases.items():
            self._attach(name, database)

    def _attach(self, name: str, database: Database) -> None:
        load(self._engine, f"{database.kind}_scanner")
        target = database.url
        if database.kind == "mysql":
            login = ", ".join(f"{key} {literal(value)}" for key, value in database.login().items())
            self._engine.execute(f"CREATE TEMPORARY SECRET (TYPE mysql, {login})")
            target = ""
        self._engine.execute(
            f"ATTACH {literal(target)} AS {name} (TYPE {database.kind}, READ_ONLY)"
        )

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        """An answer, batch by batch."""
        yield from self._engine.execute(sql).to_arrow_reader(BATCH_ROWS)

    def fetch(self, sql: str) -> pa.Table:
        """A whole answer."""
        return self._engine.execute(sql).to_arrow_table()

    def interrupt(self) -> None:
        """Make the query that another thread is running fail."""
        self._engine.interrupt()

    def close(self) -> None:
        """Release the connections to the servers."""
        self._engine.close()


def literal(value: object) -> str:
    """A value as a string in DuckDB's SQL."""
    return "'" + str(value).replace("'", "''") + "'"
