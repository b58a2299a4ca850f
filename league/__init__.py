"""Self-play reinforcement learning. The names here are the whole public interface, and each loads on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from league.errors import InputError, LeagueError

if TYPE_CHECKING:
    from league.api.analyze import analyze
    from league.api.compare import compare
    from league.api.evaluate import evaluate, standings
    from league.api.exploit import exploit
    from league.api.export import export
    from league.api.load import Agent, load
    from league.api.train import train
    from league.games.protocol import Game, GameBatch, GameSpec, Step

__all__ = [
    "Agent",
    "Game",
    "GameBatch",
    "GameSpec",
    "InputError",
    "LeagueError",
    "Step",
    "analyze",
    "compare",
    "evaluate",
    "exploit",
    "export",
    "load",
    "standings",
    "train",
]

_HOMES = {
    **dict.fromkeys(["Agent", "load"], "league.api.load"),
    **dict.fromkeys(["Game", "GameBatch", "GameSpec", "Step"], "league.games.protocol"),
    **dict.fromkeys(["evaluate", "standings"], "league.api.evaluate"),
    "analyze": "league.api.analyze",
    "compare": "league.api.compare",
    "exploit": "league.api.exploit",
    "export": "league.api.export",
    "train": "league.api.train",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'league' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
