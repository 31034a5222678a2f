"""The soak's lake, and questions whose answers are worked out here from the same rows.

| Source | Is | Has |
|---|---|---|
| shop | A PostgreSQL that is restarted | `orders`, large enough to be read in parallel |
| crm | The lab's PostgreSQL | `customers`, with a row filter and a mask for analysts |
| desk | The lab's MySQL | `tickets` |
| bucket | The lab's S3 | `shipments` in Parquet and `visits` in CSV, each of several files |
| local | A folder, which has no faults | `depots` |
"""

import urllib.parse
from collections import Counter, namedtuple
from contextlib import ExitStack

import psycopg
import pyarrow.csv
import pyarrow.parquet

from relay import Relay
from servers import Bucket, Postgres, mysql, mysql_database
from source import Source

CAPS = {"shop": 4, "crm": 3, "desk": 3, "bucket": 4}
REGIONS = ["north", "south", "east"]

Order = namedtuple("Order", "id customer_id amount note")
Customer = namedtuple("Customer", "id region email")
Ticket = namedtuple("Ticket", "id customer_id subject")
Shipment = namedtuple("Shipment", "id depot_id weight")
Visit = namedtuple("Visit", "id customer_id seconds")
Depot = namedtuple("Depot", "id town")

ORDERS = [Order(n, n * 7 % 900, n * 31 % 1009, f"order {n}") for n in range(40_000)]
CUSTOMERS = [Customer(n, REGIONS[n % 3], f"customer@n{n:05}") for n in range(900)]
TICKETS = [Ticket(n, n * 11 % 900, f"ticket {n}") for n in range(6000)]
SHIPMENTS = [Shipment(n, n * 3 % 20, n * 17 % 503) for n in range(12_000)]
VISITS = [Visit(n, n * 13 % 900, 1000 + n * 19 % 701) for n in range(6000)]
DEPOTS = [Depot(n, f"town {n}") for n in range(20)]

GATE = 1
"""A read of the view `gate` waits for this advisory lock."""


