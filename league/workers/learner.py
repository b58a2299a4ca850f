"""The learner's process: it makes the updates that the coordinator orders, and publishes the weights after each."""

import time
from collections import deque

import torch

from league.learning.learner import Learner
from league.learning.replay import Replay
from league.learning.trajectories import Trajectories
from league.population.roster import MAIN
from league.transport.messages import Begin, Delivery, Hello, Received, Save, Saved, Update, Updated, Weights
from league.transport.sockets import Client, Server, wait_for_any
from league.workers.assignment import Assignment


def learn(assignment: Assignment) -> None:
    torch.set_flush_denormal(True)
    settings = assignment.settings
    coordinator, inference = Client(assignment.address("coordinator")), Client(assignment.address("weights"))
    actors = Server(assignment.address("learner"))
    learner = Learner(assignment.spec, settings.network, settings.learner, settings.seed)
    replay = Replay(settings.learner.batch_size, settings.learner.reuse)

    coordinator.send(Hello("learner"))
    begin = coordinator.expect(Begin)
    if begin.state:
        learner.restore(begin.step, begin.state)
    inference.send(Weights(MAIN, learner.step, learner.network.weights()))

    orders: deque[Update] = deque()
    updated_at = time.monotonic()
    while True:
        if coordinator.ready():
            match coordinator.receive():
                case Update() as order:
                    orders.append(order)
                case Save():
                    coordinator.send(Saved(learner.step, learner.state(), learner.average.weights()))
        elif not replay.ready:
            wait_for_any(coordinator, actors)
            for actor, delivery in actors.waiting(Delivery, limit=1):
                replay.add(trajectories := Trajectories(**delivery.trajectories))
                actors.send(actor, Received(len(trajectories)))
        elif orders:
            batch, waited = replay.take_batch(), time.monotonic() - updated_at
            order = orders.popleft()
            metrics = learner.update(batch, order.rate_scale, order.entropy_scale)
            inference.send(Weights(MAIN, learner.step, learner.network.weights()))
            coordinator.send(Updated(learner.step, len(batch), metrics | {"throughput/learner_wait_s": waited}))
            updated_at = time.monotonic()
        else:
            wait_for_any(coordinator)


if __name__ == "__main__":
    learn(Assignment.read())
