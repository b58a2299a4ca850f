"""The inference server answers all the waiting rows at once, each from its own slot. It knows no game in play."""

from collections import defaultdict

import torch

from league.networks.devices import Device
from league.policies.slots import NoSuchSlot, Slots
from league.population.members import live_members
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Arrays, Fetch, Hello, Observed, Weights
from league.runtime.workers.answers import answers
from league.transport.message import Goodbye
from league.transport.sockets import Server, wait_for_any


def serve(session: Session) -> None:
    torch.set_flush_denormal(True)
    coordinator, learner = session.connect("coordinator"), session.connect("learner")
    players, settings = session.listen("inference"), session.settings

    def fetch(slot: str) -> tuple[int, Arrays, dict[str, int]]:
        coordinator.send(Fetch(slot))
        if not (answer := coordinator.expect(Weights)).arrays:
            raise NoSuchSlot(f"the league has no {slot}")
        return answer.version, answer.arrays, answer.size or {}

    device = Device.of(settings.run, settings.inference_threads(session.spec))
    slots = Slots(session.spec, settings.network, fetch, session.seeds, device)
    learner.send(Hello("inference"))
    for _ in live_members(settings):  # nobody can be answered before each has its first
        first = learner.expect(Weights)
        slots.publish(first.slot, first.version, first.arrays)
    while True:
        if wait_for_any(learner, players, coordinator).intersection(coordinator.watched):
            coordinator.poll()
        while isinstance(published := learner.poll(), Weights):
            slots.publish(published.slot, published.version, published.arrays)
        alike = defaultdict(list)
        for number, (peer, request) in enumerate(players.waiting()):
            if isinstance(request, Observed):
                alike[request.temperature, request.whole, number if request.features else None].append((peer, request))
            elif isinstance(request, Fetch):
                _lend(peer, request, slots, players)
        for requests in alike.values():
            _answer(requests, slots, players, settings.actors.stages)


def _lend(peer: bytes, request: Fetch, slots: Slots, players: Server) -> None:
    try:
        players.send(peer, Weights(request.slot, *slots.lend(request.slot, request.newer_than)))
    except NoSuchSlot as error:
        players.send(peer, Goodbye(str(error)))


def _answer(requests: list[tuple[bytes, Observed]], slots: Slots, players: Server, stages: int) -> None:
    try:
        for (peer, _), answer in zip(requests, answers(slots, [each for _, each in requests], stages), strict=True):
            players.send(peer, answer)
    except NoSuchSlot as error:
        if len(requests) == 1:
            players.send(requests[0][0], Goodbye(str(error)))
        else:
            for each in requests:  # so that only whoever asked for it suffers
                _answer([each], slots, players, stages)


def main(orders: bytes) -> None:
    keep_working(Assignment.model_validate_json(orders), serve)
