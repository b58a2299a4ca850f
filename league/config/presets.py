"""Every tuned number: the presets that a game gets from its properties, and the sizes of its network.

A user's own settings are laid over the presets. `league settings` shows which preset each value came from.
"""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from league.games.measures import Measures
from league.games.protocol import Game, GameSpec

Preset: TypeAlias = dict[str, Any]  # values, by dotted key

_FEW_ACTIONS = _FEW_VALUES = 16
_LARGE = 20_000  # observed values and actions together

# A budget is measured as work: the moves that it would buy on a board of this many points.
REFERENCE_POINTS = 81
REFERENCE_MOVES_A_CORE_MINUTE = 200_000
# Width and blocks, for work up to each limit. Shared weights need more channels, and learn them sooner.
SIZES = {1.5e6: (16, 2), 8e6: (24, 2), math.inf: (32, 3)}
SYMMETRIC_SIZES = {1.5e6: (32, 2), 10e6: (48, 3), 60e6: (48, 5), math.inf: (64, 6)}
# Width and blocks that a GPU may grow to, by layout. A dense network stays as it is.
GPU_SIZES = {
    "board": [(48, 3), (48, 5), (64, 6), (96, 6), (128, 6), (128, 10)],
    "pixels": [(32, 2), (64, 3)],
    "flat": [],
}
MOVES_A_WEIGHT = 16  # On CPUs, a larger network pays once a run plays this many moves for each convolution weight.

