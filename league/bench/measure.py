"""The benchmark's own process, which prints its figures as JSON."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from league.bench import engines, round_trip, system
from league.bench.bottleneck import bottleneck
from league.bench.network import BareRates
from league.config.loading import parse_assignment
from league.config.settings import Settings
from league.errors import InputError
from league.games.protocol import Game
from league.games.registry import make_game
from league.processes import available_cpus
from league.runtime.preparation import prepare


def measure(name: str, device: str, seconds: float, minutes: float, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Measure the network and the batch of a run of `minutes`, with the user's `changes` to its settings."""
    cores, brief = available_cpus(), seconds / 10
    asked = {"bench": {"game": name, "run.device": device, "budget.minutes": minutes}, "--set": changes}
    plan = prepare(asked, None, False, cores)
    if plan.settings.algorithm != "vtrace":
        raise InputError(f"league bench measures vtrace, and not {plan.settings.algorithm}.")
    settings, game = plan.for_machine, make_game(plan.settings.game, plan.experience.game)
    bare = BareRates(game, settings.network, settings.run.device)
    bare.sample(brief)
    whole = system.rates(settings, seconds, changes)
    bare.sample(brief)
    rates = bare.means()
    figures = {
        "game": game.spec.name,
        "device": settings.run.device,
        "cores": cores,
        "network": settings.network.model_dump(include={"width", "blocks"}),
        "engine_moves_per_s": {"league": engines.random_moves_per_second(game, brief)},
        "bare_rows_per_s": rates,
        "moves_per_s": whole.moves,
        "trained_per_s": whole.trained,
        "cores_used": whole.cores,
        "learner_wait_share": whole.learner_wait_share,
        "efficiency": efficiency(whole, rates, cores if settings.run.device == "cpu" else 1),
        "bottleneck": bottleneck(whole, cores, settings.actors.count or 1, settings.run.device),
    }
    return figures | (_comparisons(game, settings, seconds, changes) if game.spec.name == "go9" else {})


def _comparisons(game: Game, settings: Settings, seconds: float, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Measure other engines of Go, and what batching the requests is worth."""
    off = min(seconds / 2, system.MAX_SECONDS_OFF) + 1
    without_learner = {**changes, **system.LEARNER_OFF}
    batched, single = (system.rates(settings, off, without_learner | each).moves for each in ({}, system.ONE_GAME))
    return {
        "engine_moves_per_s": engines.moves_per_second(game, seconds / 10),
        "round_trips_per_s": round_trip.round_trips_per_second(game, seconds / 10),
        "learner_off_moves_per_s": {"batched": batched, "one_game_a_request": single},
    }


def efficiency(whole: system.Rates, bare: Mapping[str, float], cores: int) -> float:
    """The share of the cores that the bare network would need for the moves that the system plays and trains on."""
    return (whole.moves / bare["forward"] + whole.trained / bare["train"]) / cores


if __name__ == "__main__":
    try:
        game_name, device_name, duration, budget, *assignments = sys.argv[1:]
        own = dict(map(parse_assignment, assignments))
        figures = measure(game_name, device_name, float(duration), float(budget), own)
    except InputError as error:
        figures = {"refused": str(error)}
    print("\n" + json.dumps(figures))
