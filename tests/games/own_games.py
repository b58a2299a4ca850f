"""Games as a user might write them, well and badly."""

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
from gymnasium import spaces


class Counter(gymnasium.Env):
    """Observes the number of moves, and pays 5 for each. `fault` strikes once `after` moves have been made in all."""

    total = 0

    def __init__(self, ends=6, truncates=False, fault=None, after=3):
        self.observation_space, self.action_space = spaces.Box(0, 99, (1,)), spaces.Discrete(2, start=5)
        self.ends, self.truncates, self.fault, self.after = ends, truncates, fault, after

    def reset(self, seed=None, options=None):
        self.moves = 0
        if self.fault == "shared":
            Counter.total = 0
        return np.zeros(1, np.float32) if self.fault == "old_reset" else (np.zeros(1, np.float32), {})

    def step(self, action):
        assert action in (5, 6)
        self.moves += 1
        Counter.total += 1
        fault = self.fault if Counter.total > self.after or self.fault == "shared" else None
        if fault == "raise":
            raise KeyError("the cheese is gone")
        seen = {"nan": [np.nan], "shape": [1, 2], "shared": [Counter.total], "low": [-1]}.get(fault, [self.moves])
        info = {"moves": self.moves, "action_mask": np.array([fault != "mask"] * 2)}
        over = self.moves == self.ends
        reward = np.inf if fault == "reward" else 5.0
        if fault == "old_step":
            return np.array(seen, np.float32), reward, over, info
        return np.array(seen, np.float32), reward, over and not self.truncates, over and self.truncates, info


class Hunt(pettingzoo.ParallelEnv):
    """The hare leaves after one move. The hounds, whose spaces differ from its, are cut short after three."""

    def __init__(self):
        self.metadata, self.render_mode, self.possible_agents = {}, None, ["hare", "hound_0", "hound_1"]

    def observation_space(self, agent):
        return (
            spaces.Discrete(4) if agent == "hare" else spaces.Dict(time=spaces.Box(0, 9, (1,)), last=spaces.Discrete(7))
        )

    def action_space(self, agent):
        return spaces.Discrete(2) if agent == "hare" else spaces.MultiDiscrete([2, 3])

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self._observe(self.agents, 6), {agent: {} for agent in self.agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        rewards = {agent: float(np.sum(action)) for agent, action in actions.items()}
        terminated, truncated = {agent: agent == "hare" for agent in actions}, dict.fromkeys(actions, self.time == 3)
        self.agents = [agent for agent in actions if not (terminated[agent] or truncated[agent])]
        return (
            self._observe(actions, int(rewards["hound_0"])),
            rewards,
            terminated,
            truncated,
            {each: {} for each in actions},
        )

    def _observe(self, agents, last):
        return {
            agent: self.time if agent == "hare" else {"time": np.array([self.time]), "last": last} for agent in agents
        }


def hunt_in_turns():
    return pettingzoo.utils.parallel_to_aec(Hunt())


class Picture(gymnasium.Env):
    """One bright point, at row 2 and column 3 of the last plane."""

    def __init__(self, shape=(6, 7, 2), last=True, dtype="int8"):
        self.observation_space, self.action_space = spaces.Box(0, 100, shape, np.dtype(dtype)), spaces.Discrete(2)
        self.seen = np.zeros(shape, dtype)
        self.seen[(2, 3, -1) if last else (-1, 2, 3)] = 100

    def reset(self, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action), True, False, {}


def kuhn():
    return pyspiel.load_game("kuhn_poker")


def not_a_game():
    return 42


def broken():
    return 1 / 0
