"""Games for the suite, written as users write theirs, and wrappers that change a game's units and names."""

import importlib
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces


class Gather(gymnasium.Env[Any, Any]):
    """Visit five of eight shops, each paying its price less the walk. Places are in pixels and prices near 1,000.

    The observation has a list of units, and the action picks one. Random play earns about 0, and greedy play 4.3.
    """

    def __init__(self) -> None:
        shops = spaces.Box(-np.inf, np.inf, (8, 3), np.float32)
        self.observation_space = spaces.Dict(place=spaces.Box(0, 640, (2,), np.float32), shops=shops)
        self.action_space = spaces.Discrete(8)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._shops = self.np_random.uniform((0, 0, 998), (640, 640, 1002), (8, 3)).astype(np.float32)
        self._place, self._is_open = np.full(2, 320, np.float32), np.ones(8, np.int8)
        return self._seen()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        *place, price = self._shops[action]
        reward = float(price - 999 - np.linalg.norm(place - self._place) / 320)
        self._place, self._is_open[action] = np.array(place), 0
        observation, info = self._seen()
        return observation, reward, self._is_open.sum() == 3, False, info

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        return {"place": self._place, "shops": self._shops}, {"action_mask": self._is_open.copy()}


class Mixer(gymnasium.Env[Any, Any]):
    """Copy six dials of six settings each, and two sliders, all in one action. Perfect play earns 8."""

    def __init__(self) -> None:
        dials, sliders = spaces.MultiDiscrete([6] * 6), spaces.Box(0, 100, (2,), np.float32)
        self.observation_space = self.action_space = spaces.Dict(dials=dials, sliders=sliders)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        dials, sliders = self.np_random.integers(6, size=6), self.np_random.uniform(0, 100, 2).astype(np.float32)
        self._wanted = {"dials": dials, "sliders": sliders}
        return self._wanted, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        nearness = 1 - np.abs(action["sliders"] - self._wanted["sliders"]) / 100
        return self._wanted, float((action["dials"] == self._wanted["dials"]).sum() + nearness.sum()), True, False, {}


def in_other_units(name: str, scale: float = 1, shift: float = 0, reward_scale: float = 1) -> gymnasium.Env[Any, Any]:
    """Return a Gymnasium environment with its observations scaled and shifted, and its rewards scaled."""
    env = gymnasium.make(name)
    space = spaces.Box(-np.inf, np.inf, env.observation_space.shape, np.float32)
    env = gymnasium.wrappers.TransformObservation(env, lambda seen: seen * scale + shift, space)
    return gymnasium.wrappers.TransformReward(env, lambda reward: float(reward) * reward_scale)


class Renamed(pettingzoo.ParallelEnv):  # type: ignore[misc]
    """simple_spread, with these names for its agents."""

    def __init__(self, names: str) -> None:
        importlib.import_module("mpe2")  # which registers its games
        self._env = pettingzoo.make("parallel", "mpe/simple_spread-v4")
        self.metadata = dict[str, Any]()
        self.possible_agents = names.split()
        self._new = dict(zip(self._env.possible_agents, self.possible_agents, strict=True))
        self._old = {new: old for old, new in self._new.items()}

    @property
    def agents(self) -> list[str]:
        return [self._new[each] for each in self._env.agents]

    def observation_space(self, agent: str) -> Any:
        return self._env.observation_space(self._old[agent])

    def action_space(self, agent: str) -> Any:
        return self._env.action_space(self._old[agent])

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        return self._renamed(self._env.reset(seed=seed))

    def step(self, actions: dict[str, Any]) -> Any:
        return self._renamed(self._env.step({self._old[agent]: each for agent, each in actions.items()}))

    def _renamed(self, results: Any) -> Any:
        return tuple({self._new[agent]: value for agent, value in each.items()} for each in results)
