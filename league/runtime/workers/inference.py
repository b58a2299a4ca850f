"""The inference server answers all the waiting rows at once, each from its own slot. It keeps no game in play."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from league.config.sizing import inference_threads
from league.core.policy import Request
from league.networks.precision import relax_for_training
from league.policies.slots import NoSuchSlot, Slots, SlotWeights
from league.policies.split import LastStages
from league.population.members import MAIN, live_members
from league.processes import available_cpus
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Actions, Fetch, Hello, Observed, Weights
from league.runtime.roles.learner import make_algorithms
from league.transport.message import Goodbye
from league.transport.sockets import Server, wait_for_any


def serve(session: Session) -> None:
    relax_for_training()
    coordinator, learner = session.connect("coordinator"), session.connect("learner")
    players, settings = session.listen("inference"), session.settings

    def fetch(member: str) -> SlotWeights:
        coordinator.send(Fetch(member))
        if not (answer := coordinator.expect(Weights)).arrays:
            raise NoSuchSlot(f"the league has no {member}")
        return SlotWeights(answer.version, answer.arrays, answer.size or {})

    algorithm = make_algorithms(settings, session.spec)[MAIN]
    threads = inference_threads(settings, session.spec, available_cpus())
    slots = Slots(algorithm, fetch, session.seeds, settings.run.device, threads)
    last_stages = LastStages(slots, settings.actors.stages)
    learner.send(Hello("inference"))
    for _ in live_members(settings):  # Nobody can be answered before each live member has its first weights.
        first = learner.expect(Weights)
        slots.publish(first.slot, first.version, first.arrays)
    while True:
        if wait_for_any(learner, players, coordinator).intersection(coordinator.watched):
            coordinator.poll()
        while isinstance(published := learner.poll(), Weights):
            slots.publish(published.slot, published.version, published.arrays)
        alike = defaultdict(list)
        for number, (peer, message) in enumerate(players.waiting()):
            if isinstance(message, Observed):
                kind = message.temperature, tuple(message.extras), number if message.features else None
                alike[kind].append((peer, message))
            elif isinstance(message, Fetch):
                _lend(peer, message, slots, players)
        for requests in alike.values():
            _answer(requests, slots, last_stages, players)


def answers(asked: Sequence[Observed], slots: Slots, last_stages: LastStages) -> list[Actions]:
    """Answer requests that have the same temperature and extras as one batch. One that has features comes alone."""
    began, first = time.thread_time(), asked[0]
    request = Request(
        np.concatenate([each.observations for each in asked]),
        np.concatenate([each.masks for each in asked]),
        np.concatenate([each.memories for each in asked]),
        first.temperature,
        extras=tuple(first.extras),
        members=[member for each in asked for member in each.members],
    )
    decision = last_stages.decide(request, first.features, first.versions) if first.features else slots.submit(request)
    cpu_a_row, start, answered = (time.thread_time() - began) / len(request), 0, []
    for each in asked:
        own = decision.rows(slice(start, start + len(each.members)))
        answered.append(Actions(each.request, own.actions, own.memories, own.extras, cpu_a_row * len(each.members)))
        start += len(each.members)
    return answered


def _lend(peer: bytes, request: Fetch, slots: Slots, players: Server) -> None:
    try:
        weights = slots.lend(request.slot, request.newer_than)
        players.send(peer, Weights(request.slot, weights.version, weights.arrays, weights.size))
    except NoSuchSlot as error:
        players.send(peer, Goodbye(str(error)))


def _answer(requests: list[tuple[bytes, Observed]], slots: Slots, last_stages: LastStages, players: Server) -> None:
    peers, asked = zip(*requests, strict=True)
    try:
        for peer, answer in zip(peers, answers(asked, slots, last_stages), strict=True):
            players.send(peer, answer)
    except NoSuchSlot as error:
        if len(requests) == 1:
            players.send(peers[0], Goodbye(str(error)))
        else:
            for each in requests:  # one by one, so that only the peer that asked for the missing slot is sent away
                _answer([each], slots, last_stages, players)


def main(orders: bytes) -> None:
    keep_working(Assignment.model_validate_json(orders), serve)
