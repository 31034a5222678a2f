"""A read of one row by its key, with another key each time."""

import random
import statistics
from collections.abc import Iterator, Mapping
from functools import partial

import queries
import race
import report
from answers import Expected
from engines import Engine
from options import DUCKDB, POSTGRES, TRINO, VLAKE
from queries import Query
from report import MILLISECONDS, BenchError, Row, Target, progress, ratio

MIN_SPEEDUP = 2
AIM_EXTRA_MILLISECONDS = 1
KEYS = 200
# Trino takes about a tenth of a second for each.
TRINO_KEYS = 20

NOTE = (
    f"A run of point reads counts as the median of {KEYS} keys ({TRINO_KEYS} for Trino), on one"
    " connection. No engine reads a key twice, and every row was compared with PostgreSQL's."
)


def measure(engines: Mapping[str, Engine], witness: Engine, scale: float, runs: int) -> list[Row]:
    """Race the engines over the same keys, and check each row against the witness's."""
    progress("Reading orders by key")
    orders = range(1, round(queries.ORDERS_A_SCALE * scale) + 1)
    count = min(KEYS, len(orders) // (runs + 1))
    chosen = [queries.point(n) for n in random.Random(0).sample(orders, count * (runs + 1))]
    batches = [chosen[start : start + count] for start in range(0, len(chosen), count)]
    expected = {
        query: Expected(POSTGRES, rows)
        for query, (rows, _) in zip(chosen, witness.run(chosen), strict=True)
    }
    if any(len(each.rows) != 1 for each in expected.values()):
        raise BenchError("PostgreSQL lacks an order that the generator should have made")

    def read(name: str, remaining: Iterator[list[Query]]) -> float:
        batch = next(remaining)[: TRINO_KEYS if name == TRINO else None]
        answers = engines[name].run(batch)
        for query, (rows, _) in zip(batch, answers, strict=True):
            if difference := expected[query].difference(query, rows):
                raise BenchError(f"for {query.name}, {name} {difference}")
        return statistics.median(elapsed for _, elapsed in answers)

    readers = {name: partial(read, name, iter(batches)) for name in engines}
    return _rows(race.in_turns(readers, runs, MILLISECONDS))


def _rows(times: dict[str, list[float]]) -> list[Row]:
    rows = [Row(f"point: a read, {name}", MILLISECONDS.spread(own)) for name, own in times.items()]
    if {VLAKE, DUCKDB} <= times.keys():
        faster = ratio(times[DUCKDB], times[VLAKE])
        rows.append(report.speedup("point: times as fast as DuckDB", faster, MIN_SPEEDUP))
    if {VLAKE, POSTGRES} <= times.keys():
        extra = statistics.median(times[VLAKE]) - statistics.median(times[POSTGRES])
        rows.append(
            Target(
                "point: vlake's time less PostgreSQL's own",
                MILLISECONDS.one(extra),
                aim=f"under {AIM_EXTRA_MILLISECONDS} ms",
                aim_met=extra * 1000 < AIM_EXTRA_MILLISECONDS,
            )
        )
    return rows
