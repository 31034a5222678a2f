"""Invented sensor readings, for the benchmarks of single connectors.

A row depends only on its number. So the expected answers come from the query that generates the
rows, and never from a stored copy.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

import peer
from checksums import Layout
from report import BenchError

LAYOUT = Layout(
    name="readings",
    key=("device", "seq"),
    columns={
        "device": "bigint",
        "seq": "int",
        "celsius": "double",
        "healthy": "boolean",
        "note": "varchar",
        "serviced": "date",
        "taken_at": "timestamp",
    },
)
SCHEMA = pa.schema(
    {
        "device": pa.int64(),
        "seq": pa.int32(),
        "celsius": pa.float64(),
        "healthy": pa.bool_(),
        "note": pa.string(),
        "serviced": pa.date32(),
        "taken_at": pa.timestamp("us"),
    }
)
ROWS_A_DEVICE = 10
# Keys of one length let a sample tell the size of a whole file.
FIRST_DEVICE = 1_000_000_000
SAMPLE_ROWS = 10_000
ROWS_AT_ONCE = 2_000


def relation(rows: int) -> str:
    """The first rows, as DuckDB's SQL. Doubles are quarters, so their sums are exact."""
    return f"""(
        SELECT {FIRST_DEVICE} + n // {ROWS_A_DEVICE} AS device,
            (n % {ROWS_A_DEVICE})::int AS seq,
            (n * 7919 % 601 - 100) / 4 AS celsius,
            n % 7 != 0 AS healthy,
            'note ' || left(sha256(n::varchar), 8 + n % 41) AS note,
            DATE '2020-01-01' + (n * 31 % 1826)::int AS serviced,
            TIMESTAMP '2025-01-01' + to_seconds(n * 13 % 31536000) AS taken_at
        FROM range({rows}) AS numbers(n))"""


def devices(rows: int) -> range:
    """The keys that the first rows have."""
    return range(FIRST_DEVICE, FIRST_DEVICE + (rows - 1) // ROWS_A_DEVICE + 1)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder in vlake's cache, since the system's temporary one may be held in memory."""
    with tempfile.TemporaryDirectory(prefix="bench-", dir=os.environ["VLAKE_CACHE"]) as folder:
        yield Path(folder).resolve()


def write(path: Path, rows: int, form: str) -> None:
    """Write the first rows in a format of DuckDB's `COPY`, which its options may follow."""
    _copy(f"FROM {relation(rows)}", path, form)


def write_csv(path: Path, rows: int) -> None:
    """Write the first rows under a header."""
    write(path, rows, "csv, HEADER")


def write_json(path: Path, rows: int) -> None:
    """Write an object a line. Times are numbers, which Cassandra reads alike in every zone."""
    _copy(f"SELECT * REPLACE (epoch_ms(taken_at) AS taken_at) FROM {relation(rows)}", path, "json")


def as_text(rows: str) -> Iterator[list[tuple[str, ...]]]:
    """A relation's rows, some at a time, with every value as text."""
    with peer.connect() as engine:
        engine.execute(f"SELECT COLUMNS(*)::varchar FROM {rows}")
        while some := engine.fetchmany(ROWS_AT_ONCE):
            yield some


def from_tabs(printed: bytes) -> list[pa.RecordBatch]:
    """The readings that a client has printed, a line each, with tabs between their values."""
    try:
        table = csv.read_csv(
            pa.BufferReader(printed),
            csv.ReadOptions(column_names=SCHEMA.names),
            csv.ParseOptions(delimiter="\t"),
            csv.ConvertOptions(column_types=SCHEMA),
        )
    except pa.ArrowInvalid as error:
        raise BenchError(f"a client did not print readings: {error}") from error
    return list(table.to_batches())


def rows_in_csv(megabytes: int) -> int:
    """How many rows make a file of this size."""
    with scratch_folder() as folder:
        sample = folder / "sample.csv"
        write_csv(sample, SAMPLE_ROWS)
        return megabytes * 10**6 * SAMPLE_ROWS // sample.stat().st_size


def _copy(query: str, path: Path, form: str) -> None:
    with peer.connect() as engine:
        engine.execute(f"COPY ({query}) TO {peer.literal(path)} (FORMAT {form})")
