"""An evaluator plays a frozen checkpoint, in each seat, against one opponent after another."""

import contextlib
import os
import time
from typing import TYPE_CHECKING

import psutil

from league.errors import InputError
from league.eval.match import Referee
from league.eval.opponents import builtin_opponent
from league.eval.results import label
from league.games.protocol import Flags, Floats, Game, Observations
from league.games.registry import make_game
from league.policies.players import Choices, Entrant, PolicyPlayer, playing_temperature
from league.runtime.assignment import Assignment, Session, keep_working
from league.runtime.messages import Actions, Evaluate, Evaluated, Hello, Observed
from league.runtime.supervision.watchdog import end_worker_if_hung
from league.transport.sockets import Client

if TYPE_CHECKING:
    from league.eval.exploitability import Tree

_SMALL_GAME_HISTORIES = 30_000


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


class SlotPolicy:
    """Whatever the inference server holds in a slot. The server draws the random numbers."""

    def __init__(self, slot: str, memory: int, inference: Client, allowance: Allowance) -> None:
        self._slot, self.memory, self._inference, self._allowance = slot, memory, inference, allowance

    def choose(
        self,
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float,
        seed: int,
        whole: bool = False,
    ) -> Choices:
        self._inference.send(Observed(0, [self._slot] * len(masks), observations, masks, memories, temperature, whole))
        answer = self._inference.expect(Actions)
        self._allowance.spent_elsewhere += answer.cpu_seconds
        return Choices(answer.actions, answer.log_probs, answer.memories, answer.probabilities, answer.settled)


def evaluate(session: Session, allowance: Allowance) -> None:
    settings, memory = session.settings.evaluation, session.settings.network.memory
    game, seeds = make_game(settings.game or session.settings.game, session.spec), session.seeds
    coordinator, inference = session.connect("coordinator"), session.connect("inference")
    temperature, tree = playing_temperature(game.spec), _tree_if_small(game)
    referee = session.enter_context(contextlib.closing(Referee(game)))

    def policy(slot: str) -> SlotPolicy:
        return SlotPolicy(slot, memory, inference, allowance)

    def snapshot(name: str, own: SlotPolicy) -> Entrant:
        return Entrant(name, lambda: PolicyPlayer(own, game.spec, temperature), own)

    while True:
        allowance.rest()
        coordinator.send(Hello("evaluator"))
        order, spent_before = coordinator.expect(Evaluate), allowance.spent()
        name, newest = settings.opponents[order.opponent], policy(order.slot)
        if order.opponent_slot:
            opponent: Entrant | None = snapshot(name, newest if name == "self" else policy(order.opponent_slot))
        else:
            opponent = builtin_opponent(name, game)
        assert opponent, "the opponents were checked before the run began"
        player, seed = snapshot(order.slot, newest), int(seeds.integers(2**31))
        match = referee.play(player, opponent, settings.games, seed, after_games=lambda _: allowance.rest())
        metrics, records = match.metrics(), dict(match.records(per_seat=1))
        if tree and order.opponent == 0:  # once a round
            metrics |= {f"exact/{key}": value for key, value in tree.measure(newest, temperature).items()}
        metrics[f"eval/{label(name)}/cpu_seconds"] = allowance.spent() - spent_before
        notice = " ".join(filter(None, [*match.corrections, match.failure_notice()]))
        coordinator.send(Evaluated(metrics, records, notice or None))


def _tree_if_small(game: Game) -> "Tree | None":
    if not game.spec.hidden_information:
        return None
    from league.eval.exploitability import Tree

    try:
        return Tree(game, limit=_SMALL_GAME_HISTORIES)
    except InputError:
        return None


def main(orders: bytes) -> None:
    assignment = Assignment.model_validate_json(orders)
    end_worker_if_hung(assignment.settings.run.stall_seconds, assignment.restarts)
    settings = assignment.settings.evaluation
    allowance = Allowance(settings.cpu_share * assignment.cpus / settings.count)
    keep_working(assignment, lambda session: evaluate(session, allowance))
