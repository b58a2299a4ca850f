"""What a worker is told when it starts, on its standard input, and how it reaches the other processes."""

import contextlib
import importlib.metadata
import itertools
import sys
import time
from collections.abc import Callable

import numpy as np
from pydantic import BaseModel

from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.runtime.messages import Join, Welcome
from league.transport.keys import Key
from league.transport.sockets import SILENT_SECONDS, Client, Lost, Server

SERVERS = ("coordinator", "inference", "learner")
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 5.0  # before a worker connects again


class Endpoint(BaseModel):
    """A run's gateway, as one end knows it."""

    address: str
    key: Key
    start: str = ""  # new for each start of the run, whose settings may differ from the last

    def join(self, server: str) -> tuple[Client, Welcome]:
        with contextlib.ExitStack() as stack:
            client = stack.enter_context(Client(self.address, self.key))
            client.offer(Join(server, release(), self.start))  # If that fails, the wait for the answer learns why.
            welcome = client.expect(Welcome, SILENT_SECONDS)
            stack.pop_all()
        return client, welcome


class Assignment(BaseModel):
    settings: Settings
    experience: ExperienceSpec  # with the game's spec in it
    seed: int  # this worker's own
    cpus: int
    addresses: str  # the prefix of the address of each server on this machine
    index: int = 0  # among the workers of its role. A guest's is its place in league.guests.
    restarts: int = 0
    endpoint: Endpoint | None = None
    remote: tuple[str, ...] = ()  # the servers that are reached through that endpoint
    ranked: bool = False  # whether the learner is one of torchrun's ranks


class Session(contextlib.ExitStack):
    """A worker's connections, which stand or fall together."""

    def __init__(self, assignment: Assignment, number: int = 0) -> None:
        super().__init__()
        self.assignment = assignment
        self.settings, self.spec = assignment.settings, assignment.experience.game
        self.seeds = np.random.default_rng([assignment.seed, assignment.restarts, number])

    def connect(self, server: str) -> Client:
        if self.assignment.endpoint and server in self.assignment.remote:
            return self.enter_context(self.assignment.endpoint.join(server)[0])
        return self.enter_context(Client(self.assignment.addresses + server))

    def listen(self, server: str) -> Server:
        return self.enter_context(Server(self.assignment.addresses + server))


def keep_working(assignment: Assignment, work: Callable[[Session], None]) -> None:
    """Run `work`, and start it afresh whenever a connection is lost. So no message is ever sent twice."""
    backoff = Backoff()
    for number in itertools.count():
        try:
            with Session(assignment, number) as session:
                work(session)
        except Lost as why:
            print(f"Connecting again, since {why}.", file=sys.stderr)
        time.sleep(backoff.next())


class Backoff:
    """Pauses between attempts to connect. They double, until an attempt has lasted a while."""

    def __init__(self) -> None:
        self._seconds, self._ended = 0.0, time.monotonic()

    def next(self) -> float:
        has_lasted = time.monotonic() - self._ended > 2 * SILENT_SECONDS
        self._seconds = min(max(0 if has_lasted else 2 * self._seconds, _FIRST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)
        self._ended = time.monotonic() + self._seconds
        return self._seconds


def release() -> str:
    return importlib.metadata.version("selfplay-league")
