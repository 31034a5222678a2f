"""A client of the gateway's REST API, with Arrow results that are copied only once."""

import json
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any

import pyarrow as pa

from report import BenchError

ARROW = "application/vnd.apache.arrow.stream"
JSON = "application/json"
TIMEOUT_SECONDS = 600
# A file is answered only when all of it has been taken in.
FILE_TIMEOUT_SECONDS = 7200
BLOCK_BYTES = 2**20


class _Body:
    """A response as pyarrow's input. The socket writes into the buffers that the batches keep."""

    closed = False

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response

    def read(self, size: int) -> pa.Buffer:
        buffer = pa.allocate_buffer(size)
        view = memoryview(buffer).cast("B")
        filled = 0
        while filled < size and (count := self._response.readinto(view[filled:])):
            filled += count
        return buffer.slice(0, filled)


@dataclass(frozen=True)
class Client:
    """A user of a gateway on this machine, usually its administrator."""

    port: int
    token: str

    def ready(self) -> bool:
        """Whether the gateway takes requests yet."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            try:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
            except (OSError, HTTPException):
                return False

    def call(self, method: str, path: str, body: Any = None, status: int = 200) -> Any:
        """Send a request that must be answered with this status, and give the answer's JSON."""
        with self._send(method, path, body, status) as response:
            return json.load(response)

    def post(self, path: str, content_type: str, body: bytes | Path, accept: str = JSON) -> Any:
        """Send bytes or stream a file, which must succeed, and give the answer's JSON."""
        if isinstance(body, Path):
            size, timeout = body.stat().st_size, FILE_TIMEOUT_SECONDS
        else:
            size, timeout = len(body), TIMEOUT_SECONDS
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Accept": accept,
            "Content-Type": content_type,
            "Content-Length": str(size),
        }
        connection = HTTPConnection("127.0.0.1", self.port, timeout, blocksize=BLOCK_BYTES)
        try:
            # A gateway that refuses a body stops reading it, and its answer says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                if isinstance(body, Path):
                    with body.open("rb") as file:
                        connection.request("POST", path, file, headers)
                else:
                    connection.request("POST", path, body, headers)
            response = connection.getresponse()
            answer = response.read().decode(errors="replace")
        except (OSError, HTTPException) as error:
            raise BenchError(f"POST {path} broke off: {error!r}") from error
        finally:
            connection.close()
        if response.status // 100 != 2:
            raise BenchError(f"POST {path} answered {response.status}: {answer}")
        return json.loads(answer)

    def download(self, path: str, accept: str) -> Iterator[bytes]:
        """An answer of any size, block by block."""
        with self._send("GET", path, None, 200, accept) as response:
            while block := response.read(BLOCK_BYTES):
                yield block

    def add_source(self, name: str, url: str) -> Any:
        """Register and harvest a source."""
        return self.call("POST", "/v1/sources", {"name": name, "url": url}, 201)

    def harvest(self, name: str) -> Any:
        """Harvest a source again."""
        return self.call("POST", f"/v1/sources/{name}/harvest")

    def query(self, sql: str) -> Iterator[pa.RecordBatch]:
        """The answer to a query, batch by batch. One that is cut short is an error."""
        with self._send("POST", "/v1/query", {"sql": sql}, 200, ARROW) as response:
            yield from pa.ipc.open_stream(pa.PythonFile(_Body(response), mode="r"))
            if response.read():
                raise BenchError(f"bytes follow the Arrow stream that answers {sql}")

    @contextmanager
    def _send(
        self, method: str, path: str, body: Any, status: int, accept: str = JSON
    ) -> Iterator[HTTPResponse]:
        headers = {"Authorization": f"Bearer {self.token}", "Accept": accept}
        if body is not None:
            headers["Content-Type"] = JSON
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_SECONDS)) as connection:
            try:
                connection.request(method, path, json.dumps(body) if body else None, headers)
                response = connection.getresponse()
                if response.status != status:
                    detail = response.read().decode(errors="replace")
                    raise BenchError(f"{method} {path} answered {response.status}: {detail}")
                yield response
            except (OSError, HTTPException, pa.ArrowException) as error:
                raise BenchError(f"{method} {path} broke off: {error!r}") from error
