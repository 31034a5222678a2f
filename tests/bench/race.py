"""Timing several readers of the same data in one run."""

import time
from collections.abc import Callable, Mapping
from typing import TypeVar

from report import SECONDS, Unit, progress

T = TypeVar("T")


def in_turns(
    readers: Mapping[str, Callable[[], float | None]],
    runs: int | Mapping[str, int],
    unit: Unit = SECONDS,
) -> dict[str, list[float]]:
    """Each reader's times after a warm-up. `runs` is for all of them, or for each.

    A reader checks its answer and gives its seconds, or gives None to leave the race.
    """
    last = dict.fromkeys(readers, runs) if isinstance(runs, int) else dict(runs)
    times: dict[str, list[float]] = {name: [] for name in readers}
    run = 0
    while names := [name for name in readers if run <= last[name]]:
        # The readers take turns at going first, so that drift favours none.
        first = run % len(names)
        for name in names[first:] + names[:first]:
            elapsed = readers[name]()
            if elapsed is None:
                last[name] = run
                continue
            progress(f"  {f'run {run}' if run else 'warm-up'}, {name}: {unit.one(elapsed)}")
            if run:
                times[name].append(elapsed)
        run += 1
    return times


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """What the work gives, and the seconds that it took."""
    start = time.perf_counter()
    result = work()
    return result, time.perf_counter() - start
