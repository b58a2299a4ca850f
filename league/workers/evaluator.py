"""An evaluator plays a frozen checkpoint, in each seat, against one opponent after another."""

import contextlib
import os
import time

import numpy as np
import psutil

from league.eval.match import play_match
from league.eval.opponents import builtin_opponent
from league.eval.players import POLICY_TEMPERATURE, Entrant, Turns
from league.eval.results import label
from league.games.protocol import Integers
from league.games.registry import make_game
from league.transport.messages import Actions, Evaluate, Evaluated, Hello, Observed
from league.transport.sockets import Client
from league.workers.assignment import Assignment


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

    def rest(self) -> None:
        """Wait until what has been spent is covered."""
        time.sleep(max(0.0, self._began + self.spent() / self._cpus - time.monotonic()))


class SlotPlayer:
    """Plays whatever the inference server holds in a slot."""

    tables = 64

    def __init__(self, slot: str, inference: Client, allowance: Allowance) -> None:
        self._slot, self._inference, self._allowance = slot, inference, allowance

    def begin(self, seed: int) -> None:
        pass

    def act(self, turns: Turns) -> Integers:
        slots = [self._slot] * len(turns.seats)
        self._inference.send(Observed(0, slots, turns.observations, turns.masks, POLICY_TEMPERATURE))
        answer = self._inference.expect(Actions)
        self._allowance.spent_elsewhere += answer.cpu_seconds
        return answer.actions

    def close(self) -> None:
        pass


def evaluate(assignment: Assignment) -> None:
    settings = assignment.settings.evaluation
    allowance = Allowance(settings.cpu_share * assignment.cpus / settings.count)
    game, seeds = make_game(assignment.settings.game), np.random.default_rng(assignment.seed)
    coordinator, inference = Client(assignment.address("coordinator")), Client(assignment.address("inference"))

    def snapshot(name: str, slot: str) -> Entrant:
        return Entrant(name, lambda: SlotPlayer(slot, inference, allowance))

    while True:
        allowance.rest()
        coordinator.send(Hello("evaluator"))
        order, spent_before = coordinator.expect(Evaluate), allowance.spent()
        name = settings.opponents[order.opponent]
        opponent = snapshot(name, order.opponent_slot) if order.opponent_slot else builtin_opponent(name, game)
        assert opponent, "the opponents were checked before the run began"
        player, seed = snapshot(order.slot, order.slot), int(seeds.integers(2**31))
        match = play_match(game, player, opponent, settings.games, seed, after_games=lambda _: allowance.rest())
        metrics = match.metrics() | {f"eval/{label(name)}/cpu_seconds": allowance.spent() - spent_before}
        coordinator.send(
            Evaluated(metrics, dict(match.records()), match.failure_notice())
        )  # the last game in each seat


if __name__ == "__main__":
    evaluate(Assignment.read())
