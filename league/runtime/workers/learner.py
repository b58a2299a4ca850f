"""The learner's process: it makes the updates that the coordinator orders, and publishes the weights after each."""

import os
import time
from collections import deque
from collections.abc import Sequence

import torch
from torch import Tensor

from league.algorithms.common.members import Learners
from league.core.experience import Trajectories
from league.networks.devices import Device
from league.population.members import learner_settings
from league.runtime.assignment import Assignment, Session
from league.runtime.cluster.ranks import Ranks, Task
from league.runtime.cluster.torchrun import Job
from league.runtime.messages import Begin, Delivery, Finish, Hello, Received, Save, Saved, Update, Updated, Weights
from league.transport.sockets import Client, wait_for_any

_VERSIONS_A_START = 1 << 32


class LearnerServer:
    """The learners, with the actors that feed them and the inference server that gets their weights."""

    def __init__(self, session: Session, device: Device) -> None:
        settings, self.server, self._subscribers = session.settings, session.listen("learner"), list[bytes]()
        self.learners = Learners(session.spec, settings.network, learner_settings(settings), settings.seed, device)

    def publish(self, name: str) -> None:
        weights = Weights(name, self.learners.by_name[name].version, self.learners.by_name[name].network.weights())
        self._subscribers = [peer for peer in self._subscribers if self.server.send(peer, weights)]

    def take_in(self, seconds: float | None, keep: bool = True) -> bool:
        """One message. Returns whether there was one."""
        match arrived := self.server.poll(seconds):
            case peer, Delivery(arrays):
                trajectories = Trajectories(**arrays)
                if keep:
                    self.learners.add(trajectories)
                self.server.send(peer, Received(len(trajectories)))
            case peer, Hello():
                self._subscribers.append(peer)
                for name in self.learners.by_name:
                    self.publish(name)
        return arrived is not None

    def update(self, name: str, rate_scale: float, entropy_scale: float, ranks: Ranks) -> tuple[int, dict[str, float]]:
        def between(gradients: Sequence[Tensor]) -> list[Tensor]:
            """The optimiser's step takes one core. Taking rows in first gives the actors the rest."""
            while not self.learners.ready() and self.take_in(0):
                pass
            return ranks.average(gradients)

        updated = self.learners.update(name, rate_scale, entropy_scale, between)
        self.publish(name)
        return updated


def lead(station: LearnerServer, coordinator: Client, ranks: Ranks, assignment: Assignment) -> None:
    learners = station.learners
    coordinator.send(Hello("learner"))
    begin = coordinator.expect(Begin)
    if begin.state:
        learners.restore(begin.state)
    for name, learner in learners.by_name.items():
        if begin.weights:
            learners.reset(name, begin.weights)
        if assignment.restarts:  # what the dead one's weights played is not ours to train on
            learners.renew(name, learner.version + assignment.restarts * _VERSIONS_A_START)
    ranks.order(Task.SHARE)
    ranks.share(learners)

    orders: deque[Update] = deque()
    step, finished, updated_at, gaps = begin.step, False, time.monotonic(), dict[str, float]()
    while True:
        match coordinator.poll():
            case Update() as order:
                orders.append(order)
            case Save(members, resets):
                playing = {name: learners.by_name[name].average.weights() for name in members}
                scales = {name: learners.by_name[name].loss.return_scale for name in members}
                for name, weights in resets.items():
                    learners.reset(name, weights)
                    station.publish(name)
                coordinator.send(Saved(step, learners.state(assignment.settings.run.save_replay), playing, scales))
                if not finished:
                    ranks.order(Task.SHARE)
                    gaps = ranks.share(learners)
            case Finish():
                finished = True
                ranks.order(Task.STOP)
            case _ if finished or not (member := learners.ready()):
                wait_for_any(coordinator, station.server)
                station.take_in(0, keep=not finished)
            case _ if orders:
                step, waited, factors = step + 1, time.monotonic() - updated_at, orders.popleft().scales[member]
                ranks.order(Task.UPDATE, list(learners.by_name).index(member), *factors)
                rows, metrics = station.update(member, factors[0], factors[1], ranks)
                metrics |= gaps | {"throughput/learner_wait_s": waited}
                coordinator.send(Updated(step, member, rows * ranks.size, metrics))
                updated_at, gaps = time.monotonic(), {}
            case _:
                wait_for_any(coordinator)


def follow(station: LearnerServer, ranks: Ranks) -> None:
    """Each rank but the first does as that one does, with batches from its own actors."""
    learners = station.learners
    while (order := ranks.order())[0] != Task.STOP:
        task, number, rate_scale, entropy_scale = order
        if task == Task.SHARE:
            ranks.share(learners)
            for name in learners.by_name:
                station.publish(name)
        else:
            member = list(learners.by_name)[number]
            while not learners.ready(member):
                station.take_in(None)
            station.update(member, rate_scale, entropy_scale, ranks)


def learn(assignment: Assignment) -> None:
    torch.set_flush_denormal(True)
    session, device, ranks = Session(assignment), Device.of(assignment.settings.run), Ranks()
    station = LearnerServer(session, device)
    if assignment.ranked and assignment.endpoint and (job := Job.find()):
        ranks = Ranks.joined(job.store(assignment.endpoint.start), job.rank, job.size, device, session.settings.run)
    if ranks.rank:
        follow(station, ranks)
        os._exit(0)  # torch.distributed's threads can abort an orderly exit
    else:
        lead(station, session.connect("coordinator"), ranks, assignment)


def main(orders: bytes) -> None:
    learn(Assignment.model_validate_json(orders))
