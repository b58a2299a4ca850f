"""The presets that a game gets from its kind, and the sizes of its network. `rules.py` has the other tuned numbers.

A user's own settings are laid over the presets. `league settings` shows which preset each value came from.
"""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

from league.games.measures import Measures
from league.games.protocol import Game, GameSpec

Preset: TypeAlias = dict[str, Any]  # values, by dotted key

_SHORT_GAME = 10  # decisions by one seat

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
SUBSAMPLE: Preset = {"learner.trained_share": 0.35}
# Truncated ratios shorten V-trace's traces, but a decision outside the subsample has a ratio of 1. That does no harm
# in a short run. In a longer one the noise of the targets holds the player back, so the λs have to shorten them.
SHORTER_TRACES: Preset = {"learner.value_lambda": 0.88, "learner.advantage_lambda": 0.55}
# From each amount of work on, the factor by which the batch and the games in flight grow. A subsample has fewer rows
# to train on, so it grows sooner.
_PER_POINT_GROWTH = {0: 1, 10e6: 2, 60e6: 4}
_SUBSAMPLE_GROWTH = {0: 1, 3e6: 2, 60e6: 4}
# Every other game gets the values of `rules.py`, and then those of the presets below that apply.
GENERAL: Preset = {"network.version": 2, "learner.learning_rate": 0.003}
# Against the game itself, or beside partners. The rewards come along the way, and traces have to reach them.
NO_RIVALS: Preset = {
    "learner.unroll_length": 32,
    "learner.value_lambda": 0.95,
    "learner.advantage_lambda": 0.9,
    "learner.value_weight": 1.5,
    "learner.muon_rate_ratio": 5.0,
    "learner.entropy": 0.01,
    "learner.final_entropy": 0.2,
}
# Against a rival, one win or loss is mostly luck, so the advantages lean on the critic, and the critic gets the trunk.
RIVALS: Preset = {
    "learner.unroll_length": 32,
    "learner.learning_rate": 0.002,
    "learner.muon_rate_ratio": 12.0,
    "learner.entropy": 0.02,
    "learner.advantage_lambda": 0.1,
    "learner.value_weight": 4.0,
    "learner.weight_decay": 0.05,
}
# Where rivals hide something, plain self-play goes in circles, and a slow magnet and a slow average damp them.
HIDDEN_INFORMATION: Preset = {"learner.magnet": 0.35, "learner.magnet_rate": 0.0005, "learner.average_rate": 0.001}
# In a short game of bluffing, such as poker, self-play can come near an equilibrium. A best response goes looking for
# the lines that are rarely played. The barrier keeps those trained, and weight decay would wipe them out.
BLUFFING: Preset = {
    "learner.entropy": 0.0,
    "learner.barrier": 0.025,
    "learner.magnet": 0.7,
    "learner.value_lambda": 0.7,
    "learner.advantage_lambda": 0.8,
    "learner.value_weight": 1.0,
    "learner.learning_rate": 0.01,
    "learner.final_rate": 0.1,
    "learner.muon_rate_ratio": 2.0,
    "learner.weight_decay": 0.0,
    "learner.discount": 1.0,
}
# Where one round is repeated, there is nothing to learn but the opponent. That takes a memory, and opponents with
# habits. A move matters only for a few rounds, and self-play keeps the player from having habits of its own.
REPEATED: Preset = {
    "league.mode": "auto",
    "league.stranger_share": 0.5,
    "league.stranger_opening": 1_000_000,
    "network.core": "gru",
    "network.width": 64,
    "actors.in_flight": 256,
    "learner.batch_size": 2048,
    "learner.discount": 0.8,
    "learner.value_weight": 3.0,
    "learner.learning_rate": 0.006,
    "learner.muon_rate_ratio": 3.0,
    "learner.magnet": 0.0,
    "learner.average_rate": 0.01,
    "learner.entropy": 0.3,
    "learner.entropy_target": 0.0,
}
# With mixed motives, a policy that only ever meets itself learns habits that are ruinous beside anyone else.
MIXED_MOTIVES: Preset = {
    "league.mode": "pfsp",
    "learner.entropy": 0.1,
    "learner.final_entropy": 0.5,
    "learner.muon_rate_ratio": 3.0,
}
# On a GPU the actors are the bottleneck, so use more of them and larger batches.
CONVOLUTIONS_ON_A_GPU: Preset = {
    "actors.per_cpu": 0.5,
    "actors.in_flight": 512,
    "learner.batch_size": 2048,
}
# `league exploit` trains against one fixed player, where nothing is gained by mixing or by a slow average.
BEST_RESPONSE: Preset = {
    "league.mode": "exploit",
    "league.rating_share": 0.0,
    "evaluation.cpu_share": 0.0,
    "learner.magnet": 0.0,
    "learner.final_entropy_target": 0.05,
    "learner.final_entropy": 0.1,
    "learner.average_rate": 0.02,
}


