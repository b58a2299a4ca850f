"""From requests for actions to their answers, on the inference server, in the actor, or partly in each."""

import dataclasses
import time
from collections import deque
from collections.abc import Sequence

import numpy as np
import torch

from league.networks.devices import CPU
from league.policies.slots import Begun, Slots
from league.population.members import live_members
from league.runtime.assignment import Session
from league.runtime.messages import Actions, Arrays, Fetch, Observed, Weights


def answers(slots: Slots, asked: Sequence[Observed], stages: int = 0) -> list[Actions]:
    """The requests are alike in their temperature, and one that has features comes alone."""
    began, first = time.thread_time(), asked[0]
    arrays = (np.concatenate([getattr(each, key) for each in asked]) for key in ("observations", "masks", "memories"))
    observations, masks, memories = arrays
    names = [slot for each in asked for slot in each.slots]
    begun = {slot: Begun(first.versions[slot], stages, features) for slot, features in first.features.items()}
    choices, versions = slots.choose(names, observations, masks, memories, first.temperature, first.whole, begun)
    cpu_per_row, start, answered = (time.thread_time() - began) / len(names), 0, []
    for request in asked:
        rows = slice(start, start := start + len(request.slots))
        chosen = choices.actions[rows], choices.log_probs[rows], choices.memories[rows], choices.probabilities[rows]
        more = choices.settled[rows], versions[rows], cpu_per_row * len(request.slots)
        answered.append(Actions(request.request, *chosen, *more))
    return answered


class OwnSlots:
    """In an actor, this runs the network or its first stages, on weights that it pulls from the server."""

    def __init__(self, session: Session) -> None:
        torch.set_flush_denormal(True)
        self._settings, self._source = session.settings.actors, session.connect("inference")
        self._server = session.connect("inference") if self._settings.stages else None
        self._slots = Slots(session.spec, session.settings.network, self._fetch, session.seeds, CPU)
        self._versions, self._due = {each.name: -1 for each in live_members(session.settings)}, 0.0
        self._answers: deque[Actions] = deque()

    def send(self, request: Observed) -> None:
        if time.monotonic() >= self._due:
            self._pull()
        if self._server:
            begun = self._slots.begin(request.slots, request.observations, self._settings.stages)
            features = {slot: each.features for slot, each in begun.items()}
            versions = {slot: each.version for slot, each in begun.items()}
            self._server.send(dataclasses.replace(request, features=features, versions=versions))
        else:
            self._answers += answers(self._slots, [request])

    def expect(self, kind: type[Actions]) -> Actions:
        return self._server.expect(kind) if self._server else self._answers.popleft()

    def _pull(self) -> None:
        for slot, known in self._versions.items():
            version, weights, _ = self._fetch(slot, known)
            self._versions[slot] = version
            self._slots.publish(slot, version, weights)
        self._due = time.monotonic() + self._settings.pull_seconds

    def _fetch(self, slot: str, newer_than: int = -1) -> tuple[int, Arrays, dict[str, int]]:
        self._source.send(Fetch(slot, newer_than))
        answer = self._source.expect(Weights)
        return answer.version, answer.arrays, answer.size or {}
