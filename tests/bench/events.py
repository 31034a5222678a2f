"""How fast a gateway takes in reports of runs, until a search counts all their outputs."""

import json
import time

from client import JSON, Client
from fleet import Fleet
from fleet_lake import await_total, total
from report import BenchError
from topic import Topic

BATCH = 500


def through_kafka(admin: Client, fleet: Fleet, topic: Topic, reports: int) -> float:
    """Reports a second, with one to a message."""
    # Once these have arrived, the gateway has joined its group and waits on every partition.
    _time_messages(admin, fleet, topic, topic.partitions)
    return reports / _time_messages(admin, fleet, topic, reports)


def over_http(admin: Client, fleet: Fleet, reports: int) -> float:
    """Reports a second, with one batch sent at a time."""
    sizes = [min(BATCH, reports - done) for done in range(0, reports, BATCH)]
    bodies = [json.dumps([fleet.report() for _ in range(size)]).encode() for size in sizes]
    expected = total(admin) + reports
    start = time.perf_counter()
    for size, body in zip(sizes, bodies, strict=True):
        answer = admin.post("/v1/events", JSON, body)
        if answer["accepted"] != size or answer["refused"]:
            raise BenchError(f"{size} good reports are answered with {answer!s:.1000}")
    await_total(admin, expected)
    return reports / (time.perf_counter() - start)


def _time_messages(admin: Client, fleet: Fleet, topic: Topic, reports: int) -> float:
    messages = [json.dumps(fleet.report()).encode() for _ in range(reports)]
    expected = total(admin) + reports
    status = {}

    def check() -> None:
        status.update(admin.call("GET", "/v1/events/status"))
        if status["refused"] or status["state"] == "off":
            raise BenchError("the gateway does not accept the reports in Kafka")

    # The status counts a report only once it is stored, which would leave a batch untimed.
    start = time.perf_counter()
    topic.produce(messages)
    try:
        await_total(admin, expected, check)
    except BenchError as error:
        raise BenchError(f"{error}; the status of events was {status}") from error
    return time.perf_counter() - start
