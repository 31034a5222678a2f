"""A TCP relay in front of a server, which counts connections and makes faults."""

import select
import socket
import struct
import threading
from contextlib import contextmanager, suppress

ESTABLISHED = 1
POSTGRES_CANCEL = struct.pack("!ii", 16, 80877102)


class Relay:
    """`peak` is the most connections that its clients have had open at once.

    `peak_asking` is the most of those that have waited at once for an answer to begin.
    """

    def __init__(self, host, port):
        self._server = (host, port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.port = self._listener.getsockname()[1]
        self.peak = self.peak_asking = 0
        self.connections = 0
        self._lock = threading.Lock()
        self._links = set()
        self._cuts = []
        self._refusing = False
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop()

    def drop(self, reset=True):
        """Ends every connection, by a reset or as if the server had finished."""
        with self._lock:
            for link in self._links:
                link.end(reset)

    @contextmanager
    def cutting(self, lengths, reset):
        """For each length, ends a connection once the server has sent that many more bytes."""
        self._cuts = [(length, reset) for length in lengths]
        try:
            yield
        finally:
            self._cuts = []

    @contextmanager
    def refusing(self):
        self._refusing = True
        self.drop()
        try:
            yield
        finally:
            self._refusing = False

    @contextmanager
    def stalling(self):
        """Passes nothing on, and afterwards goes on where it was."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    @contextmanager
    def forgetting(self):
        """The open connections fall silent, as behind a firewall that has lost them. New ones work."""
        with self._lock:
            lost = list(self._links)
        for link in lost:
            link.silent = True
        try:
            yield
        finally:
            with self._lock:
                for link in self._links.intersection(lost):
                    link.end(reset=True)

    def _accept(self):
        with suppress(OSError):
            while True:
                link = _Link(self._listener.accept()[0])
                threading.Thread(target=self._serve, args=(link,), daemon=True).start()

    def _serve(self, link):
        with self._lock:
            self._links.add(link)
        try:
            if not self._refusing:
                with suppress(OSError), socket.create_connection(self._server) as far:
                    self._pump(link, far)
        finally:
            with self._lock:
                self._links.remove(link)
                link.near.close()

    def _pump(self, link, far):
        near = link.near
        peers = {near: far, far: near}
        for each in peers:
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        poll = select.poll()
        sockets = {each.fileno(): each for each in peers}
        for each in peers:
            poll.register(each, select.POLLIN)
        while not link.ended:
            for descriptor, _ in poll.poll():
                source = sockets[descriptor]
                if not (chunk := source.recv(65536)):
                    return
                if source is near:
                    self._count(link, chunk)
                self._flowing.wait()
                if link.silent:
                    continue
                if source is far:
                    link.asking = False
                if source is far and (cut := self._cut(len(chunk))):
                    near.sendall(chunk[: cut[0]])
                    link.end(reset=cut[1])
                    return
                peers[source].sendall(chunk)

    def _cut(self, sent):
        with self._lock:
            if cuts := self._cuts:
                length, reset = cuts.pop()
                if length < sent:
                    return length, reset
                cuts.append((length - sent, reset))
        return None

    def _count(self, link, request):
        with self._lock:
            if not link.has_spoken:
                link.has_spoken = True
                # A cancel takes none of the server's connection slots, and has no other way to come.
                link.counts = not request.startswith(POSTGRES_CANCEL)
                self.connections += link.counts
            link.asking = True
            # The kernel is asked, since a thread of the relay may not yet have seen its client close.
            links = [each for each in self._links if each.counts and each.is_open()]
            self.peak = max(self.peak, len(links))
            self.peak_asking = max(self.peak_asking, sum(each.asking for each in links))


class _Link:
    def __init__(self, near):
        self.near = near
        self.has_spoken = self.counts = self.asking = self.silent = self.ended = False

    def is_open(self):
        state = self.near.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0]
        return state == ESTABLISHED and not self.ended

    def end(self, reset):
        self.ended = True
        with suppress(OSError):
            if reset:
                self.near.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            # This wakes its thread, which closes it.
            self.near.shutdown(socket.SHUT_RD if reset else socket.SHUT_RDWR)
