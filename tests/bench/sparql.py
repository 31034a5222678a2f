"""A SELECT on Fuseki, and Jena's own client.

Fuseki keeps its graphs in a small heap. So a graph holds some devices and some readings, and the
query pairs each with each.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urljoin

import java_client
import programs
import readings
import rest
from trial import SCRATCH, WHOLE, Trial, sizes, with_options

READINGS = 250
PREFIXES = "PREFIX : <urn:vlake:bench:> PREFIX xsd: <http://www.w3.org/2001/XMLSchema#>"
TYPES = {
    "seq": "integer",
    "celsius": "double",
    "healthy": "boolean",
    "note": "string",
    "serviced": "date",
    "taken_at": "dateTime",
}


@contextmanager
def trials(rows: int) -> Iterator[list[Trial]]:
    """Put a graph for each table in the lab's dataset `bench`."""
    rows -= rows % (4 * READINGS)
    endpoint = urljoin(os.environ["VLAKE_LAB_SPARQL"], "bench")
    with ExitStack() as stack:
        for table, count in sizes(rows).items():
            graph = f"{endpoint}/data?graph={_graph(table)}"
            rest.send("PUT", graph, _turtle(count), "text/turtle")
            stack.callback(rest.send, "DELETE", graph)
        command = [*programs.java("sparql"), str(Path(__file__).with_name("Jena.java")), endpoint]
        jena = stack.enter_context(java_client.started("Jena's client", command))
        options = {f"{table}.query": _query(table) for table in sizes(rows)}
        url = with_options(f"sparql+{endpoint}", options)
        baselines = {"Jena's client": jena.reader(_query(WHOLE))}
        yield [Trial("SPARQL", url, rows, baselines, relation=_relation)]


def _graph(table: str) -> str:
    return f"urn:{SCRATCH}:{table}"


def _relation(rows: int) -> str:
    return f"""(
        SELECT {readings.FIRST_DEVICE} + d AS device, {", ".join(TYPES)}
        FROM range({rows // READINGS}) AS devices(d), {readings.relation(READINGS)})"""


def _turtle(rows: int) -> str:
    lines = [PREFIXES]
    lines += (f":d{n} :device {readings.FIRST_DEVICE + n} ." for n in range(rows // READINGS))
    found = (row for some in readings.as_text(readings.relation(READINGS)) for row in some)
    for n, (_device, *values, time) in enumerate(found):
        for (name, kind), text in zip(
            TYPES.items(), [*values, time.replace(" ", "T")], strict=True
        ):
            lines.append(f':r{n} :{name} "{text}"^^xsd:{kind} .')
    return "\n".join(lines)


def _query(table: str) -> str:
    variables = " ".join(f"?{name}" for name in readings.LAYOUT.columns)
    reading = "; ".join(f":{name} ?{name}" for name in TYPES)
    pattern = f"GRAPH <{_graph(table)}> {{ ?d :device ?device . ?r {reading} }}"
    return f"{PREFIXES} SELECT {variables} {{ {pattern} }}"