def presets_for(
    game: Game, measures: Measures, rules: Mapping[str, Preset], on_gpu: bool, work: float, may_subsample: bool
) -> dict[str, Preset]:
    """Return the rules and presets that apply to a game, by name. Later ones win. `work` is from `sizing.work`."""
    spec = game.spec
    if spec.per_point_actions and spec.zero_sum and not spec.hidden_information:
        candidates = _for_per_point_board(game, work, subsamples=may_subsample and not on_gpu)
    else:
        candidates = _for_other_game(spec, measures, rules)
    candidates.append(("preset: convolutions on a GPU", CONVOLUTIONS_ON_A_GPU, on_gpu and spec.trunk != "flat"))
    return {name: preset for name, preset, applies in candidates if applies}


def for_trained_response(values: Mapping[str, Any]) -> Preset:
    """For a best response that starts from trained convolutions, which the full learning rate would wreck."""
    return {"learner.learning_rate": values["learner.learning_rate"] / 5}


def for_minibatches(values: Mapping[str, Any], minibatches: int) -> Preset:
    """For an algorithm that cuts its batch up. Each minibatch gets the size that the game's presets give a batch."""
    return {
        "learner.batch_size": values["learner.batch_size"] * minibatches,
        "learner.warmup_steps": 3,
        "actors.batches_ahead": 1,
    }


def _for_per_point_board(game: Game, work: float, subsamples: bool) -> list[tuple[str, Preset, bool]]:
    growth = _SUBSAMPLE_GROWTH if subsamples else _PER_POINT_GROWTH
    factor = max(factor for least, factor in growth.items() if work >= least)
    grown = {key: PER_POINT[key] * factor for key in ("actors.in_flight", "learner.batch_size")}
    return [
        ("preset: an action for each point", PER_POINT, True),
        ("preset: a subsample", SUBSAMPLE, subsamples),
        ("preset: long budget", grown, factor > 1),
        ("preset: long budget with a subsample", SHORTER_TRACES, subsamples and factor > 1),
        ("preset: general", {"network.version": 2}, not game.is_built_in),  # Our own planes are all 0 or 1.
    ]


def _for_other_game(spec: GameSpec, measures: Measures, rules: Mapping[str, Preset]) -> list[tuple[str, Preset, bool]]:
    has_rivals = len(spec.seats) > 1 and not measures.cooperative
    hides = has_rivals and spec.hidden_information
    return [
        ("preset: general", GENERAL, True),
        ("preset: rivals", RIVALS, spec.zero_sum),
        ("preset: no rivals", NO_RIVALS, not spec.zero_sum),
        *((f"rule: {name}", values, True) for name, values in rules.items()),
        ("preset: hidden information", HIDDEN_INFORMATION, hides),
        ("preset: bluffing", BLUFFING, is_bluffing(spec, measures)),
        ("preset: repeated", REPEATED, spec.zero_sum and measures.is_repeated and measures.length > _SHORT_GAME),
        ("preset: mixed motives", MIXED_MOTIVES, has_rivals and not spec.zero_sum and spec.return_bound is None),
    ]


def is_bluffing(spec: GameSpec, measures: Measures) -> bool:
    return spec.zero_sum and spec.hidden_information and measures.length <= _SHORT_GAME
