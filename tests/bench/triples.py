"""The fleet's catalog as a graph: how many triples it has, and how fast SPARQL answers."""

import statistics
from functools import partial
from itertools import islice
from typing import Any

import race
from client import Client
from fleet import Census, Sample
from report import BenchError

SAMPLES_A_KIND = 40
TIMED_QUERIES = 20

_PREFIX = "PREFIX prov: <http://www.w3.org/ns/prov#>"


def estimate(admin: Client, census: Census, files: dict[str, Sample]) -> float:
    """The triples of the manifests' files and runs, from a sample of each kind of file."""
    total = 0.0
    for kind, files_of_kind in census.kinds.items():
        # A very small catalog may have no sample of a kind.
        alike = [each for each in files if files[each].kind == kind] or list(files)
        counts = [_of_file(admin, each) for each in alike[:SAMPLES_A_KIND]]
        total += statistics.mean(counts) * files_of_kind
    runs = [
        _count(admin, f"<urn:uuid:{each}> prov:wasGeneratedBy ?run . ?run ?p ?o")
        / files[each].files_of_run
        for each in islice(files, SAMPLES_A_KIND)
    ]
    return total + statistics.mean(runs) * census.kinds.total()


def exported(admin: Client) -> int:
    """The triples of the whole catalog, by reading all of them."""
    return sum(part.count(b"\n") for part in admin.download("/v1/catalog", "application/n-quads"))


def time_queries(admin: Client, files: dict[str, Sample]) -> dict[str, list[float]]:
    """The seconds of two queries, each time about another file."""

    def describe(identifier: str) -> None:
        if not _select(admin, f"SELECT ?p ?o WHERE {{ <urn:uuid:{identifier}> ?p ?o }}"):
            raise BenchError(f"SPARQL finds no triples of {files[identifier].name}")

    def outputs(identifier: str) -> None:
        pattern = f"<urn:uuid:{identifier}> prov:wasGeneratedBy ?run . ?run prov:generated ?file"
        found, file = len(_select(admin, f"SELECT ?file WHERE {{ {pattern} }}")), files[identifier]
        if found != file.files_of_run:
            raise BenchError(f"the run of {file.name} has {found} outputs, not {file.files_of_run}")

    queries = {"one dataset's triples": describe, "the outputs of one run": outputs}
    times: dict[str, list[float]] = {title: [] for title in queries}
    for identifier in islice(reversed(files), TIMED_QUERIES):
        for title, query in queries.items():
            times[title].append(race.timed(partial(query, identifier))[1])
    return times


def _of_file(admin: Client, identifier: str) -> int:
    """Its own triples, those of its parts, and those that point to it from outside its run."""
    iri = f"urn:uuid:{identifier}"
    is_part = f'isBlank(?part) || STRSTARTS(STR(?part), "{iri}#")'
    patterns = [
        f"<{iri}> ?p ?o",
        f"<{iri}> ?link ?part . ?part ?p ?o FILTER({is_part})",
        f"?s ?p <{iri}> FILTER(?p != prov:generated)",
    ]
    return _count(admin, " UNION ".join(f"{{ {each} }}" for each in patterns))


def _count(admin: Client, pattern: str) -> int:
    return int(_select(admin, f"SELECT (COUNT(*) AS ?n) WHERE {{ {pattern} }}")[0]["n"]["value"])


def _select(admin: Client, query: str) -> Any:
    body = f"{_PREFIX} {query}".encode()
    answer = admin.post(
        "/sparql", "application/sparql-query", body, "application/sparql-results+json"
    )
    return answer["results"]["bindings"]
