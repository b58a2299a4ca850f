"""Self-play reinforcement learning. The names here are the whole public interface, and each loads on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from league.errors import InputError, LeagueError

if TYPE_CHECKING:
    from league.agent import Agent, load
    from league.analysis import analyze
    from league.comparison import compare
    from league.evaluation import evaluate, standings
    from league.exploitation import exploit
    from league.exporting import export
    from league.games.protocol import Game, GameBatch, GameSpec, Step
    from league.training import train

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
    **dict.fromkeys(["Agent", "load"], "league.agent"),
    **dict.fromkeys(["Game", "GameBatch", "GameSpec", "Step"], "league.games.protocol"),
    **dict.fromkeys(["evaluate", "standings"], "league.evaluation"),
    "analyze": "league.analysis",
    "compare": "league.comparison",
    "exploit": "league.exploitation",
    "export": "league.exporting",
    "train": "league.training",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'league' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name]), name)
