"""Edge values of each type: the text that PostgreSQL is given, and what every client must get."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from math import inf, nan

from values import Interval, Real


@dataclass(frozen=True)
class Sample:
    name: str
    declared: str
    served: str
    """The type that the PostgreSQL protocol gives it."""
    values: dict

    @property
    def table(self):
        """It has the values in the order of `n`, and then NULL."""
        return f"samples.of_{self.name}"


def parsed(parse, *texts):
    return {text: parse(text) for text in texts}


def integers(bits):
    return parsed(int, "0", "-1", str(-(2 ** (bits - 1))), str(2 ** (bits - 1) - 1))


FLOATS = {"0": 0.0, "-0": -0.0, "0.1": 0.1, "NaN": nan, "Infinity": inf, "-Infinity": -inf}
REALS = FLOATS | parsed(float, "3.4028235e38", "1e-45", "1e6", "123456", "0.0001", "1e-5")
DOUBLES = FLOATS | parsed(
    float, "1.7976931348623157e308", "5e-324", "1e15", "123456789012345", "0.30000000000000004"
)
TEXTS = ["", " a ", "NULL", "\\N", 'it\'s "so", \\', "a\tb\r\nc", "Zoë 咖啡 🫘", "x" * 70000]
DATES = ["2024-02-29", "1970-01-01", "1969-12-31", "2000-01-01", "0001-01-01", "9999-12-31"]
MOMENTS = [
    "2025-01-02 03:04:05",
    "2025-01-02 03:04:05.5",
    "1969-12-31 23:59:59.999999",
    "1999-12-31 23:59:59.000001",
    "1600-01-01 00:00:00",
    "9999-12-30 23:59:59.999999",
]
INSTANTS = [f"{moment}+00:00" for moment in MOMENTS] + ["2025-07-01 00:30:00+05:45"]
INTERVALS = {
    "0": Interval(0, 0, 0),
    "1 year 2 mons 3 days 04:05:06.5": Interval(14, 3, 14_706_500_000),
    "-1 mon +1 day -00:00:00.000001": Interval(-1, 1, -1),
    "-13 mons -2 days": Interval(-13, -2, 0),
    "100 hours": Interval(0, 0, 360_000_000_000),
}
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"

SAMPLES = [
    Sample("boolean", "boolean", "bool", {"true": True, "false": False}),
    Sample("smallint", "smallint", "int2", integers(16)),
    Sample("integer", "integer", "int4", integers(32)),
    Sample("bigint", "bigint", "int8", integers(64)),
    Sample("real", "real", "float4", {text: Real(value) for text, value in REALS.items()}),
    Sample("double", "double precision", "float8", DOUBLES),
    Sample(
        "decimal",
        "numeric(12, 5)",
        "numeric",
        parsed(Decimal, "0", "1.5", "-0.00001", "10000", "9999999.99999", "-9999999.99999"),
    ),
    Sample("whole_decimal", "numeric(38)", "numeric", parsed(Decimal, "9" * 38, "-100000000")),
    Sample(
        "wide_decimal",
        "numeric(76, 30)",
        "numeric",
        parsed(Decimal, f"-{'9' * 46}.{'9' * 30}", "1e-30"),
    ),
    Sample("numeric", "numeric", "numeric", parsed(Decimal, "0", "-12.345", "1e40", "1e-24")),
    Sample("text", "text", "text", parsed(str, *TEXTS)),
    Sample("varchar", "varchar(5)", "text", parsed(str, "", "café")),
    Sample("uuid", "uuid", "text", parsed(str, UUID)),
    Sample("json", "jsonb", "text", parsed(str, '{"a": [1, null]}', "null")),
    Sample("enum", "samples.roast", "text", parsed(str, "light", "dark")),
    Sample("binary", "bytea", "bytea", {"\\x": b"", "\\x00ff5c27": b"\0\xff\\'"}),
    Sample("date", "date", "date", parsed(date.fromisoformat, *DATES)),
    Sample(
        "time",
        "time",
        "time",
        parsed(time.fromisoformat, "00:00:00", "10:00:01.25", "23:59:59.999999"),
    ),
    Sample("timestamp", "timestamp", "timestamp", parsed(datetime.fromisoformat, *MOMENTS)),
    Sample("timestamptz", "timestamptz", "timestamptz", parsed(datetime.fromisoformat, *INSTANTS)),
    Sample("interval", "interval", "interval", INTERVALS),
    Sample("booleans", "boolean[]", "_bool", {"{t,f,NULL}": [True, False, None]}),
    Sample("integers", "integer[]", "_int4", {"{}": [], "{1,NULL,-3}": [1, None, -3]}),
    Sample("bigints", "bigint[]", "_int8", {"{9007199254740993}": [2**53 + 1]}),
    Sample("doubles", "float8[]", "_float8", {"{0.1,NaN,-Infinity}": [0.1, nan, -inf]}),
    Sample("decimals", "numeric(5, 2)[]", "_numeric", {"{1.5,NULL}": [Decimal("1.5"), None]}),
    Sample(
        "texts",
        "text[]",
        "_text",
        {r'{a,"","NULL",NULL,"b, c","{\"\\}",é}': ["a", "", "NULL", None, "b, c", '{"\\}', "é"]},
    ),
    Sample("binaries", "bytea[]", "_bytea", {r'{"\\x00ff",NULL}': [b"\0\xff", None]}),
    Sample("dates", "date[]", "_date", {"{2024-02-29,NULL}": [date(2024, 2, 29), None]}),
    Sample(
        "instants",
        "timestamptz[]",
        "_timestamptz",
        {'{"2025-01-02 03:04:05+00"}': [datetime(2025, 1, 2, 3, 4, 5, tzinfo=UTC)]},
    ),
]
