"""Pollock's real-world CSV files, read with no options and scored by cell beside DuckDB."""

import csv
import json
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

import cells
import gateway
import peer
import report
from cells import Expected, Score
from client import Client
from options import DUCKDB, POLLOCK_FOLDER, VLAKE
from report import BenchError, Results, Row, progress

SOURCE = "pollock"
NOTE = (
    f"Pollock's files were read with no options, by vlake and by `read_csv` of DuckDB"
    f" {peer.VERSION}. A file's F1 is over the multiset of its header and body cells, each a column"
    " position and a value, against Pollock's clean copy. A refused file scores 0. Whitespace is"
    " trimmed, and NULL is empty. Outside text columns, a value equals any text that denotes it"
    f" (doubles within {cells.TOLERANCE:g}, relatively), and NULL equals spellings such as NA."
    " Invented names are left out if the file has no header. A blank or repeated heading that an"
    " engine renames is wrong."
)


def measure(results: Results) -> None:
    """Score both engines on every file. The files are read where they lie."""
    folder = (POLLOCK_FOLDER / "csv").resolve()
    expected = {path: _expected(path.name) for path in sorted(folder.iterdir())}
    if not expected:
        raise BenchError(f"{folder} is empty")
    progress(f"Reading Pollock's {len(expected)} files")
    with gateway.fresh("--allow-files", str(folder)) as lake, peer.connect() as engine:
        lake.client.add_source(SOURCE, folder.as_uri())
        scores = {
            VLAKE: _scores(VLAKE, partial(_vlake, lake.client), expected),
            DUCKDB: _scores(DUCKDB, partial(_duckdb, engine), expected),
        }
        # A crash must not pass for a row of refusals.
        if not lake.client.ready():
            raise BenchError("the gateway no longer serves")

    means = {name: statistics.mean(s.f1 for s in own.values()) for name, own in scores.items()}
    perfect = {name: sum(s.f1 == 1 for s in own.values()) for name, own in scores.items()}
    results.rows += [
        Row(
            f"pollock: mean F1 by cell over {len(expected)} files",
            ", ".join(f"{name} {mean:.4f}" for name, mean in means.items()),
            f"above {DUCKDB}'s",
            means[VLAKE] > means[DUCKDB],
        ),
        Row(
            "pollock: files that are fully right",
            ", ".join(f"{name} {count}" for name, count in perfect.items()),
        ),
    ]
    lines = [
        [f"`{path.name}`", *(_describe(own[path]) for own in scores.values())]
        for path in expected
        if any(own[path].f1 < 1 for own in scores.values())
    ]
    if lines:
        header = ["Pollock's file", *(f"{name}: F1 (precision, recall)" for name in scores)]
        results.tables.append(report.table(header, lines))


def _expected(name: str) -> Expected:
    parameters = json.loads((POLLOCK_FOLDER / f"parameters/{name}_parameters.json").read_bytes())
    with (POLLOCK_FOLDER / "clean" / name).open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    return Expected(header if int(parameters["header_lines"]) else None, rows)


def _scores(
    engine: str, read: Callable[[Path], pa.Table], expected: dict[Path, Expected]
) -> dict[Path, Score]:
    scores = {}
    for path, clean in expected.items():
        try:
            table = read(path)
        except (BenchError, duckdb.Error) as error:
            reason = str(error).partition("\n")[0]
            progress(f"  {engine} refuses {path.name}: {reason}")
            table = pa.table({})
        scores[path] = cells.score(table, clean)
    return scores


def _vlake(client: Client, path: Path) -> pa.Table:
    batches = list(client.query(f'SELECT * FROM {SOURCE}."{path.stem}"'))
    return pa.Table.from_batches(batches) if batches else pa.table({})


def _duckdb(engine: duckdb.DuckDBPyConnection, path: Path) -> pa.Table:
    table = engine.execute(f"SELECT * FROM read_csv({peer.literal(path)})").to_arrow_table()
    # The gateway's client gives no header without rows either.
    return table if table.num_rows else pa.table({})


def _describe(score: Score) -> str:
    if not score.read:
        return "0 (nothing read)"
    # Rounded down, so that only a file that is fully right shows as 1.
    f1, precision, recall = (
        f"{int(share * 10**4) / 10**4:.4f}" for share in (score.f1, score.precision, score.recall)
    )
    return f"{f1} ({precision}, {recall})"
