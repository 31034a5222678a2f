"""Plain HTTP requests to the lab's servers."""

from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from report import BenchError

TIMEOUT_SECONDS = 120
_OPENER = build_opener(ProxyHandler({}))


def send(method: str, url: str, body: str | None = None, kind: str = "application/json") -> bytes:
    """The body of the answer, which must be a success."""
    data, headers = (None, {}) if body is None else (body.encode(), {"Content-Type": kind})
    request = Request(url, data, headers, method=method)
    try:
        with _OPENER.open(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except HTTPError as error:
        said = error.read(500).decode(errors="replace")
        raise BenchError(f"{method} {url} answered {error.code}: {said}") from error
    except (OSError, HTTPException) as error:
        raise BenchError(f"{method} {url} broke off: {error!r}") from error
