"""Timing the user's searches and look-ups, each sent once so that no cache has its answer."""

import json
import random
from collections import defaultdict
from urllib.parse import quote

import latency
from client import Client
from fleet import Sample
from report import BenchError
from searches import Search

LOOKUPS = 1000


def identify(user: Client, samples: list[Sample]) -> dict[str, Sample]:
    """Some of the files by their identifiers. They are cold only after a restart."""
    chosen = random.Random(0).sample(samples, min(LOOKUPS, len(samples)))
    answers = _get(user, [f"/v1/datasets/{quote(each.name)}" for each in chosen])
    return {json.loads(body)["id"]: each for each, (body, _) in zip(chosen, answers, strict=True)}


def time_lookups(user: Client, files: dict[str, Sample]) -> list[float]:
    """The seconds of each look-up by identifier."""
    answers = _get(user, [f"/v1/datasets/{identifier}" for identifier in files])
    for (identifier, file), (body, _) in zip(files.items(), answers, strict=True):
        if (name := json.loads(body)["name"]) != file.name:
            raise BenchError(f"the dataset {identifier} is named {name}, not {file.name}")
    return [elapsed for _, elapsed in answers]


def time_searches(user: Client, mix: list[Search]) -> tuple[dict[str, list[float]], list[str]]:
    """The seconds of each kind of search, and what was wrong with the answers."""
    times, faults = defaultdict(list), []
    for search, (body, elapsed) in zip(mix, _get(user, [each.path for each in mix]), strict=True):
        times[search.kind].append(elapsed)
        if fault := search.fault(json.loads(body)):
            faults.append(fault)
    return times, faults


def _get(user: Client, paths: list[str]) -> list[tuple[bytes, float]]:
    requests = [latency.request(user, f"GET {path}") for path in paths]
    with latency.connect(user) as connection:
        return [connection.time(each) for each in requests]
