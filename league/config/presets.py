"""The defaults that follow from what a game declares. A user's own settings are laid over them."""

import math
from typing import Any

from league.games.protocol import Game, GameSpec
from league.processes import available_memory

Recipe = dict[str, Any]

_RECORDER_BYTES = 400e6  # at most, and at most a sixteenth of the machine's memory
_LOSS_BYTES_AN_ACTION = 8  # of a row, in the loss
_FEW_ACTIONS = _FEW_VALUES = 16
_LARGE = 20_000  # observed values and actions together

# Short unrolls mix many games into a batch, and reach the learner long before their game ends. The value and
# the ownership are noisy targets, and with more weight they crowd the policy out of the trunk.
PER_POINT: Recipe = {
    "actors.in_flight": 160,
    "actors.batches_ahead": 3,
    "learner.unroll_length": 16,
    "learner.learning_rate": 0.003,
    "learner.muon_rate_ratio": 7.0,
    "learner.whitening": 0.25,
    "learner.weight_decay": 0.05,
    "learner.settled": 0.9,
    "learner.entropy": 0.06,
    "learner.final_entropy": 0.75,
    "learner.value_lambda": 0.97,
    "learner.advantage_lambda": 0.7,
    "learner.value_weight": 0.1,
    "learner.ownership_weight": 3.0,
    "learner.batch_size": 448,
    "learner.decay_share": 0.85,
}
# The work from which a larger batch pays, and how many times larger it is then.
_PER_POINT_GROWTH = {0: 1, 10e6: 2, 60e6: 4}
# On those boards the network is the whole cost. Elsewhere it is cheaper, so more games share each message, and batches
# are larger.
GENERAL: Recipe = {
    "actors.in_flight": 256,
    "learner.batch_size": 1024,
    "learner.unroll_length": 32,
    "learner.learning_rate": 0.003,
    "learner.entropy": 0.15,
    "learner.final_entropy": 0.5,
}
FLAT: Recipe = {"network.width": 128, "network.blocks": 1, "learner.threads": 1}
BOARD: Recipe = {"actors.in_flight": 128, "learner.batch_size": 384}
OPEN_BOARD: Recipe = {
    "learner.learning_rate": 0.002,
    "learner.muon_rate_ratio": 12.0,
    "learner.entropy": 0.3,
    "learner.value_lambda": 0.7,
    "learner.advantage_lambda": 0.2,
    "learner.value_weight": 6.0,
    "learner.discount": 0.98,
    "learner.weight_decay": 0.05,
}
PIXELS: Recipe = {"network.width": 16, "network.blocks": 1, "actors.in_flight": 16, "learner.batch_size": 256}
# Self-play can afford to keep trying every line. If it does not, it has holes, and stops trying in lost positions.
SMALL: Recipe = {"learner.entropy": 1.1, "learner.final_entropy": 1.0}
NOT_ZERO_SUM: Recipe = {"learner.entropy": 0.02, "learner.final_entropy": 0.2, "learner.advantage_lambda": 0.9}
UNBOUNDED: Recipe = {"learner.discount": 0.99}
HIDDEN_INFORMATION: Recipe = {"learner.magnet": 0.35, "learner.magnet_rate": 0.0005, "learner.average_rate": 0.001}
# A best response goes looking for the lines that are rarely played, and the barrier keeps those trained. Under
# about 0.025 it no longer does, and Leduc poker's exploitability can double at the end of a run.
BLUFFING: Recipe = {
    "learner.entropy": 0.0,
    "learner.barrier": 0.06,
    "learner.final_entropy": 0.5,
    "learner.value_lambda": 0.7,
    "learner.advantage_lambda": 0.35,
    "learner.value_weight": 10.0,
    "learner.learning_rate": 0.005,
    "learner.muon_rate_ratio": 2.0,
}
# A game as small as Kuhn poker has no rare lines, and a lower barrier leaves it nearer its equilibrium.
TINY_AND_HIDDEN: Recipe = {"learner.final_entropy": 0.3}
# Near an equilibrium the advantages are mostly luck, so what counts is the number of hands played.
SMALL_AND_HIDDEN: Recipe = {"actors.in_flight": 1024, "learner.batch_size": 4096}
# Here a side that meets only its own rivals learns habits that are ruinous beside anyone else.
MIXED_MOTIVES: Recipe = {
    "league.mode": "pfsp",
    "learner.entropy": 0.1,
    "learner.final_entropy": 0.5,
    "learner.discount": 0.95,
    "learner.muon_rate_ratio": 3.0,
}
# Stepping such an environment costs far more than a dense network does.
MANY_AGENTS_IN_PYTHON: Recipe = {"actors.per_cpu": 1.0, "actors.in_flight": 64, "learner.batch_size": 1024}
ALONE: Recipe = {
    "actors.in_flight": 64,
    "learner.batch_size": 512,
    "learner.unroll_length": 16,
}
# On a GPU the actors are the bottleneck, so use more of them and larger batches.
CONVOLUTIONS_ON_A_GPU: Recipe = {"actors.per_cpu": 0.5, "actors.in_flight": 512, "learner.batch_size": 2048}


