"""SIGKILL at random moments loses nothing that was acknowledged, and leaves nothing half made."""

import http.client
import re
import threading
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from api import assert_alive, items, select
from gateway import Gateway, eventually
from sizes import FULL, seeded
from source import Source
from workloads import Events, Exports, FolderExports, Harvests, Policies, PostgresExports

KILLS = 200 if FULL else 10

TEXTS = """SELECT ?dataset ?text WHERE {
    ?dataset a dcat:Dataset ;
        dct:title|dct:description|prov:wasAttributedTo|csvw:tableSchema/csvw:column/csvw:name ?text }"""


def check_search(admin, words):
    """The index has the graph's datasets, and finds each by the words that it has now."""
    texts = defaultdict(set)
    for dataset, text in select(admin, TEXTS):
        texts[dataset.removeprefix("urn:uuid:")].update(re.findall("[a-z]+", text))
    listed = Counter(dataset["id"] for dataset in items(admin, "/v1/datasets", q="*"))
    assert listed == Counter(texts.keys()), f"in only one: {listed.keys() ^ texts.keys()}"
    assert admin.call("GET /v1/datasets?limit=1")["total"] == len(texts)
    for word in words:
        answer = admin.call(f"GET /v1/datasets?q={word}")
        expected = {dataset for dataset, has in texts.items() if word in has}
        found = {dataset["id"] for dataset in answer["items"]}
        assert (found, answer["total"]) == (expected, len(expected)), (
            f"{word} finds {found} of {answer['total']}, and the graph has it in {expected}"
        )


def work(workload, admin, killed):
    try:
        while not killed.is_set():
            workload.step(admin)
    except (OSError, http.client.HTTPException):
        if not killed.is_set():
            raise


def moment(kill, workloads, random):
    """Gives what a kill waits for after its random pause, and the longest that it then delays.

    Every other kill follows an acknowledgement to each workload in turn, so that even a slow
    machine has some of each to lose. Some of the rest aim at a write's end, which is brief and has
    several steps.
    """
    if kill % 2:
        counts = workloads[kill // 2 % len(workloads)].counts
        before = counts["acknowledged"]
        return lambda: counts["acknowledged"] > before, 0
    if random.random() < 0.6:
        aim = random.choice([each for each in workloads if isinstance(each, Exports)])
        return lambda: aim.phase == "cataloguing", random.choice([0.02, 0.2])
    return lambda: True, 0


def kill_at_work(gateway, workloads, random, kill):
    killed = threading.Event()
    has_come, delay = moment(kill, workloads, random)
    with ThreadPoolExecutor(len(workloads)) as pool:
        running = [pool.submit(work, each, gateway.admin, killed) for each in workloads]
        try:
            time.sleep(random.uniform(0, 1.5))
            eventually(
                f"the moment of kill {kill}",
                lambda: has_come() or any(each.done() for each in running),
            )
            time.sleep(random.uniform(0, delay))
            assert_alive(gateway)
        finally:
            killed.set()
            gateway.stop()
    for each in running:
        each.result()


def test_kills_lose_nothing(tmp_path, report):
    random = seeded("kills")
    faults = []
    with ExitStack() as stack:
        moving, steady, output = (stack.enter_context(Source()) for _ in range(3))
        gateway = stack.enter_context(Gateway(tmp_path))
        workloads = [
            Harvests(gateway, moving),
            Policies(gateway, steady),
            Events(),
            FolderExports(gateway),
            PostgresExports(gateway, output),
        ]

        def check(what, function, *arguments):
            """A fault does not end the test, so that one run shows all of them."""
            try:
                function(gateway.admin, *arguments)
            except AssertionError as error:
                line = traceback.extract_tb(error.__traceback__)[-1].line
                faults.append(f"after kill {kill}, {what}: {str(error) or line}")

        start_seconds, at_start = 0, 0
        for kill in range(1, KILLS + 1):
            kill_at_work(gateway, workloads, random, kill)
            if kill % 4 == 0:
                # Once more, while it recovers.
                gateway.launch()
                time.sleep(random.uniform(0, start_seconds))
                assert_alive(gateway)
                gateway.stop()
                at_start += 1
            began = time.monotonic()
            gateway.start()
            start_seconds = time.monotonic() - began

            for workload in workloads:
                # A test that has failed already does not wait again.
                if isinstance(workload, Exports) and not faults:
                    check(workload.name, workload.await_recovery)
            # The search comes next, since a later write might mend the index.
            words = [word for each in workloads for word in each.words[-12:]]
            words += [
                word
                for each in workloads
                for word in random.sample(each.words, 3 * (len(each.words) > 3))
            ]
            check("search", check_search, words)
            for workload in workloads:
                check(workload.name, workload.check)
        assert_alive(gateway)

    report(
        f"{KILLS} kills at work, and {at_start} while starting",
        *(f"{each.name}: {dict(sorted(each.counts.items()))}" for each in workloads),
    )
    assert not faults, "\n".join(faults)
    assert all(each.counts["acknowledged"] for each in workloads)
