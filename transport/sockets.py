"""The two ends of every connection: a server that answers many peers, and a client of one server."""

import contextlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self, TypeVar

import zmq
from zmq.auth.thread import ThreadAuthenticator
from zmq.utils.monitor import recv_monitor_message

from league.errors import LeagueError
from league.transport import pieces
from league.transport.codec import MalformedMessage, decode, encode
from league.transport.keys import Key
from league.transport.message import Goodbye, Message
from league.transport.schema import check_types

M = TypeVar("M", bound=Message)

MAX_REMOTE_BYTES = 64 << 20  # the default limit on a message from another machine
SILENT_SECONDS = 10  # a connection to another machine is lost after this much silence
_HEARTBEATS = 10  # heartbeats sent in SILENT_SECONDS
_MAX_REMOTE_FRAME_BYTES = 128 << 20  # ZeroMQ hangs up on a larger frame without reading it
_MAX_QUEUED_MESSAGES = 10_000
_MAX_DISCARDS = 1000  # ignored messages per poll, so that a flood cannot keep the server from its other work
_MAX_FOLDER_BYTES = 60  # an ipc path ends at 103 bytes on macOS, and must hold our names too
_PROBE = b""  # sent to test whether a peer is connected, and skipped by clients
_HANDSHAKE_FAILED = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


class Lost(ConnectionError):
    """The server has gone, and no pending request will be answered. A new connection may work."""


class NotAdmitted(Lost):
    """The CURVE handshake failed, as it does with the wrong key."""

    pass


class Refused(LeagueError):
    """The server has ended the connection, and would refuse a new connection too."""


@contextlib.contextmanager
def private_addresses() -> Iterator[str]:
    """Yield an ipc address prefix, to which the caller appends a short name. Only this user can connect."""
    parent = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(
        prefix="league-", dir=parent if len(parent.encode()) <= _MAX_FOLDER_BYTES else "/tmp"
    ) as folder:
        yield f"ipc://{Path(folder)}/"


