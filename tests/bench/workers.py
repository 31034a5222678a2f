"""TPC-H's queries on Parquet: one worker against two, each pinned to a core of its own."""

import functools
import os
import secrets
import statistics
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import gateway
import peer
import processes
import queries
import race
import readings
import report
from answers import Expected
from client import Client
from options import Options
from report import SECONDS, BenchError, progress

AIM = 1.6
# An aggregate, a filter, and joins of two and of three tables.
QUERIES = [1, 6, 12, 3]
TABLES = ["lineitem", "orders", "customer"]
ONE, TWO = "one worker", "two workers"
NOTE = (
    "For workers, two gateways took turns on the same Parquet files, one with one worker and one"
    " with two. Each worker was pinned to a core, and the gateways to none. Every answer was"
    " DuckDB's. A share is of the rows that the two read."
)


def measure(options: Options, results: report.Results) -> None:
    """Write the files, and time each query on both."""
    progress(f"Writing TPC-H's tables as Parquet at scale {options.scale:g}")
    lines, factors = [], []
    with readings.scratch_folder() as folder:
        tool = Path(sys.executable).with_name("tpchgen-cli")
        flags = [f"--scale-factor={options.scale}", f"--tables={','.join(TABLES)}"]
        subprocess.run([tool, "parquet", "--quiet", *flags, f"--output-dir={folder}"], check=True)
        with _cluster(folder, 1) as one, _cluster(folder, 2) as two:
            for query in queries.of_tpch(QUERIES):
                progress(query.name)
                run = functools.partial(_seconds, query, _answer(query, folder))
                before = _rows_read(two)
                readers = {ONE: functools.partial(run, one), TWO: functools.partial(run, two)}
                times = race.in_turns(readers, options.runs)
                rows = [now - then for now, then in zip(_rows_read(two), before, strict=True)]
                if not any(rows):
                    raise BenchError(f"{query.name} stayed on the gateway")
                factors.append(report.ratio(times[ONE], times[TWO]))
                shares = " and ".join(f"{own / sum(rows):.0%}" for own in rows)
                spreads = map(SECONDS.spread, times.values())
                lines.append([query.name, *spreads, f"{factors[-1]:.2f}", shares])
    results.tables.append(report.table(["query", ONE, TWO, "speed-up", "shares"], lines))
    title = "workers: two against one, by the geometric mean"
    results.rows.append(report.speedup(title, statistics.geometric_mean(factors), None, AIM))


def _answer(query: queries.Query, folder: Path) -> Expected:
    with peer.connect() as engine:
        for table in TABLES:
            file = peer.literal(folder / f"{table}.parquet")
            engine.execute(f"CREATE VIEW {table} AS FROM {file}")
        return Expected("DuckDB", engine.execute(query.sql).fetchall())


def _seconds(query: queries.Query, expected: Expected, client: Client) -> float:
    sql = queries.qualified(query, {"postgres": "files", "mysql": "files"})
    batches, elapsed = race.timed(lambda: list(client.query(sql)))
    rows = [tuple(row.values()) for batch in batches for row in batch.to_pylist()]
    if difference := expected.difference(query, rows):
        raise BenchError(f"{query.name} on workers {difference}")
    return elapsed


def _rows_read(client: Client) -> list[int]:
    return [own["rows"] for own in client.call("GET", "/v1/workers")["items"]]


def _has_workers(client: Client, count: int) -> bool:
    return len(_rows_read(client)) == count


@contextmanager
def _cluster(folder: Path, count: int) -> Iterator[Client]:
    """The administrator of a gateway with so many workers, and the folder as `files`."""
    with ExitStack() as stack:
        home = stack.enter_context(readings.scratch_folder())
        (home / "token").write_text(secrets.token_hex(16))
        desk = f"127.0.0.1:{processes.free_port()}"
        shared = ["--allow-files", str(folder), "--worker-token-file", str(home / "token")]
        client = stack.enter_context(gateway.fresh("--worker-listen", desk, *shared)).client
        path = {"PATH": os.environ["PATH"]}
        for at, core in enumerate(sorted(os.sched_getaffinity(0))[:count]):
            worker = [os.environ["VLAKE_BIN"], "worker", "--join", f"http://{desk}", *shared]
            command = ["taskset", "--cpu-list", str(core), *worker]
            logs = stack.enter_context(readings.scratch_folder())
            joined = functools.partial(_has_workers, client, at + 1)
            stack.enter_context(processes.serving("a worker", command, path, logs, joined))
        client.add_source("files", f"{folder.as_uri()}?workers=true")
        yield client
