"""The one process that faces the network. It admits, screens and relays, so the others hear only this machine."""

import contextlib
import resource
import time
from collections import deque
from dataclasses import dataclass, field

import numpy as np
from pydantic import TypeAdapter

from league.core.experience import ExperienceSpec
from league.runtime.assignment import SERVERS, Assignment, Session, release
from league.runtime.cluster.screening import Screen
from league.runtime.messages import Delivery, Dropped, Fetch, Join, Observed, Welcome
from league.transport.message import Goodbye, Message
from league.transport.sockets import Client, Lost, Server, allow_sockets, wait_for_any

MAX_CONNECTIONS = 4096
MAX_MESSAGES_A_SECOND = 10_000  # on one connection
_SOCKETS_EACH, _FILES_EACH = 3, 8
_TURN_MESSAGES = 64


@dataclass(slots=True)
class _Link:
    server: str
    inner: Client
    messages: int = 0  # in this second
    unanswered: deque[int] = field(default_factory=deque)  # the bytes of each request


class Gateway:
    def __init__(self, session: Session, connections: int = MAX_CONNECTIONS) -> None:
        endpoint = session.assignment.endpoint
        assert endpoint
        self._addresses, self._most = session.assignment.addresses, connections
        self._screen, self._links = Screen(session.settings, session.assignment.experience), dict[bytes, _Link]()
        spec = TypeAdapter(ExperienceSpec).dump_json(session.assignment.experience).decode()
        self._welcome = Welcome(endpoint.start, session.settings.model_dump_json(), spec)
        self._coordinator, self._next_second = session.connect("coordinator"), 0.0
        self._outer = session.enter_context(Server(endpoint.address, endpoint.key, self._drop, self._screen.max_bytes))
        self._dropped: list[str] = []
        session.callback(self._close_all)

    def turn(self) -> None:
        ready = wait_for_any(self._outer, *(link.inner for link in self._links.values()), seconds=0.2)
        for peer in [peer for peer, link in self._links.items() if not ready.isdisjoint(link.inner.watched)]:
            self._send_out(peer, self._links[peer])
        for _ in range(_TURN_MESSAGES):
            if not (arrived := self._outer.poll()):
                break
            self._let_in(*arrived)
        if time.monotonic() >= self._next_second:
            self._next_second = time.monotonic() + 1
            for peer, link in list(self._links.items()):
                link.messages = 0
                if not self._outer.has(peer):
                    self._close(peer)
            self._outer.ignored = set(filter(self._outer.has, self._outer.ignored))
            if self._dropped:
                self._coordinator.send(Dropped(len(self._dropped), self._dropped[-1]))
                self._dropped.clear()

    def _let_in(self, peer: bytes, message: Message) -> None:
        if not (link := self._links.get(peer)):
            return self._admit(peer, message)
        if objection := self._screen.objection(link.server, message):
            return self._drop(peer, objection)
        link.messages += 1
        if isinstance(message, Observed | Delivery | Fetch):
            link.unanswered.append(_weight(vars(message)))
        if link.messages > MAX_MESSAGES_A_SECOND:
            self._drop(peer, f"there were over {MAX_MESSAGES_A_SECOND:,} in a second")
        elif sum(link.unanswered) > self._screen.max_bytes or not link.inner.offer(message):
            self._drop(peer, "too many were sent with no wait for an answer")

    def _admit(self, peer: bytes, message: Message) -> None:
        if not isinstance(message, Join):
            self._close(peer, Goodbye("the run has forgotten this connection"))
        elif message.release != release():
            self._close(peer, Goodbye(f"the run has league {release()}, and this is {message.release!s:.20}", True))
        elif message.server not in SERVERS:
            self._drop(peer, "Join: there is no such server")
        elif message.start not in ("", self._welcome.start):
            self._close(peer, Goodbye("the run has been started again"))
        elif len(self._links) >= self._most:
            self._close(peer, Goodbye(f"the run has all the {self._most:,} connections that it takes"))
        else:
            self._links[peer] = _Link(message.server, Client(self._addresses + message.server))
            self._outer.send(peer, self._welcome)

    def _send_out(self, peer: bytes, link: _Link) -> None:
        try:
            while message := link.inner.poll():
                if link.unanswered:
                    link.unanswered.popleft()
                if not self._outer.send(peer, message):
                    raise Lost("the worker has stopped reading")
        except Lost as why:
            self._close(peer, Goodbye(f"at the run's {link.server}, {why}"))

    def _drop(self, peer: bytes, why: str) -> None:
        """Drop a message, and tell its sender, which would otherwise wait for an answer."""
        self._dropped.append(why := ascii(why[:200])[1:-1])
        self._close(peer, Goodbye(f"the run dropped a message: {why}", final=True))

    def _close(self, peer: bytes, goodbye: Goodbye | None = None) -> None:
        if link := self._links.pop(peer, None):
            link.inner.close()
        if goodbye:
            self._outer.send(peer, goodbye)
            self._outer.ignored.add(peer)

    def _close_all(self) -> None:
        for peer in list(self._links):
            self._close(peer)


def _weight(value: object) -> int:
    """Return roughly the bytes that a value holds."""
    if isinstance(value, dict):
        return sum(map(_weight, value.values()))
    return value.nbytes if isinstance(value, np.ndarray) else 100


def relay(assignment: Assignment) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(ValueError, OSError):
        wanted = MAX_CONNECTIONS * _FILES_EACH
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
    allow_sockets((MAX_CONNECTIONS + 100) * _SOCKETS_EACH)
    files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    gateway = Gateway(Session(assignment), min(MAX_CONNECTIONS, files // _FILES_EACH))
    while True:
        gateway.turn()


def main(orders: bytes) -> None:
    relay(Assignment.model_validate_json(orders))
