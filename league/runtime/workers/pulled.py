"""The league's slots inside an actor, for `--inference local` and `split:K`. It pulls weights from the server."""

import time

from league.core.policy import Pending, Request
from league.networks.precision import relax_for_training
from league.policies.slots import Slots, SlotWeights
from league.policies.split import run_first_stages
from league.population.members import MAIN, live_members
from league.runtime.assignment import Session
from league.runtime.messages import Fetch, Weights
from league.runtime.roles.learner import make_algorithms
from league.runtime.workers.remote import RemoteSlots


class PulledSlots:
    def __init__(self, session: Session) -> None:
        relax_for_training()
        self._settings, self._source = session.settings.actors, session.connect("inference")
        self._slots = Slots(make_algorithms(session.settings, session.spec)[MAIN], self._fetch, session.seeds)
        self.memory = self._slots.memory
        self._last_stages = RemoteSlots(session.connect("inference"), self.memory) if self._settings.stages else None
        self._versions = {each.name: -1 for each in live_members(session.settings)}
        self._next_pull = 0.0

    def submit(self, request: Request) -> Pending:
        if time.monotonic() >= self._next_pull:
            self._pull()
        if self._last_stages:
            return self._last_stages.submit(request, *run_first_stages(self._slots, request, self._settings.stages))
        return self._slots.submit(request)

    def _pull(self) -> None:
        for member, known in self._versions.items():
            weights = self._fetch(member, known)
            self._versions[member] = weights.version
            self._slots.publish(member, weights.version, weights.arrays)
        self._next_pull = time.monotonic() + self._settings.pull_seconds

    def _fetch(self, member: str, newer_than: int = -1) -> SlotWeights:
        self._source.send(Fetch(member, newer_than))
        answer = self._source.expect(Weights)
        return SlotWeights(answer.version, answer.arrays, answer.size or {})
