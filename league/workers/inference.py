"""The inference server answers all the waiting rows at once, each from its own slot. It knows no game in play."""

import time
from collections import defaultdict

import numpy as np
import torch

from league.inference.slots import Slots
from league.population.members import live_members
from league.transport.messages import Actions, Arrays, Fetch, Observed, Weights
from league.transport.sockets import Client, Server, wait_for_any
from league.workers.assignment import Assignment


def serve(assignment: Assignment) -> None:
    torch.set_flush_denormal(True)
    coordinator = Client(assignment.address("coordinator"))
    weights, players = Server(assignment.address("weights")), Server(assignment.address("inference"))

    def fetch(slot: str) -> tuple[int, Arrays, dict[str, int]]:
        coordinator.send(Fetch(slot))
        answer = coordinator.expect(Weights)
        return answer.version, answer.arrays, answer.size or {}

    slots = Slots(assignment.spec, assignment.settings.network, fetch, assignment.seed)
    for _ in live_members(assignment.settings):  # nobody can be answered before each has its first
        first = weights.expect(Weights)
        slots.publish(first.slot, first.version, first.arrays)
    while True:
        wait_for_any(weights, players)
        for _, published in weights.waiting(Weights):
            slots.publish(published.slot, published.version, published.arrays)
        alike = defaultdict(list)
        for peer, request in players.waiting(Observed):
            alike[request.temperature, request.whole].append((peer, request))
        for requests in alike.values():
            _answer(requests, slots, players)


def _answer(requests: list[tuple[bytes, Observed]], slots: Slots, players: Server) -> None:
    began, asked = time.thread_time(), [request for _, request in requests]
    arrays = (np.concatenate([getattr(each, key) for each in asked]) for key in ("observations", "masks", "memories"))
    observations, masks, memories = arrays
    names = [slot for each in asked for slot in each.slots]
    choices, versions = slots.choose(names, observations, masks, memories, asked[0].temperature, asked[0].whole)
    cpu_per_row, first = (time.thread_time() - began) / len(names), 0
    for peer, request in requests:
        rows = slice(first, first + len(request.slots))
        chosen = choices.actions[rows], choices.log_probs[rows], choices.memories[rows], choices.probabilities[rows]
        players.send(peer, Actions(request.request, *chosen, versions[rows], cpu_per_row * len(request.slots)))
        first = rows.stop


if __name__ == "__main__":
    serve(Assignment.read())
