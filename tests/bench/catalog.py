"""A catalog as large as the DCPAC paper's: loading, starting, searching and keeping it current."""

import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import events
import finding
import fleet_lake
import planning
import race
import readings
import searches
import topic
import triples
import vsso
from client import Client
from fleet import FORMATS, OPEN_PROJECTS, PROJECTS, Fleet, Sample
from gateway import Installation
from options import CATALOG_EVENTS, CATALOG_RESOURCES, GROWTH, Options
from report import MILLISECONDS, SECONDS, BenchError, Results, Row, progress, ratio

MAX_LOAD_MINUTES = 15
MAX_START_SECONDS = 10
MAX_GIGABYTES = 4
MAX_SEARCH_MILLISECONDS = 100
MAX_LOOKUP_MILLISECONDS = 5
MIN_EVENTS_A_SECOND = 1000
FAULTS_SHOWN = 5

NOTE = (
    f"The catalog's resources are invented files of {len(FORMATS)} types in {len(PROJECTS)}"
    " projects. A tenth is loaded and measured, then the rest, in one run; the full size's load"
    " time is that of both. Each size is read after a restart, with the system's file cache left"
    f" warm. The user is allowed {len(OPEN_PROJECTS)} projects, a tag and a content type, and is"
    " denied another tag. Searches and look-ups are sent once, and each filter's total is checked."
    " SPARQL is the administrator's. Events are timed from the first that is sent to a waiting"
    " gateway until a search counts every output. They come last, so the full size also holds the"
    " outputs of the tenth's events, which the estimate of triples leaves out."
)


@dataclass(frozen=True)
class _Sheet:
    """Where the figures of one size go. Each is also shown as soon as it is known."""

    results: Results
    resources: int

    def add(self, measure: str, result: str, target: str = "", met: bool | None = None) -> None:
        row = Row(f"catalog of {self.resources:,}: {measure}", result, target, met)
        if not target or self.resources != CATALOG_RESOURCES:
            row = row.without_target()
        self.results.rows.append(row)
        verdict = {None: "", True: f" (met: {target})", False: f" (MISSED: {target})"}[row.met]
        progress(f"  {row.measure}: {result}{verdict}")

    def add_memory(self, when: str, peak: int) -> None:
        met = peak < MAX_GIGABYTES * 10**9
        self.add(f"peak RSS {when}", _megabytes(peak), f"under {MAX_GIGABYTES} GB", met)

    def add_times(self, measure: str, times: list[float], milliseconds: int | None = None) -> None:
        median = statistics.median(times)
        tail = statistics.quantiles(times, n=20, method="inclusive")[-1]
        result = f"p50 {MILLISECONDS.one(median)}, p95 {MILLISECONDS.one(tail)}"
        goal = (f"p95 under {milliseconds} ms", tail * 1000 < milliseconds) if milliseconds else ()
        self.add(f"{measure} ({len(times):,} times)", result, *goal)

    def fail(self, fault: str) -> None:
        self.results.faults.append(f"catalog of {self.resources:,}: {fault}")
        progress(f"  Failed: {fault}")

    @contextmanager
    def part(self, doing: str) -> Iterator[None]:
        """A part whose failure should not waste the load."""
        progress(doing)
        try:
            yield
        except BenchError as error:
            self.fail(str(error))


