"""Large results over Flight SQL and the PostgreSQL protocol, and what idle connections cost."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import adbc_driver_flightsql
import psutil
import psycopg

import checksums
import gateway
import layout
import processes
import race
import scan
import wire_clients
from client import Client
from options import MIN_SCALE, POSTGRES, TARGET_SCALE, VLAKE, Options
from report import SECONDS, BenchError, Row, progress, ratio
from servers import Database
from tpch import LINEITEM, SOURCES
from wire_clients import Psql, Psycopg

SOURCE = SOURCES["postgres"]
FLIGHT, REST = "Flight SQL", "REST"
MAX_FLIGHT_RATIO = 1.1
MAX_WIRE_RATIO = 1.5
# psycopg and psql hold a whole result in memory, and are several times slower than Arrow.
WIRE_DIVISOR = 20
WIRE_CLIENTS: dict[str, Psycopg | Psql] = {
    "psycopg, text": Psycopg(binary=False),
    "psycopg, binary": Psycopg(binary=True),
    "psql": Psql(),
}
CONNECTIONS = 200
MAX_IDLE_MEGABYTES = 100
IDLE_SECONDS = 2
COLUMNS_SQL = """SELECT a.attname FROM pg_catalog.pg_attribute a
JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
WHERE c.relname = 'lineitem' AND a.attnum > 0 ORDER BY a.attnum"""

NOTE = (
    f"In protocols, the ADBC driver {adbc_driver_flightsql.__version__} and pyarrow read lineitem"
    f" from one gateway. psycopg {psycopg.__version__} and psql read it at 1/{WIRE_DIVISOR} of the"
    f" scale, but at least {MIN_SCALE}, from the gateway and from PostgreSQL, signing in each time."
    " The readers ran in turns after a warm-up, and each gave the server's own row count and"
    " checksum of every column. No connection has TLS. PostgreSQL pads `char` values, and vlake"
    " does not. The idle connections are added to a fresh gateway that has served one, and each has"
    " run a query and a catalog query."
)


@dataclass(frozen=True)
class _Lake:
    """The ways into a gateway that has lineitem, for a user with a policy."""

    pid: int
    rest: Client
    wire: Database
    flight_port: int


def measure(options: Options) -> list[Row]:
    """Load the table at both sizes if need be, check the readers' answers, and measure them."""
    whole = _load(options.scale)
    part = _load(max(options.scale / WIRE_DIVISOR, MIN_SCALE))
    rows = [*_flight(whole, options.runs), *_wire(part, options.runs)]
    if options.scale != TARGET_SCALE:
        rows = [row.without_target() for row in rows]
    return [*rows, _idle(part)]


def _load(scale: float) -> Database:
    parts = urlsplit(layout.load([(LINEITEM, "postgres")], scale)[SOURCE].url)
    settings = urlencode({**dict(parse_qsl(parts.query)), "sslmode": "disable"})
    return Database("postgres", parts._replace(query=settings).geturl())


@contextmanager
def _serving(database: Database) -> Iterator[_Lake]:
    pg_port, flight_port = processes.free_port(), processes.free_port()
    flags = [f"--pg-listen=127.0.0.1:{pg_port}", f"--flight-listen=127.0.0.1:{flight_port}"]
    with gateway.fresh(*flags) as lake:
        user = gateway.analyst(lake.client, {SOURCE: database.url})
        account = f"analyst:{quote(user.token, safe='')}"
        url = f"postgres://{account}@127.0.0.1:{pg_port}/{SOURCE}?sslmode=disable"
        yield _Lake(lake.pid, user, Database("postgres", url), flight_port)


