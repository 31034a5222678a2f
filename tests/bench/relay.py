"""A TCP relay on loopback that makes a database seem far away."""

import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from servers import Database

# Enough is kept in flight that the delay does not also limit the bandwidth.
CHUNK_BYTES = 256 * 1024
CHUNKS_IN_FLIGHT = 1024


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


@contextmanager
def distant(database: Database, round_trip: float) -> Iterator[Database]:
    """The same database, at an address where each round trip takes this many seconds more."""
    login = database.login()

    class Handler(BaseRequestHandler):
        def handle(self) -> None:
            # TCP's handshake is a round trip too.
            time.sleep(round_trip)
            with socket.create_connection((login["host"], login["port"])) as far:
                _join(self.request, far, round_trip / 2)

    with _Server(("127.0.0.1", 0), Handler) as server:
        _start(threading.Thread(target=server.serve_forever))
        try:
            yield database.at_local_port(server.server_address[1])
        finally:
            server.shutdown()


def _join(near: socket.socket, far: socket.socket, delay: float) -> None:
    threads = []
    for source, sink in ((near, far), (far, near)):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line: queue.Queue[tuple[float, bytes]] = queue.Queue(CHUNKS_IN_FLIGHT)
        threads.append(_start(threading.Thread(target=_receive, args=(source, line, delay))))
        threads.append(_start(threading.Thread(target=_deliver, args=(line, sink, source))))
    for thread in threads:
        thread.join()


def _start(thread: threading.Thread) -> threading.Thread:
    thread.daemon = True
    thread.start()
    return thread


def _receive(source: socket.socket, line: queue.Queue[tuple[float, bytes]], delay: float) -> None:
    with suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            line.put((time.monotonic() + delay, chunk))
    line.put((time.monotonic() + delay, b""))


def _deliver(
    line: queue.Queue[tuple[float, bytes]], sink: socket.socket, source: socket.socket
) -> None:
    while True:
        due, chunk = line.get()
        if (wait := due - time.monotonic()) > 0:
            time.sleep(wait)
        if not chunk:
            break
        try:
            sink.sendall(chunk)
        except OSError:
            # The sender must learn that nobody listens, or it would finish an abandoned scan.
            with suppress(OSError):
                source.shutdown(socket.SHUT_RDWR)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
