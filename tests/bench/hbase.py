"""A table of one region in HBase, and HBase's own Java clients: that of REST, and the native one."""

import json
import os
from base64 import b64encode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

import java_client
import readings
import rest
from programs import LAB
from trial import SCRATCH, WHOLE, Trial, sizes, with_options

# HBase keeps a row's cells in the order of their names, which is then that of the columns.
CELLS = {name: f"r:{at}{name}" for at, name in enumerate(readings.LAYOUT.columns)}


@contextmanager
def trials(rows: int) -> Iterator[list[Trial]]:
    """Put the tables in a namespace of the lab's HBase, with every value as text."""
    source = os.environ["VLAKE_LAB_HBASE"]
    base = urlsplit(source)._replace(scheme="http").geturl()
    columns = ", ".join(
        f"{name} {kind} from {CELLS[name]}" for name, kind in readings.LAYOUT.columns.items()
    )
    options = {f"{table}.columns": f"id text from :key, {columns}" for table in sizes(rows)}
    with ExitStack() as stack:
        command = [str(LAB), "client", "hbase", "scan", "-"]
        client = stack.enter_context(java_client.started("HBase's client", command))
        rest.send("POST", f"{base}/namespaces/{SCRATCH}")
        stack.callback(rest.send, "DELETE", f"{base}/namespaces/{SCRATCH}")
        for table, count in sizes(rows).items():
            url = f"{base}/{SCRATCH}:{table}"
            rest.send("PUT", f"{url}/schema", json.dumps({"ColumnSchema": [{"name": "r"}]}))
            stack.callback(rest.send, "DELETE", f"{url}/schema")
            for some in readings.as_text(readings.relation(count)):
                rest.send("PUT", f"{url}/rows", json.dumps({"Row": [_row(row) for row in some]}))
            client.ask(f"flush {SCRATCH}:{table}")
        yield [
            Trial(
                "HBase",
                with_options(source, {"namespace": SCRATCH, **options}),
                rows,
                {"its Java REST client": client.reader(f"{SCRATCH}:{WHOLE} rest")},
                {"its native client": client.reader(f"{SCRATCH}:{WHOLE} native")},
                prefix=f"{SCRATCH}.",
            )
        ]


def _row(values: tuple[str, ...]) -> dict[str, object]:
    cells = zip(CELLS.values(), values, strict=True)
    return {
        "key": _encoded(f"{values[0]}-{values[1]}"),
        "Cell": [{"column": _encoded(cell), "$": _encoded(value)} for cell, value in cells],
    }


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()
