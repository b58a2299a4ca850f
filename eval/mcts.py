"""OpenSpiel's Monte Carlo tree search with random rollouts, as an opponent."""

import numpy as np
import pyspiel

from league.games.protocol import Game, Integers
from league.policies.players import Turns

_EXPLORATION = 2.0
_MAX_MEMORY_MB = 1000


def why_no_rollouts(game: Game) -> str | None:
    """Return the reason that MCTS cannot play this game, or None if it can."""
    if game.as_openspiel() is None:
        return "it needs a game that OpenSpiel has"
    kind, kinds = game.as_openspiel().get_type(), pyspiel.GameType
    if game.spec.hidden_information:
        return "it would see what is hidden"
    if kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC:
        return "it needs the chance outcomes listed"
    return None if kind.reward_model == kinds.RewardModel.TERMINAL else "it needs all the reward to come at the end"


class MctsPlayer:
    """Plays one game at a time, with one random rollout from each leaf."""

    capacity = 1

    def __init__(self, game: Game, simulations: int) -> None:
        self._game, self._simulations = game.as_openspiel(), simulations

    def begin(self, seed: int) -> None:
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        solve, verbose = self._game.get_type().chance_mode == pyspiel.GameType.ChanceMode.DETERMINISTIC, False
        self._bot = pyspiel.MCTSBot(
            self._game, rollouts, _EXPLORATION, self._simulations, _MAX_MEMORY_MB, solve, seed, verbose
        )

    def act(self, turns: Turns) -> Integers:
        state, legal = turns.batch.openspiel_state(turns.games[0]).clone(), turns.batch.legal(turns.games)[0]
        action = self._bot.step(state)
        if not legal[action]:  # a game's own rules may be stricter than OpenSpiel's version of them
            children = [child for child in self._bot.mcts_search(state).children if legal[child.action]]
            action = max(children, key=lambda child: child.explore_count).action
        return np.array([action])

    def close(self) -> None:
        pass
