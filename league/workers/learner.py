"""The learner's process: it makes the updates that the coordinator orders, and publishes the weights after each."""

import time
from collections import deque

import torch

from league.learning.learners import Learners
from league.learning.trajectories import Trajectories
from league.population.members import learner_settings
from league.transport.messages import Begin, Delivery, Finish, Hello, Received, Save, Saved, Update, Updated, Weights
from league.transport.sockets import Client, Server, wait_for_any
from league.workers.assignment import Assignment


def learn(assignment: Assignment) -> None:
    torch.set_flush_denormal(True)
    settings = assignment.settings
    coordinator, inference = Client(assignment.address("coordinator")), Client(assignment.address("weights"))
    actors = Server(assignment.address("learner"))
    learners = Learners(assignment.spec, settings.network, learner_settings(settings), settings.seed)

    def publish(name: str) -> None:
        inference.send(Weights(name, learners.by_name[name].version, learners.by_name[name].network.weights()))

    coordinator.send(Hello("learner"))
    begin = coordinator.expect(Begin)
    if begin.state:
        learners.restore(begin.state)
    for name in learners.by_name:
        if begin.weights:
            learners.reset(name, begin.weights)
        publish(name)

    orders: deque[Update] = deque()
    step, finished, updated_at = begin.step, False, time.monotonic()
    while True:
        if coordinator.ready():
            match coordinator.receive():
                case Update() as order:
                    orders.append(order)
                case Save(members, resets):
                    playing = {name: learners.by_name[name].average.weights() for name in members}
                    scales = {name: learners.by_name[name].loss.return_scale for name in members}
                    for name, weights in resets.items():
                        learners.reset(name, weights)
                        publish(name)
                    coordinator.send(Saved(step, learners.state(), playing, scales))
                case Finish():
                    finished = True
        elif finished or not (member := learners.ready()):
            wait_for_any(coordinator, actors)
            for actor, delivery in actors.waiting(Delivery, limit=1):
                trajectories = Trajectories(**delivery.trajectories)
                if not finished:
                    learners.add(trajectories)
                actors.send(actor, Received(len(trajectories)))
        elif orders:
            step, waited = step + 1, time.monotonic() - updated_at
            rows, metrics = learners.update(member, *orders.popleft().scales[member])
            publish(member)
            coordinator.send(Updated(step, member, rows, metrics | {"throughput/learner_wait_s": waited}))
            updated_at = time.monotonic()
        else:
            wait_for_any(coordinator)


if __name__ == "__main__":
    learn(Assignment.read())
