"""The other programs that a benchmark runs: the lab's clients, and the baselines' drivers."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from report import BenchError

LAB = Path(__file__).resolve().parents[2] / "docker" / "lab"


def lab_client(server: str, *arguments: str) -> None:
    """Run a lab server's own client, with its output sent to the null device."""
    command = [str(LAB), "client", server, *arguments]
    _run(f"docker/lab client {server} {' '.join(arguments)}", command, None, subprocess.DEVNULL)


def hive(script: str) -> bytes:
    """What the lab's Hive prints for some HiveQL."""
    with output_of("docker/lab client hive", [str(LAB), "client", "hive"], script.encode()) as rows:
        return rows.read()


def java(server: str) -> list[str]:
    """The start of a command that runs Java with the jars of one of the lab's servers."""
    program, drivers = _run("docker/lab jdbc", [str(LAB), "jdbc"], None).decode().splitlines()
    # The lab installs each server beside those drivers.
    return [program, "-classpath", f"{Path(drivers).parents[1] / server}/jars/*"]


def open_to_servers(folder: Path) -> None:
    """Let anyone read a folder, since the lab's servers may run as another user."""
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755 if path.is_dir() else 0o644)


def discard(name: str, command: list[str], given: bytes = b"") -> None:
    """Run a program with this input, and with its output sent to the null device."""
    with _holding(given) as stdin:
        _run(name, command, stdin, subprocess.DEVNULL)


@contextmanager
def output_of(name: str, command: list[str], given: bytes) -> Iterator[IO[bytes]]:
    """A program's output for this input, as it comes. The program must succeed."""
    with _holding(given) as stdin, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=log)
        assert process.stdout
        try:
            with process:
                yield process.stdout
        except BenchError as error:
            log.seek(0)
            raise BenchError(f"{error}; {name} said: {_tail(log.read()) or 'nothing'}") from error
        log.seek(0)
        _require_success(name, process.returncode, log.read())


def bare_cassandra(url: str, *arguments: str, stdin: IO[bytes] | None = None) -> Any:
    """Run the driver that lies beside VLAKE_BIN, and give the JSON that it prints, if any."""
    program = Path(os.environ["VLAKE_BIN"]).with_name("bare-cassandra")
    output = _run(f"{program.name} {arguments[0]}", [str(program), url, *arguments], stdin)
    return json.loads(output) if output.strip() else None


def _run(
    name: str, command: list[str], stdin: IO[bytes] | None, stdout: int = subprocess.PIPE
) -> bytes:
    """A failure quotes `name`, since the command may hold a password."""
    done = subprocess.run(
        command,
        check=False,
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
    )
    _require_success(name, done.returncode, done.stderr)
    return done.stdout


@contextmanager
def _holding(given: bytes) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(given)
        file.seek(0)
        yield file


def _require_success(name: str, status: int, said: bytes) -> None:
    if status != 0:
        raise BenchError(f"{name} exited with status {status}: {_tail(said)}")


def _tail(said: bytes) -> str:
    return said.decode(errors="replace").strip()[-2000:]
