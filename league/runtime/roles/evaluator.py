"""An evaluator's work: a frozen checkpoint plays one opponent, in each seat."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from league.config.settings import Settings
from league.core.policy import Policy, playing_temperature
from league.errors import InputError
from league.eval.match import Referee
from league.eval.opponents import builtin_opponent
from league.games.protocol import Game, GameSpec
from league.games.registry import make_game
from league.policies.players import Entrant, PolicyPlayer
from league.policies.slots import OneMember
from league.runtime.messages import Evaluate, Evaluated

if TYPE_CHECKING:
    from league.eval.exploitability import Tree

_SMALL_GAME_HISTORIES = 30_000


class Evaluator:
    def __init__(self, settings: Settings, spec: GameSpec, slots: Policy) -> None:
        self._settings, self._slots = settings.evaluation, slots
        self._game = make_game(settings.evaluation.game or settings.game, spec)
        self._temperature = playing_temperature(self._game.spec)
        self._tree, self._referee = _tree_if_small(self._game), Referee(self._game)

    def play(self, order: Evaluate, seed: int, after_games: Callable[[int], None]) -> Evaluated:
        name, policy = self._settings.opponents[order.opponent], OneMember(self._slots, order.slot)
        if order.opponent_slot:
            other = policy if name == "self" else OneMember(self._slots, order.opponent_slot)
            opponent: Entrant | None = self._entrant(name, other)
        else:
            opponent = builtin_opponent(name, self._game)
        assert opponent, "the opponents were checked before the run began"
        match = self._referee.play(self._entrant(order.slot, policy), opponent, order.games, seed, after_games)
        metrics, records = match.metrics(), dict(match.records(per_seat=1))
        if self._tree and order.opponent == 0:  # once in each round
            metrics |= {f"exact/{key}": value for key, value in self._tree.measure(policy, self._temperature).items()}
        notice = " ".join(filter(None, [*match.corrections, match.failure_notice()]))
        return Evaluated(metrics, records, notice or None)

    def close(self) -> None:
        self._referee.close()

    def _entrant(self, name: str, policy: Policy) -> Entrant:
        return Entrant(name, lambda: PolicyPlayer(policy, self._game.spec, self._temperature), policy)


def _tree_if_small(game: Game) -> "Tree | None":
    if not game.spec.hidden_information:
        return None
    from league.eval.exploitability import Tree

    try:
        return Tree(game, limit=_SMALL_GAME_HISTORIES)
    except InputError:
        return None
