"""File servers, a JSON API, SPARQL, HBase and Hive: their trials, and the table of outcomes."""

import statistics
from collections.abc import Callable
from contextlib import AbstractContextManager

import hbase
import hive
import json_api
import memory
import report
import shares
import sparql
import trial
from options import CONNECTOR_ROWS, CONNECTORS, VLAKE, Options
from report import SECONDS, BenchError, Results, progress, ratio
from trial import QUARTER, WHOLE, Outcome, Trial

MAX_RATIO = 1.3
# Each loads as many rows as it is given, and removes them afterwards.
LOADERS: dict[str, Callable[[int], AbstractContextManager[list[Trial]]]] = {
    "shares": shares.trials,
    "api": json_api.trials,
    "sparql": sparql.trials,
    "hbase": hbase.trials,
    "hive": hive.trials,
}
HEADER = [
    "Source",
    "Rows",
    "vlake",
    "Its own client",
    "Ratio",
    "Also",
    "Peak memory for a quarter of the rows, and for all",
]
NOTE = (
    "A source is read whole by vlake, into Arrow for a user with a policy, and by its own client,"
    " in turns after a warm-up. Each first gave the generator's row count and checksum of every"
    f" column. The ratio's target is {MAX_RATIO}, at the default size. No time includes starting"
    " Java."
)


def measure(options: Options, results: Results) -> None:
    """Add one table. A source that fails is a fault, and the others are still measured."""
    lines: list[list[str]] = []
    for name in (name for name in CONNECTORS if name in options.benchmarks):
        rows = options.connector_rows // CONNECTORS[name]
        progress(f"Loading {rows:,} rows for {name}")
        with LOADERS[name](rows) as trials:
            for each in trials:
                try:
                    outcome = trial.run(each, options.runs)
                except BenchError as error:
                    results.faults.append(f"{each.name}: {error}")
                    continue
                # The table is kept up to date, so that it is printed even if a later load fails.
                if lines:
                    results.tables.pop()
                lines.append(_line(each, outcome, options.connector_rows == CONNECTOR_ROWS))
                results.tables.append(report.table(HEADER, lines))


def _line(each: Trial, outcome: Outcome, has_targets: bool) -> list[str]:
    times, quarter, whole = outcome.times, outcome.peaks[QUARTER], outcome.peaks[WHOLE]
    baseline = min(each.baselines, key=lambda name: statistics.median(times[name]))
    factor = ratio(times[VLAKE], times[baseline])
    others = [name for name in times if name not in (VLAKE, baseline)]

    def verdict(met: bool) -> str:
        return ", **missed**" if has_targets and not met else ""

    return [
        each.name,
        f"{each.rows:,}",
        SECONDS.spread(times[VLAKE]),
        f"{SECONDS.spread(times[baseline])} for {baseline}",
        f"{factor:.2f}{verdict(factor <= MAX_RATIO)}",
        "; ".join(f"{SECONDS.one(statistics.median(times[name]))} for {name}" for name in others),
        f"{quarter:.0f} and {whole:.0f} MB{verdict(whole <= memory.allowed(quarter))}",
    ]
