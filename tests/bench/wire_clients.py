"""Clients of the PostgreSQL protocol and of Flight SQL, which read a result for `protocols`."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import psycopg
import pyarrow as pa
import pyarrow.csv
from adbc_driver_flightsql import dbapi

from checksums import Layout
from report import BenchError
from servers import Database

FETCH_ROWS = 10_000
BLOCK_BYTES = 2**20


@contextmanager
def flight(port: int, token: str) -> Iterator["Flight"]:
    """A signed-in ADBC connection to a gateway on this machine."""
    header = {"adbc.flight.sql.authorization_header": f"Bearer {token}"}
    try:
        with dbapi.connect(f"grpc://127.0.0.1:{port}", header, autocommit=True) as connection:
            yield Flight(connection)
    except (dbapi.Error, pa.ArrowException) as error:
        raise BenchError(f"Flight SQL failed: {error}") from error


@dataclass(frozen=True)
class Flight:
    """The ADBC driver."""

    connection: Any

    def batches(self, sql: str) -> Iterator[pa.RecordBatch]:
        """The answer to a query, batch by batch."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            yield from cursor.fetch_record_batch()


@dataclass(frozen=True)
class Psycopg:
    """psycopg, which turns every value into a Python object."""

    binary: bool

    def count(self, server: Database, table: Layout) -> int:
        """Read the table, and give the number of its rows."""
        return sum(len(rows) for _, rows in self._fetch(server, table))

    def batches(self, server: Database, table: Layout) -> Iterator[pa.RecordBatch]:
        """The values that `count` reads, in Arrow."""
        for names, rows in self._fetch(server, table):
            yield pa.record_batch([pa.array(column) for column in zip(*rows, strict=True)], names)

    def _fetch(self, server: Database, table: Layout) -> Iterator[tuple[list[str], list[Any]]]:
        try:
            with server.cursor() as cursor:
                cursor.execute(f"SELECT * FROM {table.name}", binary=self.binary)
                names = [column.name for column in cursor.description]
                while rows := cursor.fetchmany(FETCH_ROWS):
                    yield names, rows
        except psycopg.Error as error:
            raise BenchError(f"psycopg failed to read {table.name}: {error}") from error


class Psql:
    """The psql that VLAKE_PSQL names, writing CSV into a pipe."""

    def count(self, server: Database, table: Layout) -> int:
        """Read the table, and give the number of its rows. No value may hold a line break."""
        with self._output(server, table) as csv:
            return sum(block.count(b"\n") for block in iter(lambda: csv.read(BLOCK_BYTES), b"")) - 1

    def batches(self, server: Database, table: Layout) -> Iterator[pa.RecordBatch]:
        """The values that `count` reads, in Arrow."""
        decimals = [name for name, sql in table.columns.items() if sql.startswith("decimal")]
        types = pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(decimals, pa.decimal128(15, 2))
        )
        with self._output(server, table) as csv:
            text = csv.read()
        yield from pyarrow.csv.read_csv(pa.py_buffer(text), convert_options=types).to_batches()

    @contextmanager
    def _output(self, server: Database, table: Layout) -> Iterator[IO[bytes]]:
        # The password stays out of the command line, which other accounts can read.
        env = {f"PG{part.upper()}": str(value) for part, value in server.login().items()}
        env["PGSSLMODE"] = "disable"
        sql = f"SELECT * FROM {table.name}"
        command = [os.environ["VLAKE_PSQL"], "--no-psqlrc", "--no-password", "--csv", "-c", sql]
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=errors) as psql:
                assert psql.stdout
                yield psql.stdout
            if psql.returncode != 0:
                errors.seek(0)
                said = errors.read().decode(errors="replace").strip()
                raise BenchError(f"psql exited with status {psql.returncode}: {said}")