def measure(options: Options, results: Results) -> None:
    """Load and measure a tenth of the catalog, and then all of it, in one data directory."""
    with readings.scratch_folder() as folder, topic.scratch() as kafka, ExitStack() as running:
        root = folder / "files"
        root.mkdir()
        fleet = Fleet(root, vsso.signals())
        installation = Installation.at(folder, "--allow-files", str(root), *kafka.flags())
        admin = installation.client
        lake = running.enter_context(installation.running())
        user = fleet_lake.build(admin, root)
        analyst = planning.prepare(admin, root)
        loading = 0.0
        for resources in (options.resources // GROWTH, options.resources):
            sheet = _Sheet(results, resources)
            loading += _load(admin, fleet, folder, resources - fleet.census.kinds.total())
            sheet.add(
                "load",
                f"{SECONDS.one(loading)}, {resources / loading:,.0f} resources a second",
                f"under {MAX_LOAD_MINUTES} minutes",
                loading < MAX_LOAD_MINUTES * 60,
            )
            sheet.add_memory("during the load", lake.resident_bytes())
            files: dict[str, Sample] = {}
            with sheet.part("Choosing datasets to look up"):
                files = finding.identify(user, fleet.census.samples)

            progress("Restarting the gateway")
            running.close()
            sheet.add("data directory", _megabytes(installation.disk_bytes()))
            first = searches.everything(fleet)
            start = time.perf_counter()
            lake = running.enter_context(installation.running())
            _first_search(sheet, user, first, start)

            if files:
                with sheet.part("Looking datasets up"):
                    times = finding.time_lookups(user, files)
                    sheet.add_times("look-up by identifier", times, MAX_LOOKUP_MILLISECONDS)
            _search(sheet, user, fleet)
            _plan(sheet, analyst, root)
            if files:
                _query_graph(sheet, admin, fleet, files)
            sheet.add_memory("after the restart and all reads", lake.resident_bytes())
            if options.count_triples and resources < options.resources:
                _count_triples(sheet, admin, options.resources)
            _send_events(sheet, admin, fleet, kafka, options.events)
            if not admin.ready():
                raise BenchError("the gateway has stopped answering")


def _load(admin: Client, fleet: Fleet, folder: Path, files: int) -> float:
    manifest = folder / "manifest.csv"
    _, elapsed = race.timed(lambda: fleet.write_manifest(manifest, files))
    size = _megabytes(manifest.stat().st_size)
    progress(f"Loading {files:,} resources, from {size} of CSV made in {SECONDS.one(elapsed)}")
    elapsed = fleet_lake.load(admin, manifest, files)
    manifest.unlink()
    return elapsed


def _first_search(sheet: _Sheet, user: Client, search: searches.Search, start: float) -> None:
    ready = time.perf_counter() - start
    answer = user.call("GET", search.path)
    answered = time.perf_counter() - start
    sheet.add(
        "start, until a first search is answered",
        f"{SECONDS.one(answered)}, ready after {SECONDS.one(ready)}",
        f"under {MAX_START_SECONDS} s",
        answered < MAX_START_SECONDS,
    )
    if fault := search.fault(answer):
        sheet.fail(f"just after the start, {fault}")


def _search(sheet: _Sheet, user: Client, fleet: Fleet) -> None:
    with sheet.part("Searching"):
        kinds, faults = finding.time_searches(user, searches.mix(fleet))
        times = [elapsed for own in kinds.values() for elapsed in own]
        sheet.add_times("search with partial rights", times, MAX_SEARCH_MILLISECONDS)
        for kind in sorted(kinds):
            sheet.add_times(f"search, {kind}", kinds[kind])
        if faults:
            sheet.fail(f"{len(faults)} wrong answers, such as: {'; '.join(faults[:FAULTS_SHOWN])}")


def _plan(sheet: _Sheet, analyst: Client, root: Path) -> None:
    with sheet.part("Planning a query"):
        times = planning.time_plans(analyst, root)
        medians = [f"{MILLISECONDS.one(statistics.median(times[name]))} {name}" for name in times]
        factor = ratio(times[planning.LARGE], times[planning.EMPTY])
        sheet.add("`EXPLAIN`, ratio of medians", f"{factor:.2f} ({', '.join(medians)})")


def _query_graph(sheet: _Sheet, admin: Client, fleet: Fleet, files: dict[str, Sample]) -> None:
    with sheet.part("Querying with SPARQL"):
        for title, times in triples.time_queries(admin, files).items():
            sheet.add_times(f"SPARQL, {title}", times)
    with sheet.part("Counting the triples of a sample"):
        count = triples.estimate(admin, fleet.census, files)
        result = f"{count / 10**6:.2f} million, {count / sheet.resources:.1f} a resource"
        sheet.add("triples, estimated from a sample", result)


def _count_triples(sheet: _Sheet, admin: Client, full_size: int) -> None:
    with sheet.part("Counting the triples of an export"):
        count = triples.exported(admin)
        scaled = count * full_size / sheet.resources / 10**6
        sheet.add("triples in an export", f"{count:,}, or {scaled:.2f} million at the full size")


def _send_events(
    sheet: _Sheet, admin: Client, fleet: Fleet, kafka: topic.Topic, reports: int
) -> None:
    with sheet.part(f"Sending {reports:,} events through Kafka"):
        rate = events.through_kafka(admin, fleet, kafka, reports)
        target = f"at least {MIN_EVENTS_A_SECOND:,}" if reports == CATALOG_EVENTS else ""
        sheet.add("events a second, Kafka", f"{rate:,.0f}", target, rate >= MIN_EVENTS_A_SECOND)
    with sheet.part(f"Sending {reports:,} events over HTTP"):
        rate = events.over_http(admin, fleet, reports)
        sheet.add(f"events a second, HTTP in batches of {events.BATCH}", f"{rate:,.0f}")


def _megabytes(size: int) -> str:
    return f"{size / 10**6:,.0f} MB"
