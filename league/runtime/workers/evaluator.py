"""An evaluator's process: it plays the matches that the coordinator orders, within its share of the CPUs."""

import contextlib
import os
import time

import psutil

from league.eval.results import label
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Evaluate, Finish, Hello
from league.runtime.roles.evaluator import Evaluator
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.runtime.workers.remote import RemoteSlots

_SPENT_IN_TRAINING = 0.8  # of the share. The rest pays for the last weights' round, which is played with no rests.


class Allowance:
    """CPU time that accrues at a fixed rate. This process, its engines and the server's work for it all draw on it."""

    def __init__(self, cpus: float) -> None:
        self._cpus, self._began = cpus, time.monotonic()
        self.spent_elsewhere = 0.0

    def spent(self) -> float:
        own = sum(os.times()[:4])  # with the engines that have ended
        for engine in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                own += sum(engine.cpu_times()[:4])
        return own + self.spent_elsewhere

    def debt(self) -> float:
        """Return the seconds until what has been spent is covered."""
        return max(0.0, self._began + self.spent() / self._cpus - time.monotonic())


def evaluate(session: Session, allowance: Allowance) -> None:
    settings, coordinator = session.settings, session.connect("coordinator")
    slots = RemoteSlots(session.connect("inference"), settings.network.memory)
    evaluator = Evaluator(settings, session.spec, slots)
    session.callback(evaluator.close)
    is_training = True

    def rest(games: int) -> None:
        nonlocal is_training
        allowance.spent_elsewhere += slots.cpu_seconds
        slots.cpu_seconds = 0.0
        is_training = is_training and not isinstance(coordinator.poll(allowance.debt()), Finish)

    while True:
        coordinator.send(Hello("evaluator"))
        while not isinstance(order := coordinator.poll(None), Evaluate):
            is_training = False
        spent_before = allowance.spent()
        result = evaluator.play(order, int(session.seeds.integers(2**31)), after_games=rest)
        opponent = label(settings.evaluation.opponents[order.opponent])
        result.metrics[f"eval/{opponent}/cpu_seconds"] = allowance.spent() + slots.cpu_seconds - spent_before
        coordinator.send(result)


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    settings = assignment.settings.evaluation
    allowance = Allowance(_SPENT_IN_TRAINING * settings.cpu_share * assignment.cpus / settings.count)
    keep_working(assignment, lambda session: evaluate(session, allowance))
