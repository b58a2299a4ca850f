"""The defaults that follow from what a game declares. A user's own settings are laid over them."""

import math
from typing import Any

from league.games.protocol import GameSpec

Recipe = dict[str, Any]

_RECORDER_BYTES = 400e6
_FEW_ACTIONS = 16
_LARGE = 20_000  # observed values and actions together

# The settings' own defaults suit per-point boards, where the network is the whole cost. Elsewhere it is cheaper, so
# more games share each message, and batches are larger.
GENERAL: Recipe = {
    "actors.in_flight": 256,
    "learner.batch_size": 1024,
    "learner.unroll_length": 32,
    "learner.learning_rate": 0.003,
    "learner.entropy": 0.15,
    "learner.final_entropy": 0.5,
}
FLAT: Recipe = {"network.width": 128, "network.blocks": 1, "learner.threads": 1}
BOARD: Recipe = {"actors.in_flight": 128, "learner.batch_size": 512}
PIXELS: Recipe = {"network.width": 16, "network.blocks": 1, "actors.in_flight": 16, "learner.batch_size": 256}
# Self-play can afford to keep trying every line, and has holes if it does not.
SMALL: Recipe = {"learner.entropy": 0.5, "learner.final_entropy": 0.6}
NOT_ZERO_SUM: Recipe = {"learner.entropy": 0.02, "learner.final_entropy": 0.2, "learner.advantage_lambda": 0.9}
UNBOUNDED: Recipe = {"learner.discount": 0.99}
HIDDEN_INFORMATION: Recipe = {
    "learner.magnet": 0.3,
    "learner.magnet_rate": 0.01,
    "learner.entropy": 0.15,
    "learner.final_entropy": 0.05,
    "learner.average_rate": 0.003,
    "learner.advantage_lambda": 0.9,
    "league.snapshot_share": 0.0,
}
ALONE: Recipe = {
    "league.snapshot_share": 0.0,
    "actors.in_flight": 64,
    "learner.batch_size": 512,
    "learner.unroll_length": 16,
}


def recipe_for(spec: GameSpec) -> Recipe:
    if spec.per_point_actions:
        return {}
    layers = [
        (GENERAL, True),
        (FLAT, spec.layout == "flat"),
        (SMALL, spec.layout == "flat" and spec.actions <= _FEW_ACTIONS),
        (BOARD, spec.layout == "board"),
        (UNBOUNDED, spec.return_bound is None),
        (HIDDEN_INFORMATION, spec.hidden_information),
        (NOT_ZERO_SUM, not spec.zero_sum),
        (ALONE, len(spec.seats) == 1),
        (PIXELS, spec.layout == "pixels"),
    ]
    recipe = {key: value for layer, applies in layers if applies for key, value in layer.items()}
    values = math.prod(spec.observation_shape)
    if spec.layout == "flat" and values + spec.actions > _LARGE:  # weights cross a socket after every update
        recipe |= {"network.width": 32, "learner.batch_size": 256}
    row_bytes = values * (1 if spec.observation_dtype == "uint8" else 4) + spec.actions
    affordable = int(_RECORDER_BYTES / row_bytes / recipe["learner.unroll_length"] / len(spec.seats))
    return recipe | {"actors.in_flight": max(4, min(recipe["actors.in_flight"], affordable))}
