"""The peak memory of a process, and judging one fresh gateway's by another's."""

from pathlib import Path

import psutil

from report import Row

# Two fresh gateways differ by this much from the allocator and thread timing alone.
NOISE_SHARE = 0.1
NOISE_MEGABYTES = 20


def peak_bytes(pid: int) -> int:
    """The most memory that a process has held so far; outside Linux, what it holds now."""
    status = Path(f"/proc/{pid}/status")
    if status.exists():
        for line in status.read_text().splitlines():
            if line.startswith("VmHWM:"):
                return int(line.split()[1]) * 1024
    return int(psutil.Process(pid).memory_info().rss)


def allowed(baseline: float) -> float:
    """The most megabytes that count as no more than the baseline."""
    return baseline + max(baseline * NOISE_SHARE, NOISE_MEGABYTES)


def no_more(measure: str, megabytes: float, baseline: float) -> Row:
    """The row for a peak that should not exceed the baseline in the row above."""
    target = f"no more, within noise ({allowed(baseline):.0f} MB)"
    return Row(measure, f"{megabytes:.0f} MB", target, megabytes <= allowed(baseline))


def flat(part: str, quarter: float, whole: float) -> list[Row]:
    """The rows that show whether memory grows with the data."""
    return [
        Row(f"{part}: peak RSS for a quarter of the rows", f"{quarter:.0f} MB"),
        no_more(f"{part}: peak RSS for all the rows", whole, quarter),
    ]
