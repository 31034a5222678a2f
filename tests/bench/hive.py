"""Hive tables of Parquet and of text on local disk, and Hive's own fetch of them."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import programs
import race
import readings
from trial import SCRATCH, WHOLE, Reader, Trial, sizes, with_options

# Each format's name, in HiveQL, and as DuckDB writes it.
FORMATS = {
    "Parquet": ("STORED AS PARQUET", "parquet"),
    "text": ("STORED AS TEXTFILE", "csv, HEADER false, DELIMITER '\x01'"),
}
# Otherwise Hive would run a job for a large table, and hold a small one's rows twice.
FETCH = "SET hive.fetch.task.conversion.threshold=-1; SET hive.fetch.task.caching=false;"


@contextmanager
def trials(rows: int) -> Iterator[list[Trial]]:
    """Write the files into the lab's warehouse, and declare them as external tables."""
    folder = Path(os.environ["VLAKE_LAB_HIVE_WAREHOUSE"]) / SCRATCH
    columns = ", ".join(
        f"{name} {'string' if kind == 'varchar' else kind}"
        for name, kind in readings.LAYOUT.columns.items()
    )
    with ExitStack() as stack:
        folder.mkdir()
        stack.callback(shutil.rmtree, folder)
        script = []
        for name, (storage, form) in FORMATS.items():
            for table, count in sizes(rows).items():
                place = folder / f"{name.lower()}_{table}"
                place.mkdir()
                readings.write(place / "000000_0", count, form)
                script.append(
                    f"CREATE EXTERNAL TABLE {SCRATCH}.{place.name} ({columns}) {storage}"
                    f" LOCATION 'file://{place}';"
                )
        programs.open_to_servers(folder)
        os.sync()
        programs.hive(f"CREATE DATABASE {SCRATCH};")
        stack.callback(programs.hive, f"DROP DATABASE {SCRATCH} CASCADE;")
        programs.hive("\n".join(script))
        yield [_trial(name, rows, folder) for name in FORMATS]


def _trial(form: str, rows: int, folder: Path) -> Trial:
    prefix = f"{SCRATCH}.{form.lower()}_"
    script = f"{FETCH} SELECT * FROM {prefix}{WHOLE}"

    def fetch() -> tuple[int, float]:
        printed, seconds = race.timed(lambda: programs.hive(script))
        return printed.count(b"\n"), seconds

    options = {"locations": f"file://{folder}", "include": f"{prefix}*"}
    return Trial(
        f"Hive, {form}",
        with_options(os.environ["VLAKE_LAB_HIVE"], options),
        rows,
        {"Hive's fetch": Reader(lambda: readings.from_tabs(programs.hive(script)), fetch)},
        chores={
            "a fetch of one row": lambda: race.timed(lambda: programs.hive(f"{script} LIMIT 1"))[1]
        },
        prefix=prefix,
        flags=("--allow-files", str(folder)),
    )
