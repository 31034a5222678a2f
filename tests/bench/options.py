"""The command line. Needs only the standard library, so `run` can use it before any setup.

Run as a script, it checks the arguments and prints the lab servers that they call for.
"""

import argparse
import math
from dataclasses import dataclass

SERVERS = {
    "lineitem": ["postgres"],
    "orders": ["mysql"],
    "harvest": ["postgres", "mysql"],
}


@dataclass(frozen=True)
class Options:
    """What to measure, and at which size."""

    benchmarks: list[str]
    scale: float
    runs: int
    tables: int


def parse() -> Options:
    """Read the arguments of this process, or exit with the usage."""
    parser = argparse.ArgumentParser(
        prog="tests/bench/run",
        description="Measure the release binary that VLAKE_BIN names, beside DuckDB.",
        epilog="VLAKE_LAB_POSTGRES and VLAKE_LAB_MYSQL name servers by an administrator's URL. "
        "A server that is not named comes from docker/lab.",
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(SERVERS)} (all)")
    parser.add_argument("--scale", type=float, default=1.0, help="TPC-H scale factor (1)")
    parser.add_argument("--runs", type=int, default=5, help="timed runs after the warm-up (5)")
    parser.add_argument("--tables", type=int, default=5000, help="tables to harvest (5000)")
    args = parser.parse_args()
    for name in args.names:
        if name not in SERVERS:
            parser.error(f"no benchmark is named {name}; choose from {', '.join(SERVERS)}")
    if not 0.01 <= args.scale < math.inf:
        parser.error("--scale must be at least 0.01")
    if args.runs < 1 or args.tables < 1:
        parser.error("--runs and --tables must be at least 1")
    return Options(list(dict.fromkeys(args.names or SERVERS)), args.scale, args.runs, args.tables)


if __name__ == "__main__":
    print("servers:", *sorted({server for name in parse().benchmarks for server in SERVERS[name]}))
