"""The figures of the federated queries, as tables and against their targets."""

from collections.abc import Iterable
from dataclasses import replace

import contest
import report
from contest import Outcome
from options import DUCKDB, POSTGRES, TRINO, VLAKE
from report import Row, Target
from tpch import SOURCES

# How many times as fast as a peer vlake must be, and aims to be.
JOINS = {DUCKDB: (10, None)}
TPCH = {DUCKDB: (1.5, 3), TRINO: (5, None)}
JOINS_AIM_OVER_POSTGRES = 2
TPCH_WORST_OVER_DUCKDB = 2


def per_query(title: str, engines: Iterable[str], outcomes: list[Outcome]) -> str:
    """Each engine's time for each query, and what vlake took from each source."""
    names = list(engines)
    sources = list(SOURCES.values()) if VLAKE in names else []
    header = [title, *(f"{name}, ms" for name in names)]
    header += [f"{what} from `{source}`" for source in sources for what in ("rows", "bytes")]

    def taken(some: list[Outcome]) -> list[str]:
        if not all(each.taken for each in some):
            return [""] * 2 * len(sources)
        return [f"{sum(each.taken[s][at] for each in some):,}" for s in sources for at in (0, 1)]

    lines = [
        [each.query.name, *(str(each.times.get(n, "**failed**")) for n in names), *taken([each])]
        for each in outcomes
    ]
    means = [str(contest.mean(outcomes, name) or "") for name in names]
    lines.append(["geometric mean; total taken", *means, *taken(outcomes)])
    return report.table(header, lines)


def joins(part: str, outcomes: list[Outcome]) -> list[Row]:
    """The selective joins against their targets."""
    rows = [_speedup(part, outcomes, peer, *goals) for peer, goals in JOINS.items()]
    ours, theirs = contest.mean(outcomes, VLAKE), contest.mean(outcomes, POSTGRES)
    if ours and theirs:
        slower = ours.seconds / theirs.seconds
        rows.append(
            Target(
                f"{part}: vlake's time over one PostgreSQL's, by geometric means",
                f"{slower:.2f}",
                aim=f"at most {JOINS_AIM_OVER_POSTGRES}",
                aim_met=slower <= JOINS_AIM_OVER_POSTGRES,
            )
        )
    return _judged(rows, outcomes)


def tpch(part: str, outcomes: list[Outcome]) -> list[Row]:
    """TPC-H's queries against their targets."""
    rows = [_speedup(part, outcomes, peer, *goals) for peer, goals in TPCH.items()]
    if contest.mean(outcomes, VLAKE) and contest.mean(outcomes, DUCKDB):
        slower, name = max(
            (each.times[VLAKE].seconds / each.times[DUCKDB].seconds, each.query.name)
            for each in outcomes
        )
        rows.append(
            Target(
                f"{part}: vlake's time over DuckDB's, on its worst query",
                f"{slower:.2f} ({name})",
                f"at most {TPCH_WORST_OVER_DUCKDB}",
                slower <= TPCH_WORST_OVER_DUCKDB,
            )
        )
    return _judged(rows, outcomes)


def _speedup(
    part: str, outcomes: list[Outcome], peer: str, must: float, aim: float | None
) -> Target | None:
    ours, theirs = contest.mean(outcomes, VLAKE), contest.mean(outcomes, peer)
    if not (ours and theirs):
        return None
    measure = f"{part}: times as fast as {peer}, by geometric means"
    row = report.speedup(measure, theirs.seconds / ours.seconds, must, aim)
    return replace(row, result=f"{row.result} ({ours} ms against {theirs} ms)")


def _judged(rows: list[Target | None], outcomes: list[Outcome]) -> list[Row]:
    ours = contest.mean(outcomes, VLAKE)
    if not (ours and ours.timed_out):
        return [row for row in rows if row]
    # A time-out counts as the limit, which flatters the engine that hit it.
    return [
        replace(
            row,
            result=f"{row.result}, with a time-out",
            met=False if row.target else None,
            aim_met=False if row.aim else None,
        )
        for row in rows
        if row
    ]
