"""A large CSV file, clean and in a local dialect: time against DataFusion's reader and DuckDB."""

import math
import os
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import datafusion
import duckdb
import pyarrow as pa

import gateway
import order_lines
import peer
import race
import readings
from client import Client
from options import CSV_MEGABYTES, Options
from report import SECONDS, BenchError, Results, Row, progress, ratio

SOURCE = "disk"
CLEAN, LOCAL = "vlake, clean file", "vlake, local copy"
BASELINE = "DataFusion, clean file"
MAX_RATIOS = {CLEAN: 1.1, LOCAL: 1.5}
DUCKDB_LOCAL = "decimal_separator = ',', encoding = 'latin-1'"
# Only for DuckDB, which reads the decimals as doubles.
TOLERANCE = 1e-9

# Every column must be parsed. Costlier aggregates, such as checksums, would hide the reading.
AGGREGATES = [
    "count(*)",
    *(f"sum({name})" for name in ("order_key", "part_key", "supplier_key", "line_number")),
    *(f"sum({name})" for name in ("quantity", *order_lines.DECIMALS)),
    *(f"max({name})" for name in ("shipped", "promised", "received")),
    *(f"sum(length({name}))" for name in ("flag", "ship_mode", "remark")),
    # The city that sorts last has an accent, so this shows a wrong encoding.
    "max(city)",
]
NOTE = (
    "The local copy of the CSV file has semicolons, decimal commas, CRLF and Windows-1252. The"
    " readers ran in turns after a warm-up, aggregated every column, and were checked against the"
    f" generator's answer. vlake had no options. DataFusion {metadata.version('datafusion')} had"
    f" the types that vlake inferred. DuckDB {peer.VERSION} had no options for the clean file and"
    f" `{DUCKDB_LOCAL}` for the copy, whose letters are the same in Latin-1. It read the decimals"
    " as doubles, and its time includes detecting the dialect and the types."
)

# Gives the answer to the query over one file.
_Reader = Callable[[], list[pa.RecordBatch]]


def measure(options: Options, results: Results) -> None:
    """Write the two files, measure, and remove them."""
    progress(f"Writing {options.csv_megabytes:,} MB of CSV, and a copy in a local dialect")
    with readings.scratch_folder() as folder:
        count = order_lines.rows_in(options.csv_megabytes, folder)
        clean, local = folder / "clean.csv", folder / "european.csv"
        order_lines.write_local(local, count)
        order_lines.write_clean(clean, count)
        with peer.connect() as engine:
            [expected] = engine.execute(_query(order_lines.relation(count))).fetchall()
        # Otherwise the dirty pages would be written out during the timed runs.
        os.sync()
        title = f"csv: {clean.stat().st_size / 1e6:,.0f} MB, {count:,} rows"
        times = _race(clean, local, expected, options.runs, results.faults)

    rows = [Row(f"{title}, {reader}", SECONDS.spread(runs)) for reader, runs in times.items()]
    for reader, most in MAX_RATIOS.items():
        if reader in times and BASELINE in times:
            over = ratio(times[reader], times[BASELINE])
            name = f"csv: time of {reader}, over that of {BASELINE}"
            rows.append(Row(name, f"{over:.2f}", f"at most {most}", over <= most))
    full_size = options.csv_megabytes == CSV_MEGABYTES
    results.rows += rows if full_size else [row.without_target() for row in rows]


def _query(relation: str) -> str:
    return f"SELECT {', '.join(AGGREGATES)} FROM {relation}"


def _race(
    clean: Path, local: Path, expected: tuple[Any, ...], runs: int, faults: list[str]
) -> dict[str, list[float]]:
    """The times of the readers that were always right. The others add to the faults."""
    progress("Scanning the CSV files")
    with gateway.fresh("--allow-files", str(clean.parent)) as lake, peer.connect() as engine:
        lake.client.add_source(SOURCE, clean.parent.as_uri())
        [first, *_] = lake.client.query(f"SELECT * FROM {SOURCE}.{clean.stem} LIMIT 1")
        context = datafusion.SessionContext()
        context.register_csv(clean.stem, clean, schema=first.schema)
        readers: dict[str, _Reader] = {
            CLEAN: partial(_vlake, lake.client, clean),
            LOCAL: partial(_vlake, lake.client, local),
            BASELINE: lambda: context.sql(_query(clean.stem)).collect(),
            "DuckDB, clean file": partial(_duckdb, engine, peer.literal(clean)),
            "DuckDB, local copy": partial(
                _duckdb, engine, f"{peer.literal(local)}, {DUCKDB_LOCAL}"
            ),
        }

        def run(name: str) -> float | None:
            try:
                batches, elapsed = race.timed(readers[name])
                _require(batches, expected)
            except (BenchError, duckdb.Error) as error:
                faults.append(f"csv, {name}: {error}")
                return None
            return elapsed

        times = race.in_turns({name: partial(run, name) for name in readers}, runs)
    return {name: own for name, own in times.items() if len(own) == runs}


def _vlake(client: Client, path: Path) -> list[pa.RecordBatch]:
    return list(client.query(_query(f"{SOURCE}.{path.stem}")))


def _duckdb(engine: duckdb.DuckDBPyConnection, arguments: str) -> list[pa.RecordBatch]:
    return list(engine.execute(_query(f"read_csv({arguments})")).to_arrow_reader())


def _require(batches: list[pa.RecordBatch], expected: tuple[Any, ...]) -> None:
    found = [value for batch in batches for row in batch.to_pylist() for value in row.values()]
    if len(found) != len(expected):
        raise BenchError(f"the answer has {len(found)} values, not {len(expected)}")
    for aggregate, value, right in zip(AGGREGATES, found, expected, strict=True):
        close = isinstance(value, float) and math.isclose(value, right, rel_tol=TOLERANCE)
        if value != right and not close:
            raise BenchError(f"{aggregate} is {value}, not {right}")