def recipe_for(game: Game, on_gpu: bool = False, work: float = 0) -> Recipe:
    """`work` is the budget, as `Settings.work` counts it."""
    spec = game.spec
    if spec.per_point_actions:
        times = max(times for least, times in _PER_POINT_GROWTH.items() if work >= least)
        grown = {key: PER_POINT[key] * times for key in ("actors.in_flight", "learner.batch_size")}
        return _within_memory(PER_POINT | (CONVOLUTIONS_ON_A_GPU if on_gpu else grown), spec)
    small = spec.layout == "flat" and spec.actions <= _FEW_ACTIONS
    many, values = len(spec.seats) > 1, math.prod(spec.observation_shape)
    bluffing = spec.hidden_information and spec.zero_sum
    layers = [
        (GENERAL, True),
        (FLAT, spec.layout == "flat"),
        (SMALL, small),
        (BOARD, spec.layout == "board"),
        (OPEN_BOARD, spec.layout == "board" and spec.zero_sum and not spec.hidden_information),
        (UNBOUNDED, spec.return_bound is None),
        (HIDDEN_INFORMATION, spec.hidden_information),
        (BLUFFING, bluffing),
        (TINY_AND_HIDDEN, small and bluffing and values <= _FEW_VALUES),
        (SMALL_AND_HIDDEN, small and bluffing),
        (NOT_ZERO_SUM, not spec.zero_sum),
        (MIXED_MOTIVES, not spec.zero_sum and many and spec.return_bound is None),
        (MANY_AGENTS_IN_PYTHON, game.stepped_in_python and many and spec.layout == "flat"),
        (ALONE, not many),
        (PIXELS, spec.layout == "pixels"),
        (CONVOLUTIONS_ON_A_GPU, on_gpu and spec.layout != "flat"),
    ]
    recipe = {key: value for layer, applies in layers if applies for key, value in layer.items()}
    if spec.layout == "flat" and values + spec.actions > _LARGE:  # weights cross a socket after every update
        recipe |= {"network.width": 32, "learner.batch_size": 256}
    return _within_memory(recipe, spec)


def _within_memory(recipe: Recipe, spec: GameSpec) -> Recipe:
    """Cut down the games in flight, which each hold an unroll for each seat, and the batch, of which a few wait."""
    memory = available_memory()
    row_bytes = math.prod(spec.observation_shape) * (1 if spec.observation_dtype == "uint8" else 4) + spec.actions
    rows = int(min(_RECORDER_BYTES, memory / 16) / row_bytes)
    games = rows // (recipe["learner.unroll_length"] * len(spec.seats))
    batch_size = int(memory / 64 / (row_bytes + _LOSS_BYTES_AN_ACTION * spec.actions))
    return recipe | {
        "actors.in_flight": max(4, min(recipe["actors.in_flight"], games)),
        "learner.batch_size": max(32, min(recipe["learner.batch_size"], batch_size)),
    }
