"""Defaults that follow from what random play measured of a game, and from the budget."""

import math

from league.config.presets import Preset, is_bluffing
from league.config.settings import Budget
from league.games.measures import Measures
from league.games.protocol import Game, GameSpec

# Core-seconds that a move costs. A measured time drifts, so it counts only once the game is clearly the slowest part.
_NETWORK_SECONDS = {"flat": 40e-6, "board": 200e-6, "pixels": 1e-3}
_PYTHON_SECONDS = 80e-6
_SLOW_SECONDS = 250e-6
# A move's cost over the network's. The first is not 1, since a slow machine doubles a measured time, and would double
# the network's too.
_DEAR, _VERY_DEAR = 2, 5

_BATCH_STEP = 128
_MOST_DENSE_WEIGHTS = 640_000  # in the first and last layers, since the weights cross a socket after every update
_ENOUGH_MOVES = 10e6  # for a tiny game of bluffing to do with less of a barrier
_GAMES_FOR_A_LEAGUE = 25_000  # in the budget
_FEW_VALUES = 100  # in an observation
_TINY_TREE = 5_000  # lines of play by one seat, which self-play can afford to keep visiting


def rules_for(game: Game, measures: Measures, budget: Budget, cpus: int) -> dict[str, Preset]:
    """Return each rule's values, by its name."""
    spec = game.spec
    is_slow = measures.seconds_a_move > _SLOW_SECONDS
    seconds = measures.seconds_a_move if is_slow else _PYTHON_SECONDS * game.stepped_in_python
    moves = budget.in_moves(cpus * 60 / (seconds + _NETWORK_SECONDS[spec.trunk]), batch_size=4 * _BATCH_STEP)
    has_partners = measures.cooperative or len(spec.team_of(0)) > 1 or len(spec.team_of(len(spec.seats) - 1)) > 1
    return {
        "the width": _size(spec),
        "the batch": _batch(spec, measures, moves, seconds),
        "the discount": {"learner.discount": round(1 - 1 / _horizon(spec, measures), 4)},
        "the traces": _traces(spec, measures),
        # Such a game's values grow large and say little, and at full weight they crowd the policy out of the trunk.
        "survival": {"learner.value_weight": 0.1} if measures.pays_for_time else {},
        "exploration": _exploration(spec, measures, moves),
        "bluffing": _bluffing(spec, measures, moves) if is_bluffing(spec, measures) else {},
        "the league": _league(spec, measures, moves),
        "a memory": {"network.core": "gru"} if measures.needs_memory else {},
        "a team's critic": {"network.critic": True} if has_partners and spec.state_size else {},
    }


def _size(spec: GameSpec) -> Preset:
    """A board's size follows the budget, in `sizing`."""
    if spec.trunk == "board":
        return {"learner.whitening": 0.25}
    if spec.trunk == "pixels":
        return {"network.width": 16, "network.blocks": 1, "learner.whitening": 0.25}
    affordable = _MOST_DENSE_WEIGHTS / (math.prod(spec.observation_shape) + spec.logits)
    looks_ahead = spec.zero_sum and not spec.hidden_information
    return {
        "network.width": 128 if affordable >= 32 else 32,
        "network.blocks": 2 if looks_ahead else 1,
        "learner.threads": 1,
    }


