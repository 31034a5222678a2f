"""Run the chosen benchmarks and print their tables. `run` prepares the environment for this."""

import signal
import sys

import access
import cassandra
import catalog
import connectors
import federated
import growth
import harvest
import hdfs
import layout
import options
import parsing
import pollock
import protocols
import report
import scan
import web
import workers
from servers import Database, Kind

KINDS: list[Kind] = ["postgres", "mysql"]


def main() -> int:
    """Give 1 for a wrong answer or a broken gateway, and 0 even if a target was missed."""
    chosen = options.parse()
    # Leave through the `finally` blocks, which stop the gateway and drop scratch databases.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    results = report.Results()
    status = 0
    try:
        _measure(chosen, results)
    except report.BenchError as error:
        report.progress(f"The benchmark failed: {error}")
        status = 1
    if results.rows or results.tables or results.faults:
        results.notes[:0] = _notes(chosen)
        print(report.markdown(results))
    return 1 if results.faults else status


def _measure(chosen: options.Options, results: report.Results) -> None:
    if "load" in chosen.benchmarks:
        layout.load(layout.SCANS + layout.SPLIT, chosen.scale)
    for table, kind in layout.SCANS:
        if table.name in chosen.benchmarks:
            results.rows += scan.measure(table, kind, chosen)
    if set(options.FEDERATED) & set(chosen.benchmarks):
        federated.measure(chosen, results)
    if "growth" in chosen.benchmarks:
        growth.measure(chosen, results)
    if "protocols" in chosen.benchmarks:
        results.rows += protocols.measure(chosen)
    if "harvest" in chosen.benchmarks:
        for kind in KINDS:
            results.rows += harvest.measure(kind, chosen)
    if "cassandra" in chosen.benchmarks:
        results.rows += cassandra.measure(chosen)
    if "hdfs" in chosen.benchmarks:
        results.rows += hdfs.measure(chosen)
    if set(options.CONNECTORS) & set(chosen.benchmarks):
        connectors.measure(chosen, results)
    if "pollock" in chosen.benchmarks:
        pollock.measure(results)
    if "csv" in chosen.benchmarks:
        parsing.measure(chosen, results)
    if "workers" in chosen.benchmarks:
        workers.measure(chosen, results)
    if "access" in chosen.benchmarks:
        results.rows += access.measure(chosen)
    if "catalog" in chosen.benchmarks:
        catalog.measure(chosen, results)
    if "web" in chosen.benchmarks:
        results.rows += web.measure()


def _notes(chosen: options.Options) -> list[str]:
    notes = [f"Hardware: {report.hardware()}."]
    servers = {server for name in chosen.benchmarks for server in options.SERVERS[name]}
    if kinds := [kind for kind in KINDS if kind in servers]:
        notes.append(f"Servers: {'; '.join(Database.admin(kind).describe() for kind in kinds)}.")
    notes.append(f"A time with a range, or a join's, is the median of {chosen.runs} runs.")
    scans = {table.name for table, _ in layout.SCANS}
    if {*scans, *options.FEDERATED, "growth", "protocols", "workers"} & set(chosen.benchmarks):
        notes.append(
            f"The tables and queries are derived from TPC-H at scale {chosen.scale:g}; these are"
            " not TPC-H results."
        )
    if scans & set(chosen.benchmarks):
        notes.append(scan.NOTE)
    if "protocols" in chosen.benchmarks:
        notes.append(protocols.NOTE)
    if "cassandra" in chosen.benchmarks:
        notes.append(cassandra.NOTE)
    if "hdfs" in chosen.benchmarks:
        notes.append(hdfs.NOTE)
    if set(options.CONNECTORS) & set(chosen.benchmarks):
        notes.append(connectors.NOTE)
    if "pollock" in chosen.benchmarks:
        notes.append(pollock.NOTE)
    if "csv" in chosen.benchmarks:
        notes.append(parsing.NOTE)
    if "workers" in chosen.benchmarks:
        notes.append(workers.NOTE)
    if "access" in chosen.benchmarks:
        notes.append(access.NOTE)
    if "catalog" in chosen.benchmarks:
        notes.append(catalog.NOTE)
    if "web" in chosen.benchmarks:
        notes.append(web.NOTE)
    return notes


if __name__ == "__main__":
    sys.exit(main())
