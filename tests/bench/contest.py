"""One query on several engines in turn, with every answer checked."""

import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import answers
import race
from answers import Expected, Rows
from engines import Engine, Vlake
from options import DUCKDB, POSTGRES, TRINO, VLAKE
from queries import Query
from report import MILLISECONDS, BenchError, progress

# Where answers differ, the first of these that gave one is taken to be right.
_TRUST = [POSTGRES, DUCKDB, TRINO, VLAKE]


@dataclass(frozen=True)
class Time:
    """Seconds. If a query hit the time limit, the true figure is higher."""

    seconds: float
    timed_out: bool = False

    def __str__(self) -> str:
        milliseconds = self.seconds * 1000
        figure = f"{milliseconds:,.0f}" if milliseconds >= 100 else f"{milliseconds:.1f}"
        return f"over {figure}" if self.timed_out else figure


@dataclass
class Outcome:
    """Each engine's median time or its fault, and what vlake took from each source."""

    query: Query
    times: dict[str, Time] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    taken: dict[str, tuple[int, int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Contest:
    """Engines over the same data. The witness checks an answer that nothing else would."""

    engines: Mapping[str, Engine]
    witness: Engine
    scale: float
    timeout: int

    def run(self, query: Query, runs: int | Mapping[str, int]) -> Outcome:
        """Race the engines. One that fails or times out does not stop the others."""
        outcome = Outcome(query)
        given: dict[str, list[Rows]] = {}

        def ask(name: str) -> float | None:
            start = time.monotonic()
            try:
                [(rows, elapsed)] = self.engines[name].run([query])
            except BenchError as error:
                if time.monotonic() - start >= self.timeout:
                    progress(f"  {name} hit the limit of {self.timeout} s")
                    outcome.times[name] = Time(self.timeout, timed_out=True)
                else:
                    _blame(outcome, name, f"fails: {error}")
                return None
            given.setdefault(name, []).append(rows)
            return elapsed

        times = race.in_turns(
            {name: partial(ask, name) for name in self.engines}, runs, MILLISECONDS
        )
        finished = [name for name in times if name not in {*outcome.times, *outcome.faults}]
        outcome.times |= {name: Time(statistics.median(times[name])) for name in finished}
        for name in finished:
            if isinstance(engine := self.engines[name], Vlake):
                try:
                    outcome.taken = engine.taken(query)
                except BenchError as error:
                    _blame(outcome, name, f"fails: {error}")
        if given:
            self._check(outcome, given)
        return outcome

    def _check(self, outcome: Outcome, given: dict[str, list[Rows]]) -> None:
        query = outcome.query
        trusted = min(given, key=_TRUST.index)
        expected = answers.published(query, self.scale)
        if not expected and len(given) == 1 and trusted != POSTGRES:
            expected.append(Expected(POSTGRES, self.witness.run([query])[0][0]))
        expected.append(Expected(trusted, given[trusted][0]))
        for name, own in given.items():
            differences = (each.difference(query, rows) for each in expected for rows in own)
            if difference := next(filter(None, differences), None):
                _blame(outcome, name, difference)


def mean(outcomes: list[Outcome], engine: str) -> Time | None:
    """An engine's geometric mean, if it has a time for every query."""
    if not all(engine in outcome.times for outcome in outcomes):
        return None
    times = [outcome.times[engine] for outcome in outcomes]
    seconds = statistics.geometric_mean(each.seconds for each in times)
    return Time(seconds, any(each.timed_out for each in times))


def faults(part: str, outcomes: list[Outcome]) -> list[str]:
    """A sentence for each error and wrong answer."""
    return [
        f"{part}, {outcome.query.name}: {engine} {fault}"
        for outcome in outcomes
        for engine, fault in outcome.faults.items()
    ]


def _blame(outcome: Outcome, engine: str, fault: str) -> None:
    progress(f"  {engine} {fault}")
    outcome.faults[engine] = " ".join(fault.split())[:500]
    outcome.times.pop(engine, None)
