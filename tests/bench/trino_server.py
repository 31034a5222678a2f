"""A Trino of one node on loopback, from the installation that VLAKE_BENCH_TRINO names."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import trino

import processes
from report import progress
from servers import Database

HOST = "127.0.0.1"
ERRORS: tuple[type[Exception], ...] = (trino.exceptions.Error, trino.exceptions.HttpError)

_CONNECTORS = {"postgres": "postgresql", "mysql": "mysql"}
# From the JVM configuration in Trino's guide to deployment.
_JVM_FLAGS = [
    "-server",
    "-XX:G1HeapRegionSize=32M",
    "-XX:+ExplicitGCInvokesConcurrent",
    "-XX:+ExitOnOutOfMemoryError",
    "-XX:ReservedCodeCacheSize=512M",
    "-XX:PerMethodRecompilationCutoff=10000",
    "-XX:PerBytecodeRecompilationCutoff=10000",
    "-Djdk.attach.allowAttachSelf=true",
    "-Djdk.nio.maxCachedBufferSize=2000000",
    "-Dfile.encoding=UTF-8",
]


@dataclass(frozen=True)
class Server:
    """A running Trino."""

    port: int
    pid: int


@contextmanager
def fresh(catalogs: Mapping[str, Database], timeout: int) -> Iterator[Server]:
    """Start it with a catalog for each database, and a limit in seconds on each query."""
    progress("Starting Trino")
    prefix = Path(os.environ["VLAKE_BENCH_TRINO"])
    home = prefix / "opt" / "trino-server"
    port = processes.free_port()
    heap = psutil.virtual_memory().total // 3 // 2**20
    with tempfile.TemporaryDirectory(prefix="vlake-bench-") as name:
        folder = Path(name)
        _write_catalogs(folder, home, catalogs)
        _write_properties(folder / "config.properties", _settings(folder, port, heap, timeout))
        # Java itself, since Trino's launcher needs a program named `python`.
        command = [str(prefix / "lib/jvm/bin/java"), "-cp", f"{home}/lib/*", f"-Xmx{heap}M"]
        command += [*_JVM_FLAGS, f"-Dconfig={folder}/config.properties"]
        command += ["io.trino.server.TrinoServer"]
        with processes.serving("Trino", command, {}, folder, lambda: _ready(port)) as pid:
            yield Server(port, pid)


@contextmanager
def cursor(port: int) -> Iterator[Any]:
    """A cursor of Trino's own client."""
    connection = trino.dbapi.connect(host=HOST, port=port, user="bench", max_attempts=1)
    with closing(connection):
        yield connection.cursor()


def _ready(port: int) -> bool:
    try:
        with cursor(port) as probe:
            return bool(probe.execute("SELECT node_id FROM system.runtime.nodes").fetchall())
    except ERRORS:
        return False


def _settings(folder: Path, port: int, heap: int, timeout: int) -> dict[str, object]:
    return {
        "node.environment": "bench",
        "node.bind-ip": HOST,
        "node.internal-address": HOST,
        "coordinator": "true",
        "node-scheduler.include-coordinator": "true",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://{HOST}:{port}",
        "web-ui.enabled": "false",
        "tracing.enabled": "false",
        "plugin.dir": folder / "plugin",
        "catalog.config-dir": folder / "catalog",
        # The default of 30% leaves room for other queries, and here there are none.
        "query.max-memory-per-node": f"{heap * 6 // 10}MB",
        "query.max-run-time": f"{timeout}s",
    }


def _write_catalogs(folder: Path, home: Path, catalogs: Mapping[str, Database]) -> None:
    (folder / "catalog").mkdir()
    # Loading only the plugins in use saves most of the start, and memory.
    (folder / "plugin").mkdir()
    for connector in _CONNECTORS.values():
        (folder / "plugin" / connector).symlink_to(home / "plugin" / connector)
    for name, database in catalogs.items():
        connector, login = _CONNECTORS[database.kind], database.login()
        # Trino shows MySQL's databases as schemas, and refuses a URL that names one.
        path = f"/{login['database']}" if database.kind == "postgres" else ""
        properties = {
            "connector.name": connector,
            "connection-url": f"jdbc:{connector}://{login['host']}:{login['port']}{path}",
            "connection-user": login["user"],
            "connection-password": login["password"],
        }
        _write_properties(folder / "catalog" / f"{name}.properties", properties)


def _write_properties(path: Path, properties: Mapping[str, object]) -> None:
    lines = (f"{key}={value}\n".replace("\\", "\\\\") for key, value in properties.items())
    path.write_text("".join(lines))
