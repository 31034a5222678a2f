"""One connector's trial: a whole table through the gateway, beside the system's own client."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote, urlencode

import pyarrow as pa

import checksums
import gateway
import race
import readings
from options import VLAKE
from report import BenchError, progress

WHOLE, QUARTER = "whole", "quarter"
SOURCE = "remote"
# For the folder, graph, namespace or database that holds the tables.
SCRATCH = f"vlake_bench_{os.getpid()}"


@dataclass(frozen=True)
class Reader:
    """A way to read the whole table: once for its checksums, and then against the clock."""

    batches: Callable[[], Iterable[pa.RecordBatch]]
    rows_and_seconds: Callable[[], tuple[int, float]]

    @staticmethod
    def of_arrow(batches: Callable[[], Iterable[pa.RecordBatch]]) -> "Reader":
        """One that gives Arrow anyway."""
        return Reader(batches, lambda: race.timed(lambda: _count(batches())))


@dataclass(frozen=True)
class Trial:
    """A source that has the tables WHOLE and QUARTER, and its own clients."""

    name: str
    url: str
    rows: int
    # The gateway is judged by the fastest of these.
    baselines: Mapping[str, Reader]
    # These are only shown: readers, and work that gives its seconds but no rows.
    others: Mapping[str, Reader] = field(default_factory=dict)
    chores: Mapping[str, Callable[[], float]] = field(default_factory=dict)
    # What precedes a table's name within the source.
    prefix: str = ""
    flags: tuple[str, ...] = ()
    relation: Callable[[int], str] = readings.relation

    def sql(self, table: str) -> str:
        """The gateway's query for one of the two tables."""
        return f"SELECT * FROM {SOURCE}.{self.prefix}{table}"


@dataclass(frozen=True)
class Outcome:
    """Each reader's seconds, and a fresh gateway's peak megabytes for each table."""

    times: dict[str, list[float]]
    peaks: dict[str, float]


def sizes(rows: int) -> dict[str, int]:
    """The rows of each table."""
    return {QUARTER: rows // 4, WHOLE: rows}


def with_options(url: str, options: Mapping[str, str]) -> str:
    """A source's URL."""
    return f"{url}?{urlencode(options, quote_via=quote)}" if options else url


def run(trial: Trial, runs: int) -> Outcome:
    """Check every reader's answer against the generator's, time them, and measure memory."""
    progress(f"Checking the answers for {trial.name}")
    expected = checksums.of_generator(trial.relation(trial.rows), readings.LAYOUT)
    with gateway.fresh(*trial.flags) as lake:
        user = gateway.analyst(lake.client, {SOURCE: trial.url})
        ours = Reader.of_arrow(partial(user.query, trial.sql(WHOLE)))
        readers = {VLAKE: ours, **trial.baselines, **trial.others}
        for name, reader in readers.items():
            found = checksums.of_batches(_typed(reader.batches()), readings.LAYOUT)
            checksums.require_equal(name, found, expected)
        timers = {name: partial(_seconds, name, own, trial.rows) for name, own in readers.items()}
        times = race.in_turns({**timers, **trial.chores}, runs)
    progress(f"Measuring the gateway's memory for {trial.name}")
    peaks = {name: _peak_megabytes(trial, name, rows) for name, rows in sizes(trial.rows).items()}
    return Outcome(times, peaks)


def _typed(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """JSON has no dates, and HBase has a key beside the columns."""
    for batch in batches:
        try:
            yield batch.select(readings.SCHEMA.names).cast(readings.SCHEMA)
        except (KeyError, ValueError) as error:
            raise BenchError(f"a batch does not hold readings: {error}") from error


def _count(batches: Iterable[pa.RecordBatch]) -> int:
    return sum(batch.num_rows for batch in batches)


def _require_rows(reader: str, found: int, expected: int) -> None:
    if found != expected:
        raise BenchError(f"{reader} read {found} rows, not {expected}")


def _seconds(name: str, reader: Reader, expected: int) -> float:
    rows, seconds = reader.rows_and_seconds()
    _require_rows(name, rows, expected)
    return seconds


def _peak_megabytes(trial: Trial, table: str, rows: int) -> float:
    with gateway.fresh(*trial.flags) as lake:
        user = gateway.analyst(lake.client, {SOURCE: trial.url})
        _require_rows(VLAKE, _count(user.query(trial.sql(table))), rows)
        return lake.resident_bytes() / 1e6
