"""The league's slots as a policy whose answers come from the inference server."""

import itertools
from dataclasses import dataclass

from league.core.policy import Decision, Request
from league.games.protocol import Arrays
from league.runtime.messages import Actions, Observed
from league.transport.sockets import Client


class RemoteSlots:
    """The server draws the random numbers, so a request's seed is not sent."""

    def __init__(self, server: Client, memory: int) -> None:
        self._server, self.memory = server, memory
        self._numbers = itertools.count()
        self._arrived: dict[int, Decision] = {}
        self.cpu_seconds = 0.0  # that the server has spent on these requests

    def submit(
        self, request: Request, features: Arrays | None = None, versions: dict[str, int] | None = None
    ) -> "_Awaited":
        """`features` and `versions` are those of a split network's first stages."""
        number, arrays = next(self._numbers), (request.observations, request.masks, request.memories)
        members, extras = list(request.members), list(request.extras)
        self._server.send(
            Observed(number, members, *arrays, request.temperature, extras, features or {}, versions or {})
        )
        return _Awaited(self, number)

    def wait_for(self, number: int) -> Decision:
        while number not in self._arrived:
            answer = self._server.expect(Actions)
            self._arrived[answer.request] = Decision(answer.actions, answer.memories, answer.extras)
            self.cpu_seconds += answer.cpu_seconds
        return self._arrived.pop(number)


@dataclass(frozen=True, slots=True)
class _Awaited:
    slots: RemoteSlots
    number: int

    def result(self) -> Decision:
        return self.slots.wait_for(self.number)