class Socket:
    """The options and encoding that servers and clients share. A socket with a key is encrypted, and may be remote."""

    def __init__(self, kind: int, address: str, key: Key | None) -> None:
        assert key or address.startswith("ipc://"), "whatever crosses a network is encrypted"
        self.socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
        self.watched: list[zmq.Socket[bytes]] = [self.socket]  # `poll` has work when any of these is readable
        self._is_remote = key is not None
        self.socket.set(zmq.LINGER, 0)
        self.socket.set_hwm(_MAX_QUEUED_MESSAGES)
        self.socket.set(zmq.RECONNECT_IVL, 1000 if key else 20)  # ms
        if key:
            self.socket.set(zmq.CURVE_PUBLICKEY, key.public.encode())
            self.socket.set(zmq.CURVE_SECRETKEY, key.secret.encode())
            self.socket.set(zmq.IPV6, "[" in address)
            self.socket.set(zmq.MAXMSGSIZE, _MAX_REMOTE_FRAME_BYTES)
            # ZeroMQ's own thread sends the heartbeats, so they continue while a worker is busy in a game's code.
            self.socket.set(zmq.HEARTBEAT_IVL, SILENT_SECONDS * 1000 // _HEARTBEATS)
            self.socket.set(zmq.HEARTBEAT_TIMEOUT, SILENT_SECONDS * 1000)
            # That thread must never stop reading at a high-water mark: it would miss heartbeats, and libzmq 4.3.5
            # aborts if the peer then hangs up. Workers wait for answers, which is what keeps this queue short.
            self.socket.set(zmq.RCVHWM, 0)

    def _encode(self, message: Message) -> Sequence[bytes | memoryview]:
        return pieces.cut(encode(message)) if self._is_remote else encode(message)

    def _decode(self, frames: list[bytes]) -> Message:
        if not self._is_remote:
            return decode(frames)
        message = decode(pieces.joined(frames))
        check_types(message)
        return message

    def close(self) -> None:
        for each in self.watched:
            each.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _started_authenticator() -> ThreadAuthenticator:
    """Start a ZAP authenticator, retrying while its address is in use.

    A process has one authenticator at a time, and ZeroMQ frees the address only a moment after the previous one has
    stopped.
    """
    authenticator = ThreadAuthenticator()
    deadline = time.monotonic() + 5
    while True:
        try:
            authenticator.start()
            return authenticator
        except zmq.ZMQError as error:
            if error.errno != zmq.EADDRINUSE or time.monotonic() > deadline:
                raise
            authenticator.zap_socket.close()
            time.sleep(0.01)


class Server(Socket):
    """A ROUTER socket that serves many peers. With a key, the server admits only that key's workers.

    A peer is identified by bytes that are new for each connection. A malformed message is dropped, and reported to
    `on_dropped`.
    """

    def __init__(
        self,
        address: str,
        key: Key | None = None,
        on_dropped: Callable[[bytes, str], None] | None = None,
        max_bytes: int = 0,
    ) -> None:
        super().__init__(zmq.ROUTER, address, key)
        self.on_dropped = on_dropped or (lambda _, why: print(f"Dropped a message: {why}.", file=sys.stderr))
        self.socket.set(zmq.ROUTER_MANDATORY, 1)  # so that sending to a missing peer fails
        self.ignored = set[bytes]()  # peers whose messages are discarded unread, since ZeroMQ cannot hang up on one
        self._max_bytes = max_bytes
        self._authenticator = None
        if key:
            self._authenticator = _started_authenticator()
            self._authenticator.configure_curve_callback(credentials_provider=_SingleKeyCredentials(key.other))
            self.socket.set(zmq.CURVE_SERVER, 1)
        self.socket.bind(address)

    def poll(self, seconds: float | None = 0) -> tuple[bytes, Message] | None:
        """Return the next (peer, message), or None if nothing comes in `seconds`. None seconds waits for ever."""
        while self.socket.poll(None if seconds is None else int(seconds * 1000)):
            if arrived := self._next_frames():
                peer, *frames = arrived
                try:
                    if self._is_remote and sum(map(len, frames)) > (limit := self._max_bytes or MAX_REMOTE_BYTES):
                        raise MalformedMessage(f"it is over {limit >> 20:,} MB")
                    return peer, self._decode(frames)
                except MalformedMessage as error:
                    self.on_dropped(peer, str(error))
            if seconds is not None:
                break
        return None

    def receive(self) -> tuple[bytes, Message]:
        """Wait for the next (peer, message)."""
        arrived = self.poll(None)
        assert arrived
        return arrived

    def waiting(self, limit: int = _MAX_QUEUED_MESSAGES) -> list[tuple[bytes, Message]]:
        """Return up to `limit` messages that have already arrived, each with its peer."""
        arrived: list[tuple[bytes, Message]] = []
        while len(arrived) < limit and (each := self.poll()):
            arrived.append(each)
        return arrived

    def send(self, peer: bytes, message: Message) -> bool:
        """Send without blocking. Return False if the peer has gone, or if its queue is full."""
        return self._send([peer, *self._encode(message)]) is None

    def has(self, peer: bytes) -> bool:
        """Return whether a peer is still connected."""
        return self._send([peer, _PROBE]) != zmq.EHOSTUNREACH

    def close(self) -> None:
        super().close()
        if self._authenticator:
            self._authenticator.stop()

    def _next_frames(self) -> list[bytes] | None:
        """Return the peer and frames of the next waiting message, discarding messages from ignored peers."""
        with contextlib.suppress(zmq.Again):
            for _ in range(_MAX_DISCARDS):
                if (peer := self.socket.recv(zmq.NOBLOCK)) not in self.ignored:
                    return [peer, *self.socket.recv_multipart()]
                while self.socket.recv(copy=False).more:
                    pass
        return None

    def _send(self, frames: list[bytes | memoryview]) -> int | None:
        """Send without blocking. Return None, or the errno if the peer is missing or its queue is full."""
        try:
            self.socket.send_multipart(frames, zmq.NOBLOCK)
        except zmq.ZMQError as error:
            if error.errno not in (zmq.EHOSTUNREACH, zmq.EAGAIN):
                raise
            return error.errno
        return None


class _SingleKeyCredentials:
    """A credentials provider for ZeroMQ's authenticator that admits one public key."""

    def __init__(self, public: str) -> None:
        self._public = public.encode()

    def callback(self, domain: str, public: bytes) -> bool:
        return public == self._public


class Client(Socket):
    """A connection to one server. Messages are queued until the server is up, so processes may start in any order."""

    def __init__(self, address: str, key: Key | None = None) -> None:
        super().__init__(zmq.DEALER, address, key)
        self._monitor = self.socket.get_monitor_socket(zmq.EVENT_DISCONNECTED | (_HANDSHAKE_FAILED if key else 0))
        self.watched.append(self._monitor)
        if key:
            self.socket.set(zmq.CURVE_SERVERKEY, key.other.encode())
        self.socket.connect(address)

    def poll(self, seconds: float | None = 0) -> Message | None:
        """Return the next message, or None after `seconds`. Raise Lost or Refused once the connection has ended."""
        deadline = None if seconds is None else time.monotonic() + seconds
        while ready := wait_for_any(self, seconds=deadline and max(0.0, deadline - time.monotonic())):
            if self.socket not in ready:
                failed = recv_monitor_message(self._monitor)["event"] & _HANDSHAKE_FAILED
                raise NotAdmitted("the handshake failed") if failed else Lost("the connection was lost")
            if (frames := self.socket.recv_multipart()) != [_PROBE]:
                if isinstance(message := self._decode(frames), Goodbye):
                    raise (Refused if message.final else Lost)(message.reason)
                return message
        return None

    def expect(self, kind: type[M], seconds: float | None = None) -> M:
        """Return the next message, which must be of this kind. Raise Lost if nothing comes in `seconds`."""
        if (message := self.poll(seconds)) is None:
            raise Lost(f"there was no answer in {seconds} s")
        if not isinstance(message, kind):
            raise TypeError(f"expected {kind.__name__}, received {type(message).__name__}")
        return message

    def send(self, message: Message) -> None:
        """Send without blocking. Raise Lost if the queue is full."""
        if not self.offer(message):
            raise Lost("the server has stopped reading")

    def offer(self, message: Message) -> bool:
        """Send without blocking. If the queue is full, drop the message and return False."""
        try:
            self.socket.send_multipart(self._encode(message), zmq.NOBLOCK)
        except zmq.Again:
            return False
        return True

    def close(self) -> None:
        if not self.socket.closed:
            self.socket.disable_monitor()  # or an event with no reader would block ZeroMQ's own thread
        super().close()


def wait_for_any(*ends: Socket, seconds: float | None = None) -> set[object]:
    """Wait until any of the ends has work, and return the watched ZeroMQ sockets that are readable."""
    items = [(socket, zmq.POLLIN) for end in ends for socket in end.watched]
    return {socket for socket, _ in zmq.zmq_poll(items, -1 if seconds is None else int(seconds * 1000))}


def allow_sockets(count: int) -> None:
    """Set the process's limit on ZeroMQ sockets. Call this before making the first socket."""
    zmq.Context.instance().set(zmq.MAX_SOCKETS, count)
