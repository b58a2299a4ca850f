"""Sizes that follow from the budget and the machine: the network, the batch, and the numbers of workers."""

import math
from collections.abc import Mapping
from typing import Any

from league.config import presets
from league.config.settings import DEFAULT_MINUTES, ActorSettings, Budget, NetworkSettings, Settings
from league.games.protocol import GameSpec
from league.processes import available_memory

MAX_WEIGHTS = 50_000_000  # All of them cross a socket after every update, and a run holds a dozen copies.
_RECORDER_BYTES = 400e6  # at most, and at most a sixteenth of the machine's memory
_LOSS_BYTES_AN_ACTION = 8  # for each row of a batch
_THREAD_ROWS = 96  # the fewest for which a learner's thread pays its way
_CHEAP_GAMES = 64  # the fewest in an actor, where a move costs it next to nothing
_REMOTE_ACTORS = 4  # a guess, for a run that has no actors of its own


def work(settings: Settings, spec: GameSpec, cpus: int) -> float:
    """Return the budget in moves. On a board, they are scaled to the presets' reference board."""
    moves = settings.budget.in_moves(cpus * presets.REFERENCE_MOVES_A_CORE_MINUTE, settings.learner.batch_size)
    if spec.trunk != "board":
        return moves
    return moves * presets.REFERENCE_POINTS / math.prod(spec.planar_parts[0].planes_first[1:])


def for_budget(settings: Settings, spec: GameSpec, cpus: int) -> Settings:
    """Fill in what then holds for the run's whole life: the game's full name, the budget and the network's size."""
    budget = settings.budget if settings.budget != Budget() else Budget(minutes=DEFAULT_MINUTES)
    sizes = presets.SYMMETRIC_SIZES if spec.symmetric and settings.network.symmetric else presets.SIZES
    # Weights that are tied four ways or more learn sooner, and need more channels.
    amount = work(settings, spec, cpus) * (2 if len(spec.symmetries) >= 4 and settings.network.symmetric else 1)
    width, blocks = next(size for limit, size in sizes.items() if amount < limit)
    if not spec.per_point_actions:
        blocks += 1  # Its planes are raw, so the network has more to work out.
    size = {"width": settings.network.width or width, "blocks": settings.network.blocks or blocks}
    network = settings.network.model_copy(update=size)
    return settings.model_copy(update={"game": spec.name, "budget": budget, "network": network})


def for_machine(settings: Settings, cpus: int, opponents: list[str], on_gpu: bool = False) -> Settings:
    """Fill in what follows the machine, which each start of a run does anew.

    A deterministic run is sized as if for one CPU, so that its numbers do not depend on how many there are.
    """
    actors, evaluation = settings.actors, settings.evaluation
    if settings.run.deterministic:
        cpus, count = 1, 1
        games = actors.games * (actors.count or 1) or actors.in_flight
    else:
        count = math.ceil(cpus * actors.per_cpu) if actors.count is None else actors.count
        games = actors.games or max(min(8, actors.in_flight), actors.in_flight // (count or _REMOTE_ACTORS))
    trained_rows = settings.learner.batch_size * trained_share(settings)
    threads = 1 if on_gpu else min(cpus, math.ceil(trained_rows / _THREAD_ROWS))
    evaluators = (evaluation.count or math.ceil(cpus * evaluation.cpu_share)) if evaluation.cpu_share else 0
    update = {
        "actors": actors.model_copy(update={"count": count, "games": games}),
        "learner": settings.learner.model_copy(update={"threads": settings.learner.threads or threads}),
        "run": settings.run.model_copy(update={"device": "cuda" if on_gpu else "cpu"}),
        "evaluation": evaluation.model_copy(update={"count": evaluators, "opponents": opponents}),
    }
    return settings.model_copy(update=update)


def for_large_requests(actors: ActorSettings, cpus: int) -> dict[str, float]:
    """Return fewer actors on many cores, for a game so cheap that more would only cut its requests smaller."""
    per_cpu = max(1, actors.in_flight // _CHEAP_GAMES) / cpus
    return {"actors.per_cpu": per_cpu} if per_cpu < actors.per_cpu else {}


def inference_threads(settings: Settings, spec: GameSpec, cpus: int) -> int:
    """Playing a move costs about a third of training on it. A dense network's operations are too small to share."""
    if spec.trunk == "flat":
        return 1
    return min(math.ceil(settings.learner.threads / 3 / trained_share(settings)), math.ceil(cpus / 2))


def trained_share(settings: Settings) -> float:
    """Return the share of a batch that an update trains on. Only V-trace has the setting."""
    return getattr(settings.learner, "trained_share", 1.0)


def memory_limits(values: Mapping[str, Any], spec: GameSpec) -> dict[str, int]:
    """Return smaller values for those of the presets' that would not fit in this machine's memory.

    Each game in flight holds an unroll for each seat, and a few batches wait for the learner.
    """
    memory = available_memory()
    row_bytes = math.prod(spec.observation_shape) * (1 if spec.observation_dtype == "uint8" else 4) + spec.actions
    rows = int(min(_RECORDER_BYTES, memory / 16) / row_bytes)
    limits = {
        "actors.in_flight": max(4, rows // (values["learner.unroll_length"] * len(spec.seats))),
        "learner.batch_size": max(32, int(memory / 64 / (row_bytes + _LOSS_BYTES_AN_ACTION * spec.actions))),
    }
    return {key: limit for key, limit in limits.items() if limit < values[key]}


def rows_in_memory(row_bytes: int) -> int:
    """Return the most rows that a replay, or the recorded games, may hold. A save copies them three times over."""
    return int(available_memory() / 16 / row_bytes)


def may_be_too_large(network: NetworkSettings, spec: GameSpec) -> bool:
    """Return whether a generous count of a built-in network's weights passes the limit. The true count needs torch."""
    inputs = math.prod(spec.observation_shape) if spec.layout == "flat" else 64 * spec.observation_shape[0]
    units = max(network.width, 128) + network.memory
    dense = 0 if spec.layout == "flat" else 2 * math.prod(spec.observation_shape[1:]) * max(network.width, 32)
    trunk = network.width * (inputs + 18 * network.width * (network.blocks + 1)) + dense + 2048 * units
    return (trunk + units * (spec.actions + 4 * network.memory)) * max(1, len(set(spec.sides))) > MAX_WEIGHTS
