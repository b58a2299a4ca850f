"""The two ends of every connection: a server that answers many peers, and a client of one server."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self, TypeVar

import zmq

from league.transport.codec import decode, encode
from league.transport.messages import Message

M = TypeVar("M", bound=Message)

_MAX_FRAME_BYTES = 1 << 30
_MAX_QUEUED_MESSAGES = 10_000
_MAX_FOLDER_BYTES = 60  # an ipc path ends at 103 bytes on macOS, and must hold our names too


@contextlib.contextmanager
def private_addresses() -> Iterator[str]:
    """A prefix that any short name completes to an address. Only this user on this machine can reach it."""
    parent = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(
        prefix="league-", dir=parent if len(parent.encode()) <= _MAX_FOLDER_BYTES else "/tmp"
    ) as folder:
        yield f"ipc://{Path(folder)}/"


class _Endpoint:
    def __init__(self, kind: int) -> None:
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        self.socket.set(zmq.LINGER, 0)
        self.socket.set(zmq.MAXMSGSIZE, _MAX_FRAME_BYTES)
        self.socket.set_hwm(_MAX_QUEUED_MESSAGES)
        self.socket.set(zmq.RECONNECT_IVL, 20)  # ms

    def ready(self, seconds: float | None = 0) -> bool:
        """Whether a message is there to receive, within `seconds`. None waits until one is."""
        return bool(self.socket.poll(None if seconds is None else int(seconds * 1000)))

    def close(self) -> None:
        self.socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Server(_Endpoint):
    def __init__(self, address: str) -> None:
        super().__init__(zmq.ROUTER)
        self.socket.set(zmq.ROUTER_MANDATORY, 1)  # never drop in silence
        self.socket.bind(address)

    def receive(self) -> tuple[bytes, Message]:
        """The sender, which is new for each connection, and its message."""
        peer, *frames = self.socket.recv_multipart()
        return peer, decode(frames)

    def expect(self, kind: type[M]) -> M:
        return _as(kind, self.receive()[1])

    def waiting(self, kind: type[M], limit: int = _MAX_QUEUED_MESSAGES) -> list[tuple[bytes, M]]:
        """The messages that have already arrived, each with its sender."""
        arrived: list[tuple[bytes, M]] = []
        while len(arrived) < limit and self.ready():
            peer, message = self.receive()
            arrived.append((peer, _as(kind, message)))
        return arrived

    def send(self, peer: bytes, message: Message) -> None:
        """A peer that has gone is no error here: noticing that is the supervisor's job."""
        try:
            self.socket.send_multipart([peer, *encode(message)])
        except zmq.ZMQError as error:
            if error.errno != zmq.EHOSTUNREACH:
                raise


class Client(_Endpoint):
    """Messages wait in a queue until the server is up, so processes may start in any order."""

    def __init__(self, address: str) -> None:
        super().__init__(zmq.DEALER)
        self.socket.connect(address)

    def receive(self) -> Message:
        return decode(self.socket.recv_multipart())

    def expect(self, kind: type[M]) -> M:
        return _as(kind, self.receive())

    def send(self, message: Message) -> None:
        self.socket.send_multipart(encode(message))

    def offer(self, message: Message) -> bool:
        """Send without ever waiting. Returns False, having dropped the message, if the queue is full."""
        try:
            self.socket.send_multipart(encode(message), zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True


def wait_for_any(*endpoints: _Endpoint) -> None:
    zmq.select([endpoint.socket for endpoint in endpoints], [], [])


def _as(kind: type[M], message: Message) -> M:
    if not isinstance(message, kind):
        raise TypeError(f"expected {kind.__name__}, received {type(message).__name__}")
    return message