def _batch(spec: GameSpec, measures: Measures, moves: float, seconds: float) -> Preset:
    """The batch grows as the root of the moves that the budget buys, and so does the number of updates.

    Where a move costs much more than learning from it, each is learnt from more than once, and more cores play.
    In a game of survival, most advantages soon hold only noise, and a second use of those unsettles the policy.
    """
    dearness = seconds / _NETWORK_SECONDS[spec.trunk]
    rows = math.sqrt(moves) * (0.45 if spec.trunk == "flat" else 0.3)
    batch = _BATCH_STEP * min(16, max(2, round(rows / _BATCH_STEP)))
    in_flight = max(48, batch // 8) if dearness >= _DEAR else batch // 3
    values: Preset = {"learner.batch_size": batch, "actors.in_flight": 16 if spec.trunk == "pixels" else in_flight}
    if dearness >= (_VERY_DEAR if measures.pays_for_time else _DEAR):
        values["learner.reuse"] = 2 if dearness < 10 else 3
    if dearness >= _VERY_DEAR or (dearness >= _DEAR and len(spec.seats) > 1):
        values |= {"actors.per_cpu": 1.0, "actors.in_flight": 16 if spec.trunk == "pixels" else max(64, in_flight)}
    return values


def _bluffing(spec: GameSpec, measures: Measures, moves: float) -> Preset:
    """The advantages shrink as play nears an equilibrium. Scaled back up, they would overpower the magnet.

    In a tiny game only noise then stands in the way. A large batch of a narrow network's cheap moves takes out some,
    and a critic that sees the deal takes out more. With no deal, that critic costs more moves than it saves.
    """
    values: Preset = {"learner.advantage_scale": float(f"{measures.return_size:.2g}")}
    if spec.trunk == "flat" and spec.is_discrete and is_tiny(measures) and spec.observation_shape[0] <= _FEW_VALUES:
        batch = _BATCH_STEP * min(64, max(2, round(1.3 * math.sqrt(moves) / _BATCH_STEP)))
        values |= {"network.width": 64, "learner.batch_size": batch, "actors.in_flight": batch // 3}
        if measures.has_deal and spec.state_size:
            values |= {"network.critic": True, "network.action_values": True}
    return values


def _league(spec: GameSpec, measures: Measures, moves: float) -> Preset:
    """With nothing hidden, the best move does not depend on who played the earlier ones, so strangers bias nothing.

    They find a hole only by trying thousands of habits, and in fewer games they are only a cost.
    """
    games = moves / (measures.length * len(spec.seats))
    pays = spec.zero_sum and not spec.hidden_information and games >= _GAMES_FOR_A_LEAGUE
    return {"league.mode": "auto"} if pays else {}


def is_tiny(measures: Measures) -> bool:
    return measures.length * math.log(measures.branching) < math.log(_TINY_TREE)


def _horizon(spec: GameSpec, measures: Measures) -> float:
    """Return the decisions over which a reward should count."""
    if spec.zero_sum:  # A slight preference for a quick win gives the critic a sense of progress.
        return max(50, 5 * measures.length)
    if measures.is_endless and measures.length < 100:
        return max(20, measures.length)
    between_rewards = min(measures.length, 1 / max(measures.reward_density, 1e-3))
    return min(1000, max(100, 2 * between_rewards))


def _traces(spec: GameSpec, measures: Measures) -> Preset:
    """Where only the end of a game pays, the critic's targets must reach back from it over much of the game."""
    if not spec.zero_sum:
        return {}
    between_rewards = min(measures.length, 1 / max(measures.reward_density, 1e-3))
    return {"learner.value_lambda": round(min(0.95, max(0.7, 1 - 2 / between_rewards)), 2)}


def _exploration(spec: GameSpec, measures: Measures, moves: float) -> Preset:
    """Rivals must keep trying other lines, or their critic has holes. A game with few lines can try them all."""
    if is_bluffing(spec, measures):
        # The barrier's own mistakes are exploitable. With more moves, less of it brings a rare line up as often.
        less = min(1.0, math.sqrt(_ENOUGH_MOVES / moves)) if is_tiny(measures) else 1.0
        return {"learner.final_entropy": round(max(0.1, 0.3 * less), 2)}
    first, last = (0.7, 0.25) if spec.continuous else (0.5, 0.1)
    if spec.zero_sum:
        first, last = (0.8, 0.7) if spec.is_discrete and is_tiny(measures) else (0.6, 0.35)
    return {"learner.entropy_target": first, "learner.final_entropy_target": last}