# Short unrolls mix many games into a batch, and reach the learner long before their game ends. The value and
# the ownership are noisy targets, and with more weight they crowd the policy out of the trunk.
PER_POINT: Preset = {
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
# From each amount of work on, the factor by which the batch and the games in flight grow.
_PER_POINT_GROWTH = {0: 1, 10e6: 2, 60e6: 4}
# In other games the network is cheaper, so more games share each message, and batches are larger.
GENERAL: Preset = {
    "network.version": 2,
    "actors.in_flight": 256,
    "learner.batch_size": 1024,
    "learner.unroll_length": 32,
    "learner.learning_rate": 0.003,
    "learner.entropy": 0.15,
    "learner.final_entropy": 0.5,
}
FLAT: Preset = {"network.width": 128, "network.blocks": 1, "learner.threads": 1}
BOARD: Preset = {"actors.in_flight": 128, "learner.batch_size": 384}
OPEN_BOARD: Preset = {
    "learner.learning_rate": 0.002,
    "learner.muon_rate_ratio": 12.0,
    "learner.entropy": 0.3,
    "learner.value_lambda": 0.7,
    "learner.advantage_lambda": 0.2,
    "learner.value_weight": 6.0,
    "learner.discount": 0.98,
    "learner.weight_decay": 0.05,
}
PIXELS: Preset = {"network.width": 16, "network.blocks": 1, "actors.in_flight": 16, "learner.batch_size": 256}
# In a small game, self-play can afford to explore every line. With less entropy, the policy has holes.
SMALL: Preset = {"learner.entropy": 1.1, "learner.final_entropy": 1.0}
NOT_ZERO_SUM: Preset = {"learner.entropy": 0.02, "learner.final_entropy": 0.2, "learner.advantage_lambda": 0.9}
UNBOUNDED: Preset = {"learner.discount": 0.99}
HIDDEN_INFORMATION: Preset = {"learner.magnet": 0.35, "learner.magnet_rate": 0.0005, "learner.average_rate": 0.001}
# A best response goes looking for the lines that are rarely played, and the barrier keeps those trained. Under
# about 0.025 it no longer does, and Leduc poker's exploitability can double at the end of a run.
BLUFFING: Preset = {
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
TINY_AND_HIDDEN: Preset = {"learner.final_entropy": 0.3}
# Near an equilibrium the advantages are mostly luck, so what counts is the number of hands played.
SMALL_AND_HIDDEN: Preset = {"actors.in_flight": 1024, "learner.batch_size": 4096}
# With mixed motives, a policy that only ever meets itself learns habits that are ruinous beside anyone else.
MIXED_MOTIVES: Preset = {
    "league.mode": "pfsp",
    "learner.entropy": 0.1,
    "learner.final_entropy": 0.5,
    "learner.discount": 0.95,
    "learner.muon_rate_ratio": 3.0,
}
# Stepping a multi-agent environment in Python costs far more than a dense network does.
MANY_AGENTS_IN_PYTHON: Preset = {"actors.per_cpu": 1.0, "actors.in_flight": 64, "learner.batch_size": 1024}
ALONE: Preset = {
    "actors.in_flight": 64,
    "learner.batch_size": 512,
    "learner.unroll_length": 16,
}
# On a GPU the actors are the bottleneck, so use more of them and larger batches.
CONVOLUTIONS_ON_A_GPU: Preset = {"actors.per_cpu": 0.5, "actors.in_flight": 512, "learner.batch_size": 2048}
# The weights cross a socket after every update, so a network with very many inputs or outputs has to be narrow.
LARGE_AND_FLAT: Preset = {"network.width": 32, "learner.batch_size": 256}
# `league exploit` trains against one fixed player, where nothing is gained by mixing or by a slow average.
BEST_RESPONSE: Preset = {
    "league.mode": "exploit",
    "league.rating_share": 0.0,
    "evaluation.cpu_share": 0.0,
    "learner.magnet": 0.0,
    "learner.final_entropy": 0.1,
    "learner.average_rate": 0.02,
}


def presets_for(game: Game, measures: Measures, on_gpu: bool = False, work: float = 0) -> dict[str, Preset]:
    """Return the presets that apply to a game, by name. Later ones win. `work` is from `sizing.work`."""
    spec = game.spec
    candidates = _for_per_point_board(work) if spec.per_point_actions else _for_other_game(spec, game.stepped_in_python)
    candidates.append(("convolutions on a GPU", CONVOLUTIONS_ON_A_GPU, on_gpu and spec.layout != "flat"))
    return {name: preset for name, preset, applies in candidates if applies}


def for_minibatches(values: Mapping[str, Any], minibatches: int) -> Preset:
    """For an algorithm that cuts its batch up. Each minibatch gets the size that the game's presets give a batch."""
    return {
        "learner.batch_size": values["learner.batch_size"] * minibatches,
        "learner.warmup_steps": 3,
        "actors.batches_ahead": 1,
    }


def _for_per_point_board(work: float) -> list[tuple[str, Preset, bool]]:
    factor = max(factor for least, factor in _PER_POINT_GROWTH.items() if work >= least)
    grown = {key: PER_POINT[key] * factor for key in ("actors.in_flight", "learner.batch_size")}
    return [("an action for each point", PER_POINT, True), ("long budget", grown, factor > 1)]


def _for_other_game(spec: GameSpec, is_stepped_in_python: bool) -> list[tuple[str, Preset, bool]]:
    is_flat, is_board = spec.layout == "flat", spec.layout == "board"
    values = math.prod(spec.observation_shape)
    is_small = is_flat and spec.actions <= _FEW_ACTIONS
    has_company = len(spec.seats) > 1
    has_bluffing = spec.hidden_information and spec.zero_sum
    return [
        ("general", GENERAL, True),
        ("flat observations", FLAT, is_flat),
        ("few actions", SMALL, is_small),
        ("board", BOARD, is_board),
        ("zero-sum board with nothing hidden", OPEN_BOARD, is_board and spec.zero_sum and not spec.hidden_information),
        ("unbounded returns", UNBOUNDED, spec.return_bound is None),
        ("hidden information", HIDDEN_INFORMATION, spec.hidden_information),
        ("bluffing", BLUFFING, has_bluffing),
        ("tiny with bluffing", TINY_AND_HIDDEN, is_small and has_bluffing and values <= _FEW_VALUES),
        ("small with bluffing", SMALL_AND_HIDDEN, is_small and has_bluffing),
        ("not zero-sum", NOT_ZERO_SUM, not spec.zero_sum),
        ("mixed motives", MIXED_MOTIVES, not spec.zero_sum and has_company and spec.return_bound is None),
        ("many agents in Python", MANY_AGENTS_IN_PYTHON, is_stepped_in_python and has_company and is_flat),
        ("one seat", ALONE, not has_company),
        ("pixels", PIXELS, spec.layout == "pixels"),
        ("large flat observations", LARGE_AND_FLAT, is_flat and values + spec.actions > _LARGE),
    ]
