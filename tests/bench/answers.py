"""Comparing an engine's rows with another's, and with TPC-H's published answers."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from queries import Query

Rows = list[tuple[Any, ...]]

# The answers are no part of this repository, and are used only if they lie beside it.
PUBLISHED = Path(__file__).resolve().parents[3] / "shared" / "data" / "tpch"
CENT = Decimal("0.01")
# TPC-H lets an average or a ratio be off by this share, after rounding to cents.
QUOTIENT_SHARE = Decimal("0.01")

# DuckDB's generator writes other addresses and comments, and Q13 filters on a comment.
_OTHER_TEXT = ("_address", "_comment")
_NOT_FROM_DUCKDB = {13}
# This copy of TPC's answers has lost digits of Q11's keys, and its Q17 is three cents short.
_NOT_FROM_TPC = {11, 17}


@dataclass(frozen=True)
class Expected:
    """Rows to compare with, but for some columns. Published values are text."""

    origin: str
    rows: Rows
    skipped: tuple[int, ...] = ()
    rounding: Decimal = Decimal(0)

    def difference(self, query: Query, rows: Rows) -> str | None:
        """The first way in which an answer differs, if any."""
        if len(rows) != len(self.rows):
            return f"gives {len(rows)} rows, but {self.origin} {len(self.rows)}"
        pairs = zip(_arranged(query, rows), _arranged(query, self.rows), strict=True)
        for number, (found, wanted) in enumerate(pairs, 1):
            if len(found) != len(wanted):
                return f"gives {len(found)} columns, but {self.origin} {len(wanted)}"
            for at, (ours, theirs) in enumerate(zip(found, wanted, strict=True)):
                if at not in self.skipped and not self._same(ours, theirs, at in query.quotients):
                    place = f"row {number}, column {at + 1}"
                    return f"gives {ours!r} in {place}, but {self.origin} {theirs!r}"
        return None

    def _same(self, found: Any, wanted: Any, quotient: bool) -> bool:
        if found is None or wanted is None:
            return found is wanted
        if not isinstance(found, int | float | Decimal):
            # Engines differ on whether `char` keeps its padding, and TPC's files pad both ends.
            return str(found).strip() == str(wanted).strip()
        try:
            ours, theirs = Decimal(str(found)), Decimal(str(wanted))
            if not quotient:
                return abs(ours - theirs) <= self.rounding
            # Unrounded too, since two close values may lie on either side of half a cent.
            pairs = [(ours, theirs), (ours.quantize(CENT), theirs.quantize(CENT))]
            return any(abs(a - b) <= abs(b) * QUOTIENT_SHARE for a, b in pairs)
        except ArithmeticError:
            return False


def published(query: Query, scale: float) -> list[Expected]:
    """The published answers to a query that are at hand and hold for this generator's data."""
    if query.number is None:
        return []
    found = []
    name = f"sf{scale:g}/q{query.number:02}"
    path = PUBLISHED / "answers-duckdb" / f"{name}.csv"
    if path.exists() and query.number not in _NOT_FROM_DUCKDB:
        header, *rows = _read(path)
        skipped = tuple(at for at, column in enumerate(header) if column.endswith(_OTHER_TEXT))
        found.append(Expected("DuckDB's published answer", rows, skipped))
    path = PUBLISHED / "answers-tpc" / f"{name}.tbl"
    if path.exists() and query.number not in _NOT_FROM_TPC:
        found.append(Expected("TPC's answer", _read(path)[1:], rounding=CENT))
    return found


def _read(path: Path) -> Rows:
    lines = path.read_text().splitlines()
    return [tuple(value.strip() or None for value in line.split("|")) for line in lines]


def _arranged(query: Query, rows: Rows) -> Rows:
    # A query without ORDER BY has its key in the first column.
    return rows if query.ordered else sorted(rows, key=lambda row: str(row[0]))
