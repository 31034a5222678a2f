"""A Java client that stays up between its scans, and times them itself.

It takes a line `count WHAT` or `print WHAT`, and answers `N rows in S s`. With `print`, the rows
come before that, with tabs between their values.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO

import pyarrow as pa

import readings
from report import BenchError
from trial import Reader


@dataclass(frozen=True)
class JavaClient:
    """A running client."""

    name: str
    requests: IO[bytes]
    answers: IO[bytes]
    log: IO[bytes]

    def reader(self, what: str) -> Reader:
        """Its scan of something."""
        return Reader(partial(self._batches, what), lambda: self.ask(f"count {what}")[1:])

    def ask(self, request: str) -> tuple[list[bytes], int, float]:
        """The lines that it prints, its count of rows, and its seconds."""
        with suppress(BrokenPipeError):
            os.write(self.requests.fileno(), f"{request}\n".encode())
        lines: list[bytes] = []
        for line in self.answers:
            if end := re.fullmatch(rb"(\d+) rows in ([\d.]+) s\n", line):
                return lines, int(end[1]), float(end[2])
            lines.append(line)
        self.log.seek(0)
        raise BenchError(f"{self.name} ended: {self.log.read().decode(errors='replace')[-2000:]}")

    def _batches(self, what: str) -> list[pa.RecordBatch]:
        return readings.from_tabs(b"".join(self.ask(f"print {what}")[0]))


@contextmanager
def started(name: str, command: list[str]) -> Iterator[JavaClient]:
    """The client ends with its input."""
    # The lab's default leaves out the optimizing compiler.
    env, pipe = os.environ | {"VLAKE_LAB_JAVA_TIER": "4"}, subprocess.PIPE
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=log) as process,
    ):
        assert process.stdin and process.stdout
        yield JavaClient(name, process.stdin, process.stdout, log)
