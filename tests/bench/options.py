"""The command line. Needs only the standard library, so `run` can use it before any setup.

Run as a script, it checks the arguments and prints the servers and programs that they call for.
"""

import argparse
import math
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

# Each is named as its server, and has --connector-rows divided by its number.
CONNECTORS = {"shares": 1, "api": 20, "sparql": 40, "hbase": 20, "hive": 4}
SERVERS: dict[str, list[str]] = {
    "load": ["postgres", "mysql"],
    "lineitem": ["postgres"],
    "orders": ["mysql"],
    "joins": ["postgres", "mysql"],
    "tpch": ["postgres", "mysql"],
    "point": ["postgres", "mysql"],
    "growth": ["postgres", "mysql"],
    "protocols": ["postgres"],
    "harvest": ["postgres", "mysql"],
    "cassandra": ["cassandra"],
    "hdfs": ["hdfs"],
    **{name: [name] for name in CONNECTORS},
    "pollock": [],
    "csv": [],
    "workers": [],
    "access": [],
    "catalog": ["kafka"],
    "web": [],
}
VLAKE, DUCKDB, TRINO, POSTGRES, CONNECTORX = "vlake", "DuckDB", "Trino", "PostgreSQL", "ConnectorX"
ENGINES = {
    "vlake": VLAKE,
    "duckdb": DUCKDB,
    "trino": TRINO,
    "postgres": POSTGRES,
    "connectorx": CONNECTORX,
}
FEDERATED = ["joins", "tpch", "point"]
# The engines that can take part in a benchmark. Those not listed here are for vlake alone.
ENTRANTS: dict[str, list[str]] = {
    "load": [],
    **{name: [VLAKE, DUCKDB, CONNECTORX] for name in ("lineitem", "orders")},
    **{name: [VLAKE, DUCKDB, TRINO, POSTGRES] for name in FEDERATED},
}
TPCH_QUERIES = 22
MAX_TPCH_RUNS = 3
# The generator repeats keys of partsupp below this scale.
MIN_SCALE = 0.01
GROWTH = 10
# The client of the gateway waits no longer.
MAX_TIMEOUT = 600
# The sizes that the targets are set for.
TARGET_SCALE = 1
CASSANDRA_ROWS = 1_000_000
HDFS_MEGABYTES = 500
CONNECTOR_ROWS = 1_000_000
# The rows for SPARQL come in thousands.
MIN_CONNECTOR_ROWS = 1000 * CONNECTORS["sparql"]
# The lab's Hive holds a whole answer in its heap, and ends if that is full.
MAX_HIVE_ROWS = 1_000_000
CSV_MEGABYTES = 700
ACCESS_DATASETS = 100_000
ACCESS_POLICIES = 10_000
CATALOG_RESOURCES = 1_798_927
CATALOG_EVENTS = 30_000
# A tenth of this has about one folder in each project.
MIN_RESOURCES = 10_000
SHARED_DATA = Path(__file__).resolve().parents[2].parent / "shared" / "data"
POLLOCK_FOLDER = SHARED_DATA / "pollock"
POLLOCK_PARTS = ["csv", "clean", "parameters"]
VSSO_FOLDER = SHARED_DATA / "vsso"
VSSO_FILES = [VSSO_FOLDER / "vsso-core.ttl", VSSO_FOLDER / "vss_rel_2.2.ttl"]


@dataclass(frozen=True)
class Options:
    """What to measure, and at which size."""

    benchmarks: list[str]
    scale: float
    runs: int
    tables: int
    rows: int
    megabytes: int
    connector_rows: int
    csv_megabytes: int
    datasets: int
    policies: int
    resources: int
    events: int
    count_triples: bool
    engines: list[str]
    queries: list[int]
    timeout: int
    chart: Path | None

    def engines_of(self, benchmark: str) -> list[str]:
        """The chosen engines that take part in a benchmark."""
        return _entrants(benchmark, self.engines)

    def tpch_runs(self, engine: str) -> int:
        """The timed runs of a TPC-H query: few, and one for the engines that take longest."""
        return 1 if engine in (TRINO, POSTGRES) else min(self.runs, MAX_TPCH_RUNS)


