"""Under load, while sources fail, an answer is right or visibly fails, and the gateway recovers."""

import os
import re
import statistics
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg

import readers
from api import assert_alive, items, rows
from company import CAPS, GATE, JOINS, POINT_READS, QUESTIONS, REGIONS, SCANS, Company, a_depot
from drivers import Failure
from gateway import PATIENCE, Gateway, eventually
from sizes import FULL, seeded

CLIENTS = 64
SECONDS = 20 * 60 if FULL else 12
# At the small size no fault lasts long, and a time-out would only tell of a busy machine.
QUERY_TIMEOUT = 15 if FULL else PATIENCE
LONGEST_FAULT = 20 if FULL else 1.5
MIB = 1 << 20

# As REST, the PostgreSQL protocol and Flight SQL name them.
BUSY = {"too_many_requests", "53300", "ResourceExhausted"}
LATE = {"timed_out", "57014", "DeadlineExceeded"}
SOURCE_FAILED = {"source_unreachable", "source_failed", "cut", "HV00N", "HV000"}
SOURCE_FAILED |= {"Unavailable", "FailedPrecondition"}


class Tally:
    def __init__(self):
        self._lock = threading.Lock()
        self.right = Counter()
        self.failed = Counter()
        self.faults = Counter()
        self.wrong = []

    def add(self, counter, *keys):
        with self._lock:
            counter.update(keys)

    def has_tested_all(self):
        """Each kind of client was answered, and a fault has reached one of them."""
        with self._lock:
            answered = all(self.right[kind] for kind in readers.KINDS)
            restarted = self.faults["restart"] and self.faults["crash"]
            return answered and restarted and bool(self.failed.keys() & SOURCE_FAILED)

    def ask(self, kind, client, question, random, region):
        """Gives whether it was answered."""
        sql, expected = question(random, region)
        try:
            found = client.query(sql).rows
        except Failure as failure:
            code = _code(failure)
            self.add(self.failed, code)
            if code not in BUSY | LATE | (set() if question is a_depot else SOURCE_FAILED):
                self.wrong.append(f"{kind}: {sql}: failed with {code}: {failure}")
            return False
        found, expected = Counter(map(tuple, found)), Counter(expected)
        if found == expected:
            self.add(self.right, kind, question)
        else:
            self.wrong.append(
                f"{kind}, region {region}: {sql}: {found.total()} rows of {expected.total()}, "
                f"with {list(found - expected)[:3]} and without {list(expected - found)[:3]}"
            )
        return True


def _code(failure):
    """ADBC has few codes of its own, so gRPC's is read from its message."""
    if status := re.search(
        r"\b(Unavailable|FailedPrecondition|ResourceExhausted|DeadlineExceeded)\b", str(failure)
    ):
        return status[1]
    return failure.code


