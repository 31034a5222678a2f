"""Each query's time on each engine, as an SVG dot plot on a log scale."""

import math
from html import escape

from contest import Outcome
from options import DUCKDB, POSTGRES, TRINO, VLAKE

WIDTH, LEFT, RIGHT, TOP, BOTTOM, STEP = 720, 112, 28, 62, 30, 17

# Middle tones on no background read on light and dark pages alike; the shapes differ for readers
# who cannot tell the colours apart.
INK = "#7b828c"
MARKS = {
    VLAKE: ("#2b83f6", "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0z"),
    DUCKDB: ("#cf8500", "M-3.7-3.7h7.4v7.4h-7.4z"),
    TRINO: ("#d6559b", "M0-4.8l4.8 8.6h-9.6z"),
    POSTGRES: ("#1a9e77", "M0-5l5 5-5 5-5-5z"),
}


def svg(engines: list[str], outcomes: list[Outcome], scale: float) -> str:
    """A row for each query. An engine that failed has no mark, and a time-out a hollow one."""
    times = [time for outcome in outcomes for time in outcome.times.values()]
    exponents = [math.log10(time.seconds) for time in times] or [0]
    low = math.floor(min(exponents))
    high = max(math.ceil(max(exponents)), low + 1)
    floor = TOP + STEP * len(outcomes)

    def x(seconds: float) -> float:
        return LEFT + (math.log10(seconds) - low) / (high - low) * (WIDTH - LEFT - RIGHT)

    title = f"Time for each query, derived from TPC-H at scale {scale:g}. Further left is faster."
    shapes = [f"<title>{title}</title>", _text(LEFT, 18, title, "start")]
    for at, name in enumerate(engines):
        label = "one PostgreSQL" if name == POSTGRES else name
        left = LEFT + 5 + at * 90
        shapes += [_mark(name, left, 40, False), _text(left + 10, 44, label, "start")]
    if any(time.timed_out for time in times):
        shapes.append(_text(WIDTH - RIGHT, 44, "hollow: timed out", "end"))
    for exponent in range(low, high + 1):
        seconds = 10.0**exponent
        label = f"{seconds:g} s" if exponent >= 0 else f"{seconds * 1000:g} ms"
        shapes.append(_line(f"M{x(seconds):.1f} {TOP}V{floor}", 0.45))
        shapes.append(_text(x(seconds), floor + 17, label, "middle"))
    for at, outcome in enumerate(outcomes):
        y = TOP + STEP * (at + 0.5)
        shapes.append(_line(f"M{LEFT} {y}H{WIDTH - RIGHT}", 0.15))
        shapes.append(_text(LEFT - 12, y + 4, outcome.query.name, "end"))
        # Backwards, so that vlake's mark lies on top.
        for name in reversed(engines):
            if time := outcome.times.get(name):
                shapes.append(_mark(name, x(time.seconds), y, time.timed_out))
    height = floor + BOTTOM
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{WIDTH}" height="{height}"'
        f' viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _line(path: str, opacity: float) -> str:
    return f'<path d="{path}" stroke="{INK}" opacity="{opacity}"/>'


def _mark(engine: str, x: float, y: float, hollow: bool) -> str:
    colour, path = MARKS[engine]
    paint = f'fill="none" stroke="{colour}" stroke-width="1.5"' if hollow else f'fill="{colour}"'
    return f'<path transform="translate({x:.1f} {y})" d="{path}" {paint}/>'
