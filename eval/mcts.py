"""OpenSpiel's Monte Carlo tree search with random rollouts, as an opponent."""

import numpy as np
import pyspiel

from league.eval.players import Turns
from league.games.protocol import Game, Integers

_EXPLORATION = 2.0
_MAX_MEMORY_MB = 1000


class MctsPlayer:
    tables = 1

    def __init__(self, game: Game, simulations: int) -> None:
        self._game, self._simulations = game.as_openspiel(), simulations

    def begin(self, seed: int) -> None:
        rollouts = pyspiel.RandomRolloutEvaluator(1, seed)
        solve, verbose = True, False
        self._bot = pyspiel.MCTSBot(
            self._game, rollouts, _EXPLORATION, self._simulations, _MAX_MEMORY_MB, solve, seed, verbose
        )

    def act(self, turns: Turns) -> Integers:
        state = self._game.new_initial_state()
        for action in turns.histories[0]:
            state.apply_action(action)
        action = self._bot.step(state)
        if not turns.legal[0, action]:  # OpenSpiel's Go allows a repeated position, and ours does not
            children = [child for child in self._bot.mcts_search(state).children if turns.legal[0, child.action]]
            action = max(children, key=lambda child: child.explore_count).action
        return np.array([action])

    def close(self) -> None:
        pass
