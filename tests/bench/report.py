"""What the benchmarks tell their reader: progress, failures and the tables of results."""

import platform
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

import psutil


class BenchError(Exception):
    """A wrong answer, or a gateway that does not work. A missed target is not one."""


@dataclass(frozen=True)
class Row:
    """One line of the table. `met` is None where no target applies."""

    measure: str
    result: str
    target: str = ""
    met: bool | None = None

    def without_target(self) -> "Row":
        """The same figure, for a size that the target was not set for."""
        return Row(self.measure, self.result)


@dataclass(frozen=True)
class Target(Row):
    """A line of the table of targets: what the figure must reach, and what it aims at."""

    aim: str = ""
    aim_met: bool | None = None


@dataclass
class Results:
    """What has been measured so far, which is printed even if a later part fails."""

    rows: list[Row] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Wrong answers and errors after which the other queries were still measured.
    faults: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Unit:
    """A way to print times, which are always given in seconds."""

    symbol: str
    per_second: int

    def one(self, time: float) -> str:
        """One timing."""
        return f"{time * self.per_second:.2f} {self.symbol}"

    def spread(self, times: list[float]) -> str:
        """The median of some timings, with their range."""
        least, most = min(times) * self.per_second, max(times) * self.per_second
        return f"{self.one(statistics.median(times))} ({least:.2f} to {most:.2f})"


SECONDS = Unit("s", 1)
MILLISECONDS = Unit("ms", 1000)


def progress(message: str) -> None:
    """Say what is going on, without spoiling the table on standard output."""
    print(message, file=sys.stderr, flush=True)


def ratio(times: list[float], baseline: list[float]) -> float:
    """One median over another."""
    return statistics.median(times) / statistics.median(baseline)


def speedup(measure: str, factor: float, must: float | None, aim: float | None = None) -> Target:
    """How many times as fast as a peer vlake is, beside the least that is asked."""

    def goal(least: float | None) -> tuple[str, bool | None]:
        return ("", None) if least is None else (f"at least {least}", factor >= least)

    return Target(measure, f"{factor:.2f}", *goal(must), *goal(aim))


def cores() -> int:
    """How many cores this process and its children may use."""
    process = psutil.Process()
    count = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
    return int(count)


def hardware() -> str:
    """The processor, memory and system of this machine."""
    model = platform.processor() or platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        for line in cpuinfo.read_text().splitlines():
            if line.startswith("model name"):
                model = line.partition(":")[2].strip()
                break
    memory = psutil.virtual_memory().total / 2**30
    return f"{model}, {cores()} cores, {memory:.0f} GiB, {platform.system()} {platform.machine()}"


def table(header: list[str], lines: list[list[str]]) -> str:
    """A table in Markdown."""
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines])


def markdown(results: Results) -> str:
    """The tables, followed by the conditions under which they were measured."""
    verdicts = {None: "", True: "met", False: "**missed**"}
    targets, others = [], []
    for row in results.rows:
        cells = [row.measure, row.result, row.target, verdicts[row.met]]
        if isinstance(row, Target):
            targets.append([*cells, row.aim, verdicts[row.aim_met]])
        else:
            others.append(cells)
    header = ["work", "result", "must reach", "verdict", "aim", "verdict"]
    blocks = [
        table(header, targets) if targets else "",
        table(["measure", "result", "target", "verdict"], others) if others else "",
        *results.tables,
        "\n".join(f"- **Failed:** {fault}" for fault in results.faults),
        "\n".join(f"- {note}" for note in results.notes),
    ]
    return "\n\n".join(block for block in blocks if block)
