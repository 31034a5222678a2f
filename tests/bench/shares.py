"""A CSV file over FTP, FTPS, SFTP and HTTP, and its download into pyarrow's streaming reader."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyarrow import csv

import programs
import race
import readings
from report import BenchError
from trial import SCRATCH, WHOLE, Reader, Trial, sizes, with_options

FILE = f"{WHOLE}.csv"
BARE = "the bare download"


@contextmanager
def trials(rows: int) -> Iterator[list[Trial]]:
    """Write the files into the folder that the lab serves."""
    folder = Path(unquote(urlsplit(os.environ["VLAKE_LAB_SHARES"]).path)) / SCRATCH
    ca = Path(os.environ["VLAKE_LAB_TLS"]) / "ca.pem"
    folder.mkdir()
    try:
        for table, count in sizes(rows).items():
            readings.write_csv(folder / f"{table}.csv", count)
        programs.open_to_servers(folder)
        # Otherwise the dirty pages would be written out during the timed runs.
        os.sync()
        with readings.scratch_folder() as scratch:
            yield [
                _with_curl("FTP", rows, {"tls_mode": "disable"}),
                _with_curl("FTPS", rows, {"tls_ca": ca.read_text()}, "--cacert", str(ca)),
                _sftp(rows, scratch),
                _with_curl("HTTP", rows, {}),
            ]
    finally:
        shutil.rmtree(folder)


def _url(protocol: str) -> str:
    return f"{os.environ[f'VLAKE_LAB_SHARES_{protocol}']}{SCRATCH}/"


def _with_curl(protocol: str, rows: int, options: dict[str, str], *flags: str) -> Trial:
    url = _url(protocol)
    command, config = _curl(url, *flags)
    return Trial(
        protocol,
        with_options(url, options),
        rows,
        {"curl into pyarrow": Reader.of_arrow(partial(_piped, command, config))},
        chores={BARE: _timer(partial(programs.discard, "curl", command, config))},
    )


def _sftp(rows: int, scratch: Path) -> Trial:
    url = _url("SFTP")
    key, host_key = (os.environ[f"VLAKE_LAB_SHARES_SFTP_{name}"] for name in ("KEY", "HOST_KEY"))
    curl = _curl(url, "--key", key, "--hostpubsha256", host_key.removeprefix("SHA256:"))
    copy = scratch / FILE
    settings = [
        "BatchMode=yes",
        "IdentitiesOnly=yes",
        "StrictHostKeyChecking=accept-new",
        f'UserKnownHostsFile="{scratch}/known_hosts"',
    ]
    sftp = ["sftp", "-q", "-F", os.devnull, "-i", key, *(f"-o{own}" for own in settings)]

    # It would take a URL's path as one below the user's home.
    parts = urlsplit(url)
    remote = [
        "-P",
        str(parts.port),
        f"{parts.username}@{parts.hostname}:{unquote(parts.path)}{FILE}",
    ]

    def download() -> None:
        copy.unlink(missing_ok=True)
        # It seeks in what it writes, so it cannot fill a pipe.
        programs.discard("sftp", [*sftp, *remote, str(copy)])

    def saved() -> Iterator[pa.RecordBatch]:
        download()
        yield from _parsed(copy)

    return Trial(
        "SFTP",
        with_options(url, {"private_key": Path(key).read_text(), "host_key": host_key}),
        rows,
        {
            "`sftp`, then pyarrow": Reader.of_arrow(saved),
            "curl into pyarrow": Reader.of_arrow(partial(_piped, *curl)),
        },
        chores={"`sftp` alone": _timer(download)},
    )


def _curl(folder: str, *flags: str) -> tuple[list[str], bytes]:
    """The command, and its standard input. That has the URL, which may hold a password."""
    command = ["curl", "--disable", "--silent", "--show-error", "--fail", "--noproxy", "*"]
    return [*command, *flags, "--config", "-"], f'url = "{folder}{FILE}"\n'.encode()


def _piped(command: list[str], config: bytes) -> Iterator[pa.RecordBatch]:
    with programs.output_of("curl", command, config) as output:
        yield from _parsed(output)


def _parsed(source: IO[bytes] | Path) -> Iterator[pa.RecordBatch]:
    types = csv.ConvertOptions(column_types=readings.SCHEMA)
    try:
        yield from csv.open_csv(source, convert_options=types)
    except pa.ArrowInvalid as error:
        raise BenchError(f"pyarrow cannot read the download: {error}") from error


def _timer(work: Callable[[], object]) -> Callable[[], float]:
    return lambda: race.timed(work)[1]
