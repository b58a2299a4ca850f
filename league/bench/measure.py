"""The benchmark's own process, which prints its figures as JSON."""

import json
import sys
from collections.abc import Mapping
from typing import Any

from league.algorithms.vtrace import VTrace
from league.bench import engines, round_trip, system
from league.bench.network import BareRates
from league.config.resolution import resolve
from league.games.registry import make_game
from league.processes import available_cpus


def measure(seconds: float) -> dict[str, Any]:
    game, cores, brief = make_game("go9"), available_cpus(), seconds / 10
    asked = {"bench": {"game": "go9", "budget.minutes": 10}}
    settings = resolve(asked, game, VTrace.Settings, VTrace.presets, cores).settings
    bare = BareRates(game.spec, settings.network)
    bare.sample(brief)
    whole = system.rates(settings, seconds, {})
    bare.sample(brief)
    off = min(seconds / 2, system.MAX_SECONDS_OFF) + 1
    batched, single = (
        system.rates(settings, off, system.LEARNER_OFF | each)["moves"] for each in ({}, system.ONE_GAME)
    )
    rates = bare.means()
    return {
        "cores": cores,
        "network": settings.network.model_dump(include={"width", "blocks"}),
        "engine_moves_per_s": engines.moves_per_second(game, brief),
        "round_trips_per_s": round_trip.round_trips_per_second(game, brief),
        "bare_rows_per_s": rates,
        "moves_per_s": whole["moves"],
        "trained_per_s": whole["trained"],
        "learner_off_moves_per_s": {"batched": batched, "one_game_a_request": single},
        "efficiency": efficiency(whole, rates, cores),
    }


def efficiency(whole: Mapping[str, float], bare: Mapping[str, float], cores: int) -> float:
    """The share of the cores that the bare network would need for the moves that the system plays and trains on."""
    return (whole["moves"] / bare["forward"] + whole["trained"] / bare["train"]) / cores


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]))))
