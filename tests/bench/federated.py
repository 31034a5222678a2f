"""Queries across PostgreSQL and MySQL: selective joins, TPC-H and a point read, beside peers."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace

import answers
import chart
import contest
import engines
import layout
import memory
import peer
import point
import queries
import relay
import scores
import trino_server
from contest import Contest, Outcome
from engines import Engine
from options import DUCKDB, POSTGRES, TARGET_SCALE, TPCH_QUERIES, TRINO, VLAKE, Options
from queries import Query
from report import Results, Row, progress
from servers import Database

DELAY_MILLISECONDS = 20


@dataclass(frozen=True)
class _Bench:
    options: Options
    results: Results
    sources: Mapping[str, Database]
    names: list[str]
    witness: Engine
    trino: trino_server.Server | None
    charted: list[Outcome] = field(default_factory=list)

    def joins(self) -> None:
        outcomes = self._race("joins", queries.joins(self.options.scale), self.options.runs)
        self._add(scores.joins("joins", outcomes))
        self.charted.extend(outcomes)

    def distant_joins(self) -> None:
        names = [name for name in self.names if name in (VLAKE, DUCKDB)]
        if not names:
            return
        part = f"joins with {DELAY_MILLISECONDS} ms of delay"
        with ExitStack() as stack:
            sources = {
                name: stack.enter_context(relay.distant(database, DELAY_MILLISECONDS / 1000))
                for name, database in self.sources.items()
            }
            far = replace(self, sources=sources, names=names)
            outcomes = far._race(part, queries.joins(self.options.scale), self.options.runs)
        self._add(scores.joins(part, outcomes), has_targets=False)

    def tpch(self) -> None:
        runs = {name: self.options.tpch_runs(name) for name in self.names}
        outcomes = self._race("tpch", queries.of_tpch(self.options.queries), runs)
        self._add(scores.tpch("tpch", outcomes), has_targets=len(outcomes) == TPCH_QUERIES)
        self.charted.extend(outcomes)
        counts = ", ".join(f"{count} for {name}" for name, count in runs.items())
        published = sum(bool(answers.published(o.query, self.options.scale)) for o in outcomes)
        self.results.notes.append(
            f"A TPC-H query's time is the median of its runs: {counts}. Of these {len(outcomes)}"
            f" queries, {published} were also checked against published answers. Averages and"
            " quotients may differ by 1%, as TPC-H allows; all else must be equal."
        )

    def point(self) -> None:
        with self._engines("point") as ready:
            self._add(point.measure(ready, self.witness, self.options.scale, self.options.runs))
        self.results.notes.append(point.NOTE)

    def _race(self, part: str, texts: list[Query], runs: int | Mapping[str, int]) -> list[Outcome]:
        outcomes = []
        with self._engines(part) as ready:
            rivals = Contest(ready, self.witness, self.options.scale, self.options.timeout)
            for query in texts:
                progress(f"{part}: {query.name}")
                outcomes.append(rivals.run(query, runs))
            self.results.tables.append(scores.per_query(part, self.names, outcomes))
            self.results.faults += contest.faults(part, outcomes)
        return outcomes

    @contextmanager
    def _engines(self, part: str) -> Iterator[dict[str, Engine]]:
        """Each part has a fresh gateway, so that the peak of memory is the part's own."""
        sources, timeout = self.sources, self.options.timeout
        ready: dict[str, Engine] = {}
        with ExitStack() as stack:
            if VLAKE in self.names:
                ready[VLAKE] = ours = stack.enter_context(engines.vlake(sources, timeout))
            if DUCKDB in self.names:
                ready[DUCKDB] = stack.enter_context(engines.duck(sources, timeout))
            if TRINO in self.names and self.trino:
                ready[TRINO] = stack.enter_context(engines.trino(sources, self.trino))
            if POSTGRES in self.names:
                ready[POSTGRES] = self.witness
            yield ready
            if VLAKE in self.names and ours.user.ready():
                self._add([_peak(f"{part}: the gateway's peak RSS", ours.lake.pid)])

    def _add(self, rows: list[Row], has_targets: bool = True) -> None:
        judged = has_targets and self.options.scale == TARGET_SCALE
        self.results.rows += rows if judged else [row.without_target() for row in rows]


def measure(options: Options, results: Results) -> None:
    """Load the tables if need be, and run the chosen parts with one Trino for them all."""
    sources = layout.load(layout.SPLIT, options.scale)
    names = options.engines_of("tpch")
    results.notes.append(_note(options))
    with ExitStack() as stack:
        witness = stack.enter_context(engines.postgres(sources, options.timeout))
        trino = None
        if TRINO in names:
            trino = stack.enter_context(trino_server.fresh(sources, options.timeout))
        bench = _Bench(options, results, sources, names, witness, trino)
        if "joins" in options.benchmarks:
            bench.joins()
            bench.distant_joins()
        if "tpch" in options.benchmarks:
            bench.tpch()
        if options.chart:
            options.chart.write_text(chart.svg(names, bench.charted, options.scale))
        if "point" in options.benchmarks:
            bench.point()
        if trino:
            results.rows.append(_peak("Trino's peak RSS over all its queries", trino.pid))


def _peak(measure: str, pid: int) -> Row:
    return Row(measure, f"{memory.peak_bytes(pid) / 1e6:,.0f} MB")


def _note(options: Options) -> str:
    return (
        "Federated queries read customer, part, supplier, nation and region from MySQL (`my`) and"
        f" the rest from PostgreSQL (`pg`), with vlake, DuckDB {peer.VERSION} or Trino; the engine"
        " PostgreSQL holds every table itself. The engines ran in turns after a warm-up, and their"
        " answers were compared. vlake's user is no administrator, so each query passed a policy"
        " and left a receipt, which gives the rows and bytes taken. A query that hit the limit of"
        f" {options.timeout} s counts as that long, and is marked `over`."
    )
