"""OpenSpiel's AlphaZero on connect four, for measure_peer.py, which runs this in an environment of its own.

`train FOLDER` goes on until it is killed. `score FOLDER STEP SIMULATIONS GAMES` prints the games against `mcts:1000`.
"""

import functools
import json
import sys
from typing import Any

import jax
import numpy as np
import pyspiel
from open_spiel.python.algorithms import mcts
from open_spiel.python.algorithms.alpha_zero import alpha_zero, evaluator, model_linen

GAME = pyspiel.load_game("connect_four")
# Its example's settings, but for two cores: no evaluators, and a network that is quick to ask one position at a time.
# It also samples more of the opening, since the example is for tic-tac-toe.
SETTINGS: dict[str, Any] = {
    **{"actors": 2, "evaluators": 0, "evaluation_window": 50, "eval_levels": 7, "max_steps": 0, "checkpoint_freq": 1},
    **{"nn_api_version": "linen", "nn_model": "mlp", "nn_width": 128, "nn_depth": 2},
    **{"learning_rate": 1e-3, "weight_decay": 1e-4, "decouple_weight_decay": False},
    **{"train_batch_size": 128, "replay_buffer_size": 8192, "replay_buffer_reuse": 4},
    **{"uct_c": 1.41, "max_simulations": 40, "policy_alpha": 1.0, "policy_epsilon": 0.25},
    **{"temperature": 1.0, "temperature_drop": 10, "verbose": False, "quiet": True},
    **{"game": "connect_four", "observation_shape": GAME.observation_tensor_shape(), "output_size": 7},
}


@functools.cache
def _compiled(network: Any) -> Any:
    return jax.jit(functools.partial(network, training=False))


def _inference(model: Any, observation: Any, mask: Any) -> tuple[float, Any]:
    """Its own runs uncompiled, at tens of milliseconds a position, which would be no contest."""
    weights = {"params": model._state.params, "batch_stats": model._state.batch_stats}
    logits, value = map(np.asarray, _compiled(model._state.apply_fn)(weights, observation.astype(np.float32)))
    odds = np.exp(logits - logits.max()) * mask
    return value.item(), odds / odds.sum()


model_linen.Model.inference = _inference  # its actors import this file too


def score(folder: str, step: int, simulations: int, games: int) -> None:
    sizes = [SETTINGS[key] for key in ("nn_model", "observation_shape", "output_size", "nn_width", "nn_depth")]
    model = model_linen.Model.build_model(*sizes, 0.0, 0.0, folder)
    model.load_checkpoint(step)
    judge, played = evaluator.AlphaZeroEvaluator(GAME, model), []
    for seed in range(games):
        search = {"child_selection_fn": mcts.SearchNode.puct_value, "random_state": np.random.RandomState(seed)}
        own = mcts.MCTSBot(GAME, SETTINGS["uct_c"], simulations, judge, solve=True, **search)
        other = pyspiel.MCTSBot(GAME, pyspiel.RandomRolloutEvaluator(1, seed), 2.0, 1000, 1000, True, seed, False)
        state = GAME.new_initial_state()
        while not state.is_terminal():
            state.apply_action((own if state.current_player() == seed % 2 else other).step(state))
        played.append({"moves": state.history(), "points": (1 + state.returns()[seed % 2]) / 2})
    print(json.dumps(played))


if __name__ == "__main__":
    if sys.argv[1] == "train":
        alpha_zero.alpha_zero(alpha_zero.Config(path=sys.argv[2], **SETTINGS))
    else:
        score(sys.argv[2], *map(int, sys.argv[3:]))
