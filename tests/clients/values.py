"""The Python values that every client's answers are turned into, and their comparison."""

import struct
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Interval:
    """Unlike a `timedelta`, it keeps months and days apart."""

    months: int
    days: int
    microseconds: int


@dataclass(frozen=True)
class Real:
    """An expected `real`. Clients widen one to a double either by its bits or by its digits."""

    value: float


def same(actual, expected):
    """Stricter than `==`: 1 is not True, nor 0.0 -0.0. NaN is itself."""
    match expected:
        case Real(value):
            return isinstance(actual, float) and same(_narrow(actual), _narrow(value))
        case float():
            return isinstance(actual, float) and repr(actual) == repr(expected)
        case list():
            alike = isinstance(actual, list) and len(actual) == len(expected)
            return alike and all(map(same, actual, expected))
        case datetime():
            return actual == expected
    return type(actual) is type(expected) and actual == expected


def _narrow(number):
    return struct.unpack("f", struct.pack("f", number))[0]
