"""The learner's process: it makes the updates that the coordinator orders, and publishes the weights after each."""

import os
import time
from collections import deque
from collections.abc import Sequence

from torch import Tensor

from league.core.progress import SchedulePoint
from league.networks.devices import Device
from league.networks.precision import relax_for_training
from league.runtime.assignment import Assignment, Session
from league.runtime.cluster.ranks import Order, Ranks, Task
from league.runtime.cluster.torchrun import Job
from league.runtime.messages import (
    Begin,
    Delivery,
    Finish,
    Hello,
    Received,
    Save,
    SaveFailed,
    Update,
    Updated,
    Weights,
)
from league.runtime.roles.learner import begin, make_algorithms, make_members, save
from league.transport.sockets import Client, wait_for_any

_VERSIONS_A_START = 1 << 32


class LearnerServer:
    """The live members, with the actors that feed them and the inference server that gets their weights."""

    def __init__(self, session: Session) -> None:
        settings, self._spec = session.settings, session.assignment.experience
        self.server = session.listen("learner")
        self.members = make_members(make_algorithms(settings, session.spec), settings, settings.run.device)
        self._subscribers: list[bytes] = []

    def publish(self, name: str) -> None:
        weights = Weights(name, self.members[name].version, self.members[name].learner.weights())
        self._subscribers = [peer for peer in self._subscribers if self.server.send(peer, weights)]

    def take_in(self, seconds: float | None, keep: bool = True) -> bool:
        """Handle one message, and return whether there was one."""
        match arrived := self.server.poll(seconds):
            case peer, Delivery(arrays):
                experience = self._spec.unpack(arrays)
                if keep:
                    self.members.add(experience)
                self.server.send(peer, Received(len(experience)))
            case peer, Hello():
                self._subscribers.append(peer)
                for name in self.members:
                    self.publish(name)
        return arrived is not None

    def update(self, name: str, point: SchedulePoint, ranks: Ranks) -> tuple[int, dict[str, float]]:
        def all_reduce(tensors: Sequence[Tensor]) -> list[Tensor]:
            """The optimiser's step follows, on one core. Taking rows in first lets the actors use the other cores."""
            while not self.members.ready() and self.take_in(0):
                pass
            return ranks.average(tensors)

        updated = self.members[name].update(point, all_reduce)
        self.publish(name)
        return updated


def lead(learner: LearnerServer, coordinator: Client, ranks: Ranks, assignment: Assignment) -> None:
    """The loop of a lone learner, or of rank 0."""
    members = learner.members
    coordinator.send(Hello("learner"))
    begin(members, start := coordinator.expect(Begin))
    if assignment.restarts:  # The weights of the learner that died are lost, so what they played is not trained on.
        for member in members.values():
            member.renew(member.version + assignment.restarts * _VERSIONS_A_START)
    ranks.broadcast(Order(Task.SHARE))
    ranks.share(members)

    orders: deque[Update] = deque()
    step, is_finished = start.step, False
    updated_at, drift = time.monotonic(), dict[str, float]()
    while True:
        match coordinator.poll():
            case Update() as update:
                orders.append(update)
            case Save() as order:
                try:
                    coordinator.send(save(members, order, step, assignment.settings.run.save_replay))
                except OSError as error:
                    coordinator.send(SaveFailed(error.errno or 0, error.strerror or str(error), order.file))
                for name in order.resets:
                    learner.publish(name)
                if not is_finished:
                    ranks.broadcast(Order(Task.SHARE))
                    drift = ranks.share(members)
            case Finish():
                is_finished = True
                ranks.broadcast(Order(Task.STOP))
            case _ if is_finished or not (ready := members.ready()):
                wait_for_any(coordinator, learner.server)
                learner.take_in(0, keep=not is_finished)
            case _ if orders:
                waited, point = time.monotonic() - updated_at, SchedulePoint(*orders.popleft().point)
                ranks.broadcast(Order(Task.UPDATE, list(members).index(ready), point))
                rows, metrics = learner.update(ready, point, ranks)
                step += 1
                metrics |= drift | {"throughput/learner_wait_s": waited}
                coordinator.send(Updated(step, ready, rows * ranks.size, metrics))
                updated_at, drift = time.monotonic(), {}
            case _:
                wait_for_any(coordinator)


def follow(learner: LearnerServer, ranks: Ranks) -> None:
    """The loop of a later rank, which does as rank 0 does, with samples from its own actors."""
    members = learner.members
    while (order := ranks.broadcast()).task != Task.STOP:
        if order.task == Task.SHARE:
            ranks.share(members)
            for name in members:
                learner.publish(name)
        else:
            name = list(members)[order.member]
            while not members[name].replay.ready:
                learner.take_in(None)
            learner.update(name, order.point, ranks)


def main(orders: bytes) -> None:
    relax_for_training()
    assignment, ranks = Assignment.model_validate_json(orders), Ranks()
    session, settings = Session(assignment), assignment.settings.run
    learner = LearnerServer(session)
    if assignment.ranked and assignment.endpoint and (job := Job.find()):
        store = job.store(assignment.endpoint.start)
        ranks = Ranks.joined(store, job.rank, job.size, Device.named(settings.device), settings)
    if ranks.rank:
        follow(learner, ranks)
        os._exit(0)  # torch.distributed's threads can abort an orderly exit.
    lead(learner, session.connect("coordinator"), ranks, assignment)
