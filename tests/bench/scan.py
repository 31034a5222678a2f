"""A whole table into Arrow: time against DuckDB, and the gateway's memory."""

import statistics
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

import pyarrow as pa

import checksums
import gateway
import tpch
from options import Options
from peer import Peer
from report import BenchError, Row, progress, seconds
from servers import Database

MAX_RATIO = 1.2
MAX_MEGABYTES = 500
# Two fresh gateways differ by this much from the allocator and thread timing alone.
NOISE_SHARE = 0.1
NOISE_MEGABYTES = 20
# The slow client stalls for as long as a whole scan takes, then reads this many times slower.
SLOWDOWN = 3


@dataclass(frozen=True)
class _Scan:
    table: tpch.Table
    database: Database
    expected: dict[str, int]

    @property
    def sql(self) -> str:
        return f"SELECT * FROM {self.table.source}.{self.table.name}"

    @property
    def rows(self) -> int:
        return self.expected[checksums.ROWS]

    def require_rows(self, reader: str, rows: int) -> None:
        if rows != self.rows:
            raise BenchError(f"{reader} read {rows} rows of {self.table.name}, not {self.rows}")


def measure(table: tpch.Table, options: Options) -> list[Row]:
    """Load the table if need be, check both readers' answers, and measure them."""
    database = tpch.load(table, options.scale)
    progress(f"Checking the answers for {table.name}")
    scan = _Scan(table, database, checksums.of_server(database, table))
    times = _race(scan, options.runs)
    ours = statistics.median(times["vlake"])
    ratio = ours / statistics.median(times["DuckDB"])
    progress(f"Measuring the gateway's memory for {table.name}")
    fast = _peak_megabytes(scan, stall=0)
    slow = _peak_megabytes(scan, stall=max(ours, 1))
    allowed = fast + max(fast * NOISE_SHARE, NOISE_MEGABYTES)

    def row(what: str, result: str, target: str, met: bool) -> Row:
        if table is tpch.LINEITEM and options.scale == 1:
            return Row(f"{table.name}: {what}", result, target, met)
        return Row(f"{table.name}: {what}", result)

    title = f"{table.name}: {scan.rows:,} rows from {database.product} into Arrow"
    return [
        *(Row(f"{title}, {reader}", seconds(runs)) for reader, runs in times.items()),
        row(
            "vlake's time over DuckDB's", f"{ratio:.2f}", f"at most {MAX_RATIO}", ratio <= MAX_RATIO
        ),
        row("peak RSS", f"{fast:.0f} MB", f"under {MAX_MEGABYTES} MB", fast < MAX_MEGABYTES),
        row(
            "peak RSS with a slow client",
            f"{slow:.0f} MB",
            f"no more, within noise ({allowed:.0f} MB)",
            slow <= allowed,
        ),
    ]


def _race(scan: _Scan, runs: int) -> dict[str, list[float]]:
    with gateway.fresh() as lake, closing(Peer(scan.database)) as peer:
        lake.client.add_source(scan.table.source, scan.database.url)
        readers: dict[str, Callable[[], Iterable[pa.RecordBatch]]] = {
            "vlake": lambda: lake.client.query(scan.sql),
            "DuckDB": lambda: peer.scan(scan.table.name),
        }
        for name, read in readers.items():
            checksums.require_equal(name, checksums.of_batches(read(), scan.table), scan.expected)
        times: dict[str, list[float]] = {name: [] for name in readers}
        for run in range(runs + 1):
            # The readers take turns at going first, so that drift favours neither.
            for name in sorted(readers, reverse=run % 2 == 0):
                start = time.perf_counter()
                rows = sum(batch.num_rows for batch in readers[name]())
                elapsed = time.perf_counter() - start
                scan.require_rows(name, rows)
                progress(f"  {f'run {run}' if run else 'warm-up'}, {name}: {elapsed:.2f} s")
                if run:
                    times[name].append(elapsed)
        return times


def _peak_megabytes(scan: _Scan, stall: float) -> float:
    with gateway.fresh() as lake:
        lake.client.add_source(scan.table.source, scan.database.url)
        peak = rows = 0
        start = time.monotonic()
        for batch in lake.client.query(scan.sql):
            rows += batch.num_rows
            due = start + stall * (1 + SLOWDOWN * rows / scan.rows)
            time.sleep(max(0, due - time.monotonic()))
            peak = max(peak, lake.resident_bytes())
        scan.require_rows("vlake", rows)
        return max(peak, lake.resident_bytes()) / 1e6
