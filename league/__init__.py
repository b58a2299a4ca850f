"""Self-play reinforcement learning. The names here are the whole public interface, and each loads on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from league.errors import InputError, LeagueError

if TYPE_CHECKING:
    from league.algorithms.common.actor_critic import ActorCritic, FromPolicy
    from league.algorithms.common.loss import Loss
    from league.algorithms.gumbel import Gumbel
    from league.algorithms.muzero import MuZero
    from league.algorithms.ppo import PPO
    from league.algorithms.vtrace import VTrace
    from league.api.analyze import analyze
    from league.api.balance import balance
    from league.api.compare import compare
    from league.api.doctor import doctor
    from league.api.evaluate import evaluate
    from league.api.exploit import exploit
    from league.api.export import export
    from league.api.load import Agent, load
    from league.api.settings import settings
    from league.api.standings import standings
    from league.api.train import train
    from league.core.algorithm import Algorithm
    from league.games.protocol import Game, GameBatch, GameSpec, Part, Step
    from league.population.matchmaking import Matchmaker, Pool

__all__ = [
    "PPO",
    "ActorCritic",
    "Agent",
    "Algorithm",
    "FromPolicy",
    "Game",
    "GameBatch",
    "GameSpec",
    "Gumbel",
    "InputError",
    "LeagueError",
    "Loss",
    "Matchmaker",
    "MuZero",
    "Part",
    "Pool",
    "Step",
    "VTrace",
    "analyze",
    "balance",
    "compare",
    "doctor",
    "evaluate",
    "exploit",
    "export",
    "load",
    "settings",
    "standings",
    "train",
]

_MODULES = {  # A function is in the file of its own name, in league.api.
    "ActorCritic": "algorithms.common.actor_critic",
    "Agent": "api.load",
    "Algorithm": "core.algorithm",
    "FromPolicy": "algorithms.common.actor_critic",
    "Gumbel": "algorithms.gumbel",
    "Loss": "algorithms.common.loss",
    "MuZero": "algorithms.muzero",
    "PPO": "algorithms.ppo",
    "VTrace": "algorithms.vtrace",
    **dict.fromkeys(["Game", "GameBatch", "GameSpec", "Part", "Step"], "games.protocol"),
    **dict.fromkeys(["Matchmaker", "Pool"], "population.matchmaking"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'league' has no attribute '{name}'")
    return getattr(importlib.import_module(f"league.{_MODULES.get(name, f'api.{name}')}"), name)
