"""How many cells of a table an engine read correctly. The same rules hold for every engine.

A table is a multiset of cells, each a value at a column position, in the header or in the body.
The order of rows does not count. Values are compared without surrounding whitespace, and NULL
is the empty text. In a column that the engine did not type as text, a value equals any text that
denotes it, and NULL also equals its usual spellings.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from typing import Any

import pyarrow as pa

TOLERANCE = 1e-12
NULLS = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "nil", "\\n"}
BOOLEANS = {
    **dict.fromkeys(["true", "t", "yes", "y"], True),
    **dict.fromkeys(["false", "f", "no", "n"], False),
}
# Beside ISO 8601. A column is read in the one form that suits the engine best.
DATE_FORMS = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y"]

_NUMBER = re.compile(r"[+-]?((\d{1,3}(,\d{3})+|\d+)(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
_INVENTED = re.compile(r"column_?\d+")

# Gives the value that a text denotes, or raises ValueError.
_Parser = Callable[[str], Hashable]


@dataclass(frozen=True)
class Expected:
    """The right reading of a file. The header is None if the file has none."""

    header: list[str] | None
    rows: list[list[str]]


@dataclass(frozen=True)
class Score:
    """The cells that were right, of those that were read and those that were expected."""

    right: int
    read: int
    expected: int

    @property
    def precision(self) -> float:
        """The share of the cells read that are right."""
        return self.right / self.read if self.read else 0

    @property
    def recall(self) -> float:
        """The share of the expected cells that were read."""
        return self.right / self.expected if self.expected else 0

    @property
    def f1(self) -> float:
        """The harmonic mean of the two."""
        return 2 * self.right / (self.read + self.expected) if self.right else 0


def score(table: pa.Table, expected: Expected) -> Score:
    """Score the header and the body together. A refused file is a table without columns."""
    names = {(at, name.strip()) for at, name in enumerate(table.column_names)}
    if expected.header is None:
        # What remains was taken from a row of data, and counts as wrong.
        names = {(at, name) for at, name in names if not _INVENTED.fullmatch(name)}
    header = {(at, name.strip()) for at, name in enumerate(expected.header or [])}
    right = sum(
        _right(column, [row[at].strip() for row in expected.rows if at < len(row)])
        for at, column in enumerate(table.columns)
    )
    return Score(
        right + len(names & header),
        table.num_rows * table.num_columns + len(names),
        sum(len(row) for row in expected.rows) + len(header),
    )


def _right(column: pa.ChunkedArray, texts: list[str]) -> int:
    values = column.to_pylist()
    parsers = _parsers(column.type)
    if not parsers:
        return _shared(["" if value is None else str(value).strip() for value in values], texts)
    # NaN counts as NULL, because its text does.
    present = [value for value in values if value is not None and str(value) != "nan"]
    filled = [text for text in texts if text.lower() not in NULLS]
    nulls = min(len(values) - len(present), len(texts) - len(filled))
    if pa.types.is_date(column.type):
        present = [datetime.combine(value, time()) for value in present]
    match = _close if pa.types.is_floating(column.type) else _shared
    return nulls + max(match(present, _parsed(parser, filled)) for parser in parsers)


def _parsers(kind: pa.DataType) -> list[_Parser]:
    """The ways to read a text as this type. There are none for text."""
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        return [_number]
    if pa.types.is_floating(kind):
        return [lambda text: float(_number(text))]
    if pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return [lambda text: BOOLEANS.get(text.lower())]
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return [datetime.fromisoformat, *(partial(_date, form) for form in DATE_FORMS)]
    if pa.types.is_time(kind):
        return [time.fromisoformat]
    return []


def _number(text: str) -> Decimal:
    if not _NUMBER.fullmatch(text):
        raise ValueError(text)
    return Decimal(text.replace(",", ""))


def _date(form: str, text: str) -> datetime:
    return datetime.strptime(text, form)


def _parsed(parser: _Parser, texts: list[str]) -> list[Any]:
    values = []
    for text in texts:
        try:
            values.append(parser(text))
        except ValueError:
            continue
    return values


def _shared(found: list[Any], wanted: list[Any]) -> int:
    return (Counter(found) & Counter(wanted)).total()


def _close(found: list[float], wanted: list[float]) -> int:
    """How many pairs are equal within the tolerance, using each number once."""
    found, wanted = sorted(found), sorted(wanted)
    pairs = 0
    while found and wanted:
        if math.isclose(found[-1], wanted[-1], rel_tol=TOLERANCE):
            pairs += 1
            del found[-1], wanted[-1]
        else:
            (found if found[-1] > wanted[-1] else wanted).pop()
    return pairs
