"""TPC-H in the servers: generated and loaded once for each scale, and kept for later runs."""

import csv
import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import race
import tpch
from report import SECONDS, cores, progress
from servers import Database, Kind
from tpch import Table

# PostgreSQL holds every table, so that it can also answer alone.
SPLIT: list[tuple[Table, Kind]] = [
    *((table, "postgres") for table in tpch.TABLES),
    *((table, "mysql") for table in tpch.TABLES if table.kind == "mysql"),
]
SCANS: list[tuple[Table, Kind]] = [(tpch.LINEITEM, "postgres"), (tpch.ORDERS, "mysql")]


def load(placements: list[tuple[Table, Kind]], scale: float) -> dict[str, Database]:
    """The databases that hold these tables at this scale, by the names of their sources."""
    databases = {kind: _database(kind, scale) for kind in {kind for _, kind in placements}}
    present = {(name, kind) for kind in databases for (name,) in _tables(databases[kind])}
    missing = {
        (table.name, kind): (databases[kind], table)
        for table, kind in placements
        if (table.name, kind) not in present
    }
    if missing:
        _load(list(missing.values()), scale)
    return {source: databases[kind] for kind, source in tpch.SOURCES.items() if kind in databases}


def _database(kind: Kind, scale: float) -> Database:
    admin = Database.admin(kind)
    name = f"vlake_bench_tpch_{scale:g}".replace(".", "_")
    if not admin.has_database(name):
        admin.execute(f"CREATE DATABASE {name}")
    return admin.sibling(name)


def _tables(database: Database) -> list[tuple[str, ...]]:
    if database.kind == "postgres":
        return database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return database.execute("SHOW TABLES")


def _load(missing: list[tuple[Database, Table]], scale: float) -> None:
    names = dict.fromkeys(table.name for _, table in missing)
    progress(f"Generating {', '.join(names)} at scale {scale:g}")
    with tempfile.TemporaryDirectory(prefix="vlake-bench-") as folder:
        tool = Path(sys.executable).with_name("tpchgen-cli")
        flags = [f"--scale-factor={scale}", f"--tables={','.join(names)}", f"--output-dir={folder}"]
        subprocess.run([tool, "csv", "--quiet", *flags], check=True)
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda each: _load_table(each[0], each[1], Path(folder)), missing))
    if any(database.kind == "postgres" for database, _ in missing):
        # Otherwise the load's dirty pages would be written out during the timed runs.
        Database.admin("postgres").execute("CHECKPOINT")


def _load_table(database: Database, table: Table, folder: Path) -> None:
    # The table gets its name last, so an interrupted load is never taken for a whole one.
    draft = f"loading_{table.name}"
    database.execute(f"DROP TABLE IF EXISTS {draft}")
    fill = _fill_postgres if database.kind == "postgres" else _fill_mysql
    _, elapsed = race.timed(lambda: fill(database, table, draft, folder / f"{table.name}.csv"))
    database.execute(f"ALTER TABLE {draft} RENAME TO {table.name}")
    progress(f"Loaded {table.name} into {database.product} in {SECONDS.one(elapsed)}")


def _columns(table: Table) -> str:
    return ", ".join(f"{name} {sql} NOT NULL" for name, sql in table.columns.items())


def _fill_postgres(database: Database, table: Table, draft: str, path: Path) -> None:
    with database.cursor() as cursor, path.open("rb") as file:
        # FREEZE spares VACUUM a rewrite of every page, but only in the table's own transaction.
        with cursor.connection.transaction():
            cursor.execute(f"CREATE TABLE {draft} ({_columns(table)})")
            with cursor.copy(f"COPY {draft} FROM STDIN (FORMAT csv, HEADER, FREEZE)") as copy:
                while block := file.read(1 << 20):
                    copy.write(block)
        cursor.execute("SET maintenance_work_mem = '512MB'")
        key = ", ".join(table.key)
        cursor.execute(f"ALTER TABLE {draft} ADD CONSTRAINT {table.name}_pkey PRIMARY KEY ({key})")
        if table.index:
            cursor.execute(f"CREATE INDEX {table.name}_index ON {draft} ({', '.join(table.index)})")
        cursor.execute(f"VACUUM (ANALYZE) {draft}")


def _fill_mysql(database: Database, table: Table, draft: str, path: Path) -> None:
    with database.cursor(local_infile=True) as cursor:
        # InnoDB stores rows by their key, so adding it afterwards would copy the table.
        key = ", ".join(table.key)
        cursor.execute(f"CREATE TABLE {draft} ({_columns(table)}, PRIMARY KEY ({key}))")
        # The lab's server takes LOAD DATA LOCAL, but others refuse it by default.
        if database.execute("SELECT @@local_infile") == [(1,)]:
            form = "FIELDS TERMINATED BY ',' OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES"
            cursor.execute(f"LOAD DATA LOCAL INFILE %s INTO TABLE {draft} {form}", [str(path)])
        else:
            insert = f"INSERT INTO {draft} VALUES ({', '.join(['%s'] * len(table.columns))})"
            with path.open(newline="") as file:
                rows = itertools.islice(csv.reader(file), 1, None)
                while chunk := list(itertools.islice(rows, 20_000)):
                    cursor.executemany(insert, chunk)
        cursor.execute(f"ANALYZE TABLE {draft}")