def parse() -> Options:
    """Read the arguments of this process, or exit with the usage."""
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description="Measure the release binary that VLAKE_BIN names, beside its baselines.",
        epilog="VLAKE_LAB_POSTGRES and VLAKE_LAB_MYSQL name servers by an administrator's URL, "
        "and VLAKE_LAB_KAFKA a broker as kafka://HOST:PORT. "
        "A server that is not named comes from docker/lab, as all the others always do. "
        "The TPC-H tables stay in a server until `docker/lab down`, which this runs for the "
        "servers that it started. `load` only loads the tables, and leaves the servers up.",
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"{', '.join(SERVERS)} (all but load)"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="TPC-H scale factor (1)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs after the warm-up (5)")
    parser.add_argument(
        "--engines", type=_engines, default=",".join(ENGINES), help="who runs (%(default)s)"
    )
    parser.add_argument(
        "--queries",
        type=_queries,
        default=list(range(1, TPCH_QUERIES + 1)),
        help="TPC-H queries, such as 3,9 (all)",
    )
    parser.add_argument(
        "--timeout", type=int, default=120, help="seconds for a federated query (%(default)s)"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw joins and tpch as an SVG")
    parser.add_argument("--tables", type=int, default=5000, help="tables to harvest (5000)")
    parser.add_argument(
        "--rows", type=int, default=CASSANDRA_ROWS, help="rows in Cassandra (%(default)s)"
    )
    parser.add_argument(
        "--megabytes",
        type=int,
        default=HDFS_MEGABYTES,
        help="size of the CSV in HDFS (%(default)s)",
    )
    parser.add_argument(
        "--connector-rows",
        type=int,
        default=CONNECTOR_ROWS,
        help="rows for shares; hive has 1/4, api and hbase 1/20, and sparql 1/40 (%(default)s)",
    )
    parser.add_argument(
        "--csv-megabytes",
        type=int,
        default=CSV_MEGABYTES,
        help="size of the clean file in csv (%(default)s)",
    )
    parser.add_argument(
        "--datasets", type=int, default=ACCESS_DATASETS, help="datasets for access (%(default)s)"
    )
    parser.add_argument(
        "--policies", type=int, default=ACCESS_POLICIES, help="policies for access (%(default)s)"
    )
    parser.add_argument(
        "--resources", type=int, default=CATALOG_RESOURCES, help="files in catalog (%(default)s)"
    )
    parser.add_argument(
        "--events",
        type=int,
        default=CATALOG_EVENTS,
        help="reports for catalog, through Kafka and again over HTTP (%(default)s)",
    )
    parser.add_argument(
        "--count-triples",
        action="store_true",
        help="in catalog, also count the triples of an export at a tenth of the size",
    )
    args = parser.parse_args()
    for name in args.names:
        if name not in SERVERS:
            parser.error(f"no benchmark is named {name}; choose from {', '.join(SERVERS)}")
    if not MIN_SCALE <= args.scale < math.inf:
        parser.error(f"--scale must be at least {MIN_SCALE}")
    if not 1 <= args.timeout <= MAX_TIMEOUT:
        parser.error(f"--timeout must be from 1 to {MAX_TIMEOUT}")
    if min(args.runs, args.tables, args.megabytes, args.csv_megabytes) < 1:
        parser.error("--runs, --tables, --megabytes and --csv-megabytes must be at least 1")
    if args.rows < 4:
        parser.error("--rows must be at least 4")
    if args.connector_rows < MIN_CONNECTOR_ROWS:
        parser.error(f"--connector-rows must be at least {MIN_CONNECTOR_ROWS}")
    if args.datasets < 100 or args.policies < 20:
        parser.error("--datasets must be at least 100, and --policies at least 20")
    if args.resources < MIN_RESOURCES or args.events < 1:
        parser.error(f"--resources must be at least {MIN_RESOURCES}, and --events at least 1")
    for name in args.names:
        if obstacle := _obstacle(name, args):
            parser.error(obstacle)
    usual = [name for name in SERVERS if name != "load" and not _obstacle(name, args)]
    names = list(dict.fromkeys(args.names or usual))
    if args.chart and not {"joins", "tpch"} & set(names):
        parser.error("--chart needs joins or tpch")
    if args.chart and (args.chart.is_dir() or not args.chart.parent.is_dir()):
        parser.error("--chart must name a file in a folder that exists")
    return Options(
        names,
        args.scale,
        args.runs,
        args.tables,
        args.rows,
        args.megabytes,
        args.connector_rows,
        args.csv_megabytes,
        args.datasets,
        args.policies,
        args.resources,
        args.events,
        args.count_triples,
        args.engines,
        args.queries,
        args.timeout,
        args.chart,
    )


def _engines(text: str) -> list[str]:
    names = text.lower().split(",")
    if not set(names) <= ENGINES.keys():
        raise argparse.ArgumentTypeError(f"choose from {','.join(ENGINES)}")
    return [ENGINES[name] for name in names]


def _queries(text: str) -> list[int]:
    numbers = text.split(",")
    if not all(each.isdecimal() and 1 <= int(each) <= TPCH_QUERIES for each in numbers):
        raise argparse.ArgumentTypeError(f"give numbers from 1 to {TPCH_QUERIES}, such as 3,9")
    return sorted({int(each) for each in numbers})


def _entrants(benchmark: str, engines: list[str]) -> list[str]:
    return [name for name in ENTRANTS.get(benchmark, [VLAKE]) if name in engines]


def _obstacle(benchmark: str, args: argparse.Namespace) -> str | None:
    if benchmark != "load" and not _entrants(benchmark, args.engines):
        return f"none of these --engines takes part in {benchmark}"
    if benchmark == "growth" and args.scale / GROWTH < MIN_SCALE:
        return f"growth needs a --scale of at least {MIN_SCALE * GROWTH:g}"
    if benchmark == "hive" and args.connector_rows > (most := MAX_HIVE_ROWS * CONNECTORS["hive"]):
        return f"hive needs --connector-rows of at most {most}"
    if benchmark == "shares" and not (shutil.which("curl") and shutil.which("sftp")):
        return "shares needs curl and OpenSSH's sftp"
    if benchmark == "workers" and not (shutil.which("taskset") and (os.cpu_count() or 1) > 1):
        return "workers needs taskset and two cores"
    if benchmark in ("catalog", "web") and not all(path.is_file() for path in VSSO_FILES):
        names = " and ".join(path.name for path in VSSO_FILES)
        origin = "spec/ of github.com/w3c/vsso"
        return f"{benchmark} needs {names} in {VSSO_FOLDER}; they are in {origin}"
    if benchmark == "pollock" and not all((POLLOCK_FOLDER / p).is_dir() for p in POLLOCK_PARTS):
        return (
            f"pollock needs the folders {', '.join(POLLOCK_PARTS)} in {POLLOCK_FOLDER}; they are in"
            " survey_sample/ of github.com/HPI-Information-Systems/Pollock"
        )
    return None


if __name__ == "__main__":
    chosen = parse()
    print("servers:", *sorted({server for name in chosen.benchmarks for server in SERVERS[name]}))
    print("engines:", *sorted({e for name in chosen.benchmarks for e in chosen.engines_of(name)}))
    print("benchmarks:", *chosen.benchmarks)
