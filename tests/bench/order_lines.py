"""Invented lines of orders, as a clean CSV file and as a European spreadsheet would save them.

A row depends only on its number and the seed, so the expected answers come from the query that
generates the rows.
"""

import shutil
from pathlib import Path

import peer

SEED = 1
SAMPLE_ROWS = 10_000
# Keys of one length let a sample tell the size of a whole file.
FIRST_ORDER = 100_000_000
DECIMALS = ["price", "discount", "tax"]
# Latin-1 has all of these letters too. DuckDB needs an extension for Windows-1252 itself.
CITIES = ["Zürich", "Besançon", "Málaga", "Århus", "São Paulo", "Leeds", "Turin", "Gdansk"]
MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]
WORDS = [
    *("pending", "regular", "express", "final", "parcels", "deposits", "accounts", "requests"),
    *("arrive", "wait", "slowly", "early", "above", "against", "beside", "café"),
]
# The first three make a comment need quotes in one of the files, or in both.
JOINTS = [", ", "; ", ' "rush" ', *[" "] * 13]


def relation(rows: int) -> str:
    """The first rows, as DuckDB's SQL."""
    words = [_one_of(WORDS, f"c >> {4 * each}") for each in range(6)]
    first, second = (f"concat_ws(' ', {', '.join(part)})" for part in (words[:2], words[2:]))
    a, b, c = (f"(hash(n * 3 + {each} + ({SEED}::bigint << 40)) >> 1)::bigint" for each in range(3))
    return f"""(
        SELECT {FIRST_ORDER} + n // 4 AS order_key,
            1 + a % 200000 AS part_key,
            1 + (a >> 20) % 10000 AS supplier_key,
            1 + n % 4 AS line_number,
            1 + (a >> 40) % 50 AS quantity,
            (90000 + b % 10000000)::decimal(12, 0) * 0.01 AS price,
            ((b >> 24) % 11)::decimal(12, 0) * 0.01 AS discount,
            ((b >> 32) % 9)::decimal(12, 0) * 0.01 AS tax,
            {_one_of(["A", "N", "R"], "a >> 50")} AS flag,
            DATE '2018-01-01' + ((b >> 40) % 2500)::int AS shipped,
            shipped + ((c >> 32) % 61 - 30)::int AS promised,
            shipped + (1 + (c >> 40) % 30)::int AS received,
            {_one_of(MODES, "c >> 48")} AS ship_mode,
            {_one_of(CITIES, "c >> 56")} AS city,
            {first} || {_one_of(JOINTS, "c >> 24")} || {second} AS remark
        FROM (SELECT n, {a} AS a, {b} AS b, {c} AS c FROM range({rows}) AS numbers(n)))"""


def write_clean(path: Path, rows: int) -> None:
    """Write commas, decimal points, LF and UTF-8."""
    _copy(f"FROM {relation(rows)}", path, ",")


def write_local(path: Path, rows: int) -> None:
    """Write semicolons, decimal commas, CRLF and Windows-1252."""
    commas = ", ".join(f"replace({name}::varchar, '.', ',') AS {name}" for name in DECIMALS)
    draft = path.with_suffix(".draft")
    _copy(f"SELECT * REPLACE ({commas}) FROM {relation(rows)}", draft, ";")
    with (
        draft.open(encoding="utf-8") as text,
        path.open("w", encoding="cp1252", newline="\r\n") as file,
    ):
        shutil.copyfileobj(text, file)
    draft.unlink()


def rows_in(megabytes: int, folder: Path) -> int:
    """How many rows make a clean file of this size. A sample is tried in the folder."""
    sample = folder / "sample.csv"
    write_clean(sample, SAMPLE_ROWS)
    size = sample.stat().st_size
    sample.unlink()
    return megabytes * 10**6 * SAMPLE_ROWS // size


def _one_of(texts: list[str], number: str) -> str:
    return f"[{', '.join(map(peer.literal, texts))}][1 + ({number}) % {len(texts)}]"


def _copy(query: str, path: Path, delimiter: str) -> None:
    with peer.connect() as engine:
        form = f"FORMAT csv, HEADER, DELIMITER {peer.literal(delimiter)}"
        engine.execute(f"COPY ({query}) TO {peer.literal(path)} ({form})")