def _flight(database: Database, runs: int) -> list[Row]:
    progress("protocols: checking the answers over Flight SQL and REST")
    expected = checksums.of_server(database, LINEITEM)
    sql = f"SELECT * FROM {SOURCE}.{LINEITEM.name}"
    with _serving(database) as lake, wire_clients.flight(lake.flight_port, lake.rest.token) as adbc:
        readers = {FLIGHT: adbc.batches, REST: lake.rest.query}
        for name, read in readers.items():
            checksums.require_equal(name, checksums.of_batches(read(sql), LINEITEM), expected)

        def count(name: str) -> int:
            return sum(batch.num_rows for batch in readers[name](sql))

        counters = {name: partial(count, name) for name in readers}
        return _compare("into Arrow", counters, expected[checksums.ROWS], runs, MAX_FLIGHT_RATIO)


def _wire(database: Database, runs: int) -> list[Row]:
    expected = checksums.of_server(database, LINEITEM)
    rows = []
    with _serving(database) as lake:
        servers = {VLAKE: lake.wire, POSTGRES: database}
        for name, client in WIRE_CLIENTS.items():
            progress(f"protocols: checking the answers of {name}")
            for product, server in servers.items():
                batches = client.batches(server, LINEITEM)
                if product == POSTGRES:
                    batches = scan.unpadded(LINEITEM, batches)
                found = checksums.of_batches(batches, LINEITEM)
                checksums.require_equal(f"{name} on {product}", found, expected)
            counters = {key: partial(client.count, each, LINEITEM) for key, each in servers.items()}
            rows += _compare(f"by {name}", counters, expected[checksums.ROWS], runs, MAX_WIRE_RATIO)
    return rows


def _compare(
    how: str, counters: Mapping[str, Callable[[], int]], count: int, runs: int, most: float
) -> list[Row]:
    """The times of two readers, and the first one's over the second's."""

    def seconds(name: str) -> float:
        found, elapsed = race.timed(counters[name])
        if found != count:
            raise BenchError(f"{name} gave {found} rows {how}, not {count}")
        return elapsed

    times = race.in_turns({name: partial(seconds, name) for name in counters}, runs)
    subject, baseline = times
    factor = ratio(times[subject], times[baseline])
    title = f"protocols: {count:,} rows {how}"
    return [
        *(Row(f"{title}, {name}", SECONDS.spread(own)) for name, own in times.items()),
        Row(
            f"{title}, {subject} over {baseline}",
            f"{factor:.2f}",
            f"at most {most}",
            factor <= most,
        ),
    ]


def _idle(database: Database) -> Row:
    progress(f"protocols: opening {CONNECTIONS} connections")
    sql = f"SELECT count(*) FROM {LINEITEM.name} WHERE l_orderkey = 1"
    answers = {sql: database.execute(sql), COLUMNS_SQL: [(name,) for name in LINEITEM.columns]}
    with _serving(database) as lake, ExitStack() as stack:

        def use(cursor: psycopg.Cursor[tuple[object, ...]]) -> None:
            for query, expected in answers.items():
                if (found := cursor.execute(query).fetchall()) != expected:
                    raise BenchError(f"{query} gave {found}, not {expected}")

        def resident_bytes() -> int:
            time.sleep(IDLE_SECONDS)
            return int(psutil.Process(lake.pid).memory_info().rss)

        try:
            # The first connection pages in the program's code, which the others share.
            with lake.wire.cursor() as first:
                use(first)
            before = resident_bytes()
            cursors = [stack.enter_context(lake.wire.cursor()) for _ in range(CONNECTIONS)]
            for cursor in cursors:
                use(cursor)
            after = resident_bytes()
            # A gateway that had closed them would seem frugal.
            for cursor in cursors:
                cursor.execute("SELECT 1")
        except psycopg.Error as error:
            raise BenchError(f"one of {CONNECTIONS} connections failed: {error}") from error
    megabytes = (after - before) / 1e6
    return Row(
        f"protocols: growth of RSS with {CONNECTIONS} idle PostgreSQL connections",
        f"{megabytes:.0f} MB, to {after / 1e6:.0f} MB",
        f"under {MAX_IDLE_MEGABYTES} MB",
        megabytes < MAX_IDLE_MEGABYTES,
    )
