"""A whole table into Arrow: time against DuckDB and ConnectorX, and the gateway's memory."""

import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import connectorx
import pyarrow as pa
import pyarrow.compute as pc

import checksums
import gateway
import layout
import memory
import race
import report
import tpch
from options import CONNECTORX, DUCKDB, TARGET_SCALE, VLAKE, Options
from peer import VERSION, Peer
from report import SECONDS, BenchError, Row, progress, ratio
from servers import Database, Kind

# For each table, a peer, and how many times as fast as it vlake must be and aims to be.
TARGETS = {tpch.LINEITEM.name: (DUCKDB, 1, 1.2), tpch.ORDERS.name: (CONNECTORX, 1.1, 1.5)}
PARTITIONS = 2
MAX_MEGABYTES = 500
# The slow client stalls for as long as a whole scan takes, then reads this many times slower.
SLOWDOWN = 3

NOTE = (
    f"A whole table is read by vlake, for a user with a policy, by DuckDB {VERSION}, or by"
    f" ConnectorX {connectorx.__version__} in {PARTITIONS} partitions. The readers ran in turns"
    " after a warm-up. Each gave the server's own row count and checksum of every column. Each"
    " has its own default for TLS: ConnectorX reads MySQL without it, and the others prefer it."
)


@dataclass(frozen=True)
class _Scan:
    table: tpch.Table
    database: Database
    expected: dict[str, int]

    @property
    def source(self) -> str:
        return tpch.SOURCES[self.database.kind]

    @property
    def sql(self) -> str:
        return f"SELECT * FROM {self.source}.{self.table.name}"

    @property
    def rows(self) -> int:
        return self.expected[checksums.ROWS]

    def require_rows(self, reader: str, rows: int) -> None:
        if rows != self.rows:
            raise BenchError(f"{reader} read {rows} rows of {self.table.name}, not {self.rows}")


def measure(table: tpch.Table, kind: Kind, options: Options) -> list[Row]:
    """Load the table if need be, check the readers' answers, and measure them."""
    [database] = layout.load([(table, kind)], options.scale).values()
    name = table.name
    progress(f"Checking the answers for {name}")
    scan = _Scan(table, database, checksums.of_server(database, table))
    times = _race(scan, options.engines_of(name), options.runs)

    title = f"{name}: {scan.rows:,} rows from {database.product} into Arrow"
    rows = [Row(f"{title}, {reader}", SECONDS.spread(runs)) for reader, runs in times.items()]
    if VLAKE in times:
        rows += _speedups(name, times)
        rows += _memory(scan, statistics.median(times[VLAKE]))
    return rows if options.scale == TARGET_SCALE else [row.without_target() for row in rows]


def _speedups(name: str, times: dict[str, list[float]]) -> Iterator[Row]:
    rival, must, aim = TARGETS[name]
    for peer, own in times.items():
        if peer != VLAKE:
            measure = f"{name} into Arrow: times as fast as {peer}"
            row = report.speedup(measure, ratio(own, times[VLAKE]), must, aim)
            yield row if peer == rival else row.without_target()


def _memory(scan: _Scan, seconds: float) -> list[Row]:
    name = scan.table.name
    progress(f"Measuring the gateway's memory for {name}")
    fast = _peak_megabytes(scan, stall=0)
    slow = _peak_megabytes(scan, stall=max(seconds, 1))
    rows = [
        Row(
            f"{name}: peak RSS", f"{fast:.0f} MB", f"under {MAX_MEGABYTES} MB", fast < MAX_MEGABYTES
        ),
        memory.no_more(f"{name}: peak RSS with a slow client", slow, fast),
    ]
    return rows if scan.table is tpch.LINEITEM else [row.without_target() for row in rows]


def _race(scan: _Scan, engines: list[str], runs: int) -> dict[str, list[float]]:
    readers: dict[str, Callable[[], Iterable[pa.RecordBatch]]] = {}
    with ExitStack() as stack:
        if VLAKE in engines:
            lake = stack.enter_context(gateway.fresh())
            user = gateway.analyst(lake.client, {scan.source: scan.database.url})
            readers[VLAKE] = partial(user.query, scan.sql)
        if DUCKDB in engines:
            peer = stack.enter_context(closing(Peer({scan.source: scan.database})))
            readers[DUCKDB] = partial(peer.stream, scan.sql)
        if CONNECTORX in engines:
            readers[CONNECTORX] = partial(_connectorx, scan)
        for name, read in readers.items():
            batches = unpadded(scan.table, read()) if name == CONNECTORX else read()
            checksums.require_equal(name, checksums.of_batches(batches, scan.table), scan.expected)

        def read_all(name: str) -> float:
            rows, elapsed = race.timed(lambda: sum(batch.num_rows for batch in readers[name]()))
            scan.require_rows(name, rows)
            return elapsed

        return race.in_turns({name: partial(read_all, name) for name in readers}, runs)


def _connectorx(scan: _Scan) -> Iterator[pa.RecordBatch]:
    url = scan.database.url
    yield from connectorx.read_sql(
        # Its MySQL driver has other names for a URL's parameters.
        url.partition("?")[0] if scan.database.kind == "mysql" else url,
        f"SELECT * FROM {scan.table.name}",
        return_type="arrow",
        partition_on=scan.table.key[0],
        partition_num=PARTITIONS,
    ).to_batches()


def unpadded(table: tpch.Table, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Without the padding of `char`, which some readers keep and the server's checksum leaves out."""
    for batch in batches:
        columns = [
            pc.utf8_rtrim(column, " ") if sql.startswith("char") else column
            for column, sql in zip(batch.columns, table.columns.values(), strict=True)
        ]
        yield pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _peak_megabytes(scan: _Scan, stall: float) -> float:
    with gateway.fresh() as lake:
        user = gateway.analyst(lake.client, {scan.source: scan.database.url})
        peak = rows = 0
        start = time.monotonic()
        for batch in user.query(scan.sql):
            rows += batch.num_rows
            due = start + stall * (1 + SLOWDOWN * rows / scan.rows)
            time.sleep(max(0, due - time.monotonic()))
            peak = max(peak, lake.resident_bytes())
        scan.require_rows("vlake", rows)
        return max(peak, lake.resident_bytes()) / 1e6