class Company(ExitStack):
    """The servers, with a relay in front of each."""

    def __init__(self):
        super().__init__()
        self.relays = {}
        self.databases = {}
        self._urls = {}

    def open(self, gateway):
        self.shop = self.enter_context(Postgres())
        columns = "id int PRIMARY KEY, customer_id int, amount int, note text"
        padding = "padding text DEFAULT repeat('x', 200)"
        self._postgres("shop", self.shop.url, "orders", f"{columns}, {padding}", ORDERS)
        crm = self.enter_context(Source())
        columns = "id int PRIMARY KEY, region text, email text"
        self._postgres("crm", crm.url, "customers", columns, CUSTOMERS)
        self._mysql()
        self._bucket()
        pyarrow.parquet.write_table(_arrow(DEPOTS), gateway.files / "depots.parquet")

        sources = [{"name": "local", "url": f"file://{gateway.files}"}]
        for name, cap in CAPS.items():
            options = {"max_connections": cap}
            sources.append({"name": name, "url": self._urls[name], "options": options})
        on = {"to": ["analysts"], "on": {"dataset": "crm.customers"}}
        policies = [
            {"name": "read", "effect": "allow", "to": ["*"], "on": {"store": "default"}},
            {"name": "own", "effect": "filter", "rows": "region = user_attribute('region')", **on},
            {"name": "mask", "effect": "mask", "columns": ["email"], "mask": "last4", **on},
        ]
        lake = {"name": "company", "sources": sources, "policies": policies}
        gateway.admin.call("POST /v1/apply", lake)

    def _relayed(self, name, url):
        relay = self.relays[name] = self.enter_context(Relay(url.hostname, url.port))
        login, at, _ = url.netloc.rpartition("@")
        return url._replace(netloc=f"{login}{at}127.0.0.1:{relay.port}").geturl()

    def _postgres(self, name, url, table, columns, rows):
        with psycopg.connect(url, autocommit=True) as database:
            database.execute(f"CREATE TABLE {table} ({columns})")
            fields = ", ".join(rows[0]._fields)
            with database.cursor().copy(f"COPY {table} ({fields}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            database.execute(f"ANALYZE {table}")
            database.execute(
                f"CREATE VIEW gate AS SELECT pg_advisory_xact_lock_shared({GATE})::text AS passed"
            )
        self.databases[name] = url
        # Without TLS, the relay can tell a request to cancel from a login.
        self._urls[name] = self._relayed(name, urllib.parse.urlsplit(url)) + "?tls_mode=disable"

    def _mysql(self):
        url = self.enter_context(mysql_database())
        mysql(f"""USE {url.path[1:]};
            CREATE TABLE tickets (id int PRIMARY KEY, customer_id int, subject varchar(40));
            INSERT INTO tickets VALUES {", ".join(str(tuple(row)) for row in TICKETS)}""")
        self._urls["desk"] = self._relayed("desk", url)

    def _bucket(self):
        bucket = self.enter_context(Bucket())
        for table, rows, extension, write in [
            ("shipments", SHIPMENTS, "parquet", pyarrow.parquet.write_table),
            ("visits", VISITS, "csv", pyarrow.csv.write_csv),
        ]:
            for part in range(3):
                path = f"{bucket.name}/{table}/part-{part}.{extension}"
                with bucket.files.open_output_stream(path) as file:
                    write(_arrow(rows[part::3]), file)
        self._urls["bucket"] = f"{bucket.url}?endpoint={self._relayed('bucket', bucket.endpoint)}"


def _arrow(rows):
    return pyarrow.Table.from_pylist([row._asdict() for row in rows])


def _customers(region):
    """What an analyst of the region sees, or with None what the staff see."""
    if region is None:
        return CUSTOMERS
    return [c._replace(email=f"****{c.email[-4:]}") for c in CUSTOMERS if c.region == region]


def _span(random, rows, longest):
    length = random.randint(1, longest)
    first = random.randrange(len(rows) - length)
    return f"BETWEEN {first} AND {first + length - 1}", rows[first : first + length]


def _sums(pairs):
    counts, sums = Counter(), Counter()
    for key, value in pairs:
        counts[key] += 1
        sums[key] += value
    return [(key, counts[key], sums[key]) for key in counts]


# Each question gives its SQL, and its rows in any order.


def an_order(random, _):
    row = random.choice(ORDERS)
    return f"SELECT id, customer_id, amount, note FROM shop.orders WHERE id = {row.id}", [row]


def a_customer(random, region):
    key = random.randrange(len(CUSTOMERS))
    rows = [row for row in _customers(region) if row.id == key]
    return f"SELECT * FROM crm.customers WHERE id = {key}", rows


def a_ticket(random, _):
    row = random.choice(TICKETS)
    return f"SELECT * FROM desk.tickets WHERE id = {row.id}", [row]


def a_depot(random, _):
    row = random.choice(DEPOTS)
    return f"SELECT * FROM local.depots WHERE id = {row.id}", [row]


def orders_in_a_range(random, _):
    span, rows = _span(random, ORDERS, 5000)
    return f"SELECT id, customer_id, amount, note FROM shop.orders WHERE id {span}", rows


def orders_by_amount(random, _):
    """No index serves it, so the table is read in parallel."""
    least = random.randrange(900, 1000)
    rows = [(row.id, row.note) for row in ORDERS if row.amount >= least]
    return f"SELECT id, note FROM shop.orders WHERE amount >= {least}", rows


def all_customers(_, region):
    return "SELECT * FROM crm.customers", _customers(region)


def tickets_in_a_range(random, _):
    span, rows = _span(random, TICKETS, 5000)
    return f"SELECT * FROM desk.tickets WHERE id {span}", rows


def shipments_in_a_range(random, _):
    span, rows = _span(random, SHIPMENTS, 3000)
    return f"SELECT * FROM bucket.shipments WHERE id {span}", rows


def total_of_visits(*_):
    total = (len(VISITS), sum(row.seconds for row in VISITS))
    return "SELECT count(*), sum(seconds) FROM bucket.visits", [total]


def orders_of_customers(random, region):
    span, orders = _span(random, ORDERS, 10_000)
    emails = {row.id: row.email for row in _customers(region)}
    sql = f"""SELECT c.email, count(*), sum(o.amount) FROM shop.orders o
        JOIN crm.customers c ON c.id = o.customer_id WHERE o.id {span} GROUP BY 1"""
    return sql, _sums((emails[o.customer_id], o.amount) for o in orders if o.customer_id in emails)


def customers_without_tickets(random, region):
    """A short read of the tickets would make this answer longer."""
    span, tickets = _span(random, TICKETS, 800)
    known = {row.customer_id for row in tickets}
    sql = f"""SELECT id, email FROM crm.customers c WHERE NOT EXISTS (
        SELECT 1 FROM desk.tickets t WHERE t.customer_id = c.id AND t.id {span})"""
    return sql, [(row.id, row.email) for row in _customers(region) if row.id not in known]


def orders_by_depot(random, _):
    span, shipments = _span(random, SHIPMENTS, 2000)
    sql = f"""SELECT d.town, count(*), sum(o.amount + s.weight) FROM bucket.shipments s
        JOIN shop.orders o ON o.id = s.id JOIN local.depots d ON d.id = s.depot_id
        WHERE s.id {span} GROUP BY 1"""
    return sql, _sums((DEPOTS[s.depot_id].town, ORDERS[s.id].amount + s.weight) for s in shipments)


POINT_READS = [an_order, a_customer, a_ticket, a_depot]
SCANS = [orders_in_a_range, orders_by_amount, all_customers, tickets_in_a_range]
SCANS += [shipments_in_a_range, total_of_visits]
JOINS = [orders_of_customers, customers_without_tickets, orders_by_depot]
QUESTIONS = POINT_READS + SCANS + JOINS