def run_client(number, users, tally, over):
    random = seeded(f"client {number}")
    kind = readers.KINDS[number % len(readers.KINDS)]
    user, region = users[number // len(readers.KINDS) % len(users)]
    while not over.is_set():
        with readers.connect(kind, user) as client:
            for _ in range(random.randint(1, 100)):
                if over.is_set():
                    break
                question = random.choice(random.choice([POINT_READS, POINT_READS, SCANS, JOINS]))
                if kind in readers.FORMATS and random.random() < 0.03:
                    client.abandon(question(random, region)[0])
                elif not tally.ask(kind, client, question, random, region):
                    over.wait(random.uniform(0.05, 0.5))


def run_faults(source, company, tally, over):
    """Goes through each kind of fault again and again, in a new order each time."""
    random = seeded(f"faults {source}")
    relay = company.relays[source]

    @contextmanager
    def stopped(crash):
        company.shop.stop(crash)
        yield
        company.shop.start()

    @contextmanager
    def dropped(reset):
        relay.drop(reset)
        yield

    def cut(reset):
        return relay.cutting([random.randrange(60_000) for _ in range(8)], reset)

    faults = {
        "stall": relay.stalling,
        "silence": relay.forgetting,
        "refusal": relay.refusing,
        "close": lambda: dropped(reset=False),
        "reset": lambda: dropped(reset=True),
        "close within answers": lambda: cut(reset=False),
        "reset within answers": lambda: cut(reset=True),
    }
    if source == "shop":
        faults |= {"restart": lambda: stopped(crash=False), "crash": lambda: stopped(crash=True)}
    while True:
        for name in random.sample(sorted(faults), len(faults)):
            if over.wait(random.uniform(0, LONGEST_FAULT * 1.5)):
                return
            with faults[name]():
                # Most are short, and a few outlast the gateway's time-outs.
                over.wait(LONGEST_FAULT * random.random() ** 3)
            tally.add(tally.faults, name)


def measure(gateway):
    """Its memory, without the pages of its program and other files, and its open files."""
    assert gateway.process.poll() is None, f"the gateway exited: {gateway.log()[-4000:]}"
    process = Path(f"/proc/{gateway.process.pid}")
    kib = re.findall(r"(?:RssAnon|VmSwap):\s+(\d+)", (process / "status").read_text())
    return sum(map(int, kib)) * 1024, len(os.listdir(process / "fd"))


def soak(gateway, company, users, tally):
    """Gives samples of `measure`. On a busy machine it goes on until it has tested all."""
    over = threading.Event()
    samples = []
    with ThreadPoolExecutor(CLIENTS + len(CAPS)) as pool:
        running = [pool.submit(run_client, n, users, tally, over) for n in range(CLIENTS)]
        running += [pool.submit(run_faults, source, company, tally, over) for source in CAPS]
        try:
            end = time.monotonic() + SECONDS
            while not any(each.done() for each in running):
                overtime = time.monotonic() - end
                if overtime > 3 * PATIENCE or (overtime > 0 and tally.has_tested_all()):
                    break
                samples.append(measure(gateway))
                gateway.admin.call("GET /readyz")
                time.sleep(0.25)
        finally:
            over.set()
    for each in running:
        each.result()
    return samples


def assert_recovers(gateway, company, users, tally):
    """Each question is answered again, then by every client at its first try."""
    random = seeded("recovery")
    user, region = users[0]
    with readers.connect("json", user) as client:
        for question in QUESTIONS:
            eventually(
                f"{question.__name__} is answered again",
                lambda question=question: tally.ask("json", client, question, random, region),
            )
    for kind in readers.KINDS:
        with readers.connect(kind, user) as client:
            for question in QUESTIONS:
                assert tally.ask(kind, client, question, random, region), (kind, question)
    eventually(
        "no query runs", lambda: not gateway.admin.call("GET /v1/queries?state=running")["items"]
    )
    for source, url in company.databases.items():
        assert_has_all_connections(gateway.admin, source, url)


def assert_has_all_connections(admin, source, url):
    """No fault has used up one of the source's connections for good."""
    waiting = """SELECT count(*) FROM pg_stat_activity
        WHERE datname = current_database() AND wait_event = 'advisory'"""
    with ThreadPoolExecutor(CAPS[source]) as pool, psycopg.connect(url, autocommit=True) as server:
        server.execute(f"SELECT pg_advisory_lock({GATE})")
        # The limit makes it a small query, for which one of the connections is kept.
        sql = f"SELECT * FROM {source}.gate LIMIT 1"
        reads = [pool.submit(rows, admin, sql) for _ in range(CAPS[source])]
        eventually(
            f"{source} has all its connections at work",
            lambda: server.execute(waiting).fetchone() == (CAPS[source],),
        )
    assert [read.result() for read in reads] == [[("",)]] * CAPS[source]


def quarters(values):
    length = len(values) // 4
    return [statistics.median(values[n * length : (n + 1) * length]) for n in range(4)]


def test_soak(tmp_path, report):
    tally = Tally()
    with ExitStack() as stack:
        company = stack.enter_context(Company())
        gateway = stack.enter_context(Gateway(tmp_path, f"--query-timeout={QUERY_TIMEOUT}s"))
        company.open(gateway)
        users = [(gateway.user("analysts", region=region), region) for region in REGIONS * 2]
        users += [(gateway.user("staff"), None) for _ in range(2)]

        began = time.monotonic()
        samples = soak(gateway, company, users, tally)
        tested_all = tally.has_tested_all()
        memory, files = (quarters(values) for values in zip(*samples, strict=True))
        answered = {kind: tally.right[kind] for kind in readers.KINDS}
        report(
            f"{CLIENTS} clients for {time.monotonic() - began:.0f} s",
            f"right answers: {sum(answered.values())} {answered}",
            f"wrong answers or unexpected failures: {len(tally.wrong)}",
            f"visible failures: {tally.failed.total()} {dict(tally.failed.most_common())}",
            f"faults: {tally.faults.total()} {dict(tally.faults.most_common())}",
            *(
                f"{name}, with a cap of {CAPS[name]}: at most {relay.peak} connections and "
                f"{relay.peak_asking} requests at once, {relay.connections} connections in all"
                for name, relay in company.relays.items()
            ),
            f"median MiB in each quarter: {[round(size / MIB) for size in memory]}, "
            f"at most {max(samples)[0] // MIB}",
            f"median open files in each quarter: {files}",
        )
        assert_recovers(gateway, company, users, tally)
        assert_alive(gateway)
        failed = items(gateway.admin, "/v1/queries", state="failed")

    faults = tally.wrong[:20]
    faults += [
        f"a receipt of {receipt['sql']} has {receipt['error']}"
        for receipt in failed
        if receipt["error"]["code"] not in BUSY | LATE | SOURCE_FAILED
    ][:20]
    for name, relay in company.relays.items():
        # An object store's cap is on reads, and HTTP keeps idle connections beside those.
        peak = relay.peak_asking if name == "bucket" else relay.peak
        if peak > CAPS[name]:
            faults.append(f"{name} had {peak} at once, and may have {CAPS[name]}")
    # The first quarter fills the caches. A short run is still at that, and shows only a gross leak.
    if memory[3] > (memory[1] * 1.1 + 16 * MIB if FULL else memory[1] * 1.5 + 64 * MIB):
        faults.append("the memory grows")
    if files[3] > files[1] + CLIENTS:
        faults.append("the open files grow")
    assert not faults, "\n".join(faults)
    assert tested_all, "a kind of client got no answer, or the faults were not felt"
