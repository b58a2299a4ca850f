"""Small environments, each with one reason why a search may or may not copy it."""

import random
import threading

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Gamble(gymnasium.Env):
    """Action 0 takes 0.4. Action 1 tosses a coin for 1, and action 2 for 0.6."""

    observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def look(self):
        return np.zeros(1, np.float32)

    def toss(self):
        return self.np_random.random() < 0.5

    def step(self, action):
        return self.look(), [0.4, 1.0, 0.6][action] * (action == 0 or self.toss()), True, False, {}


class TossedEarly(Gamble):
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.coin = super().toss()
        return self.look(), {}

    def toss(self):
        return self.coin


class TossedEarlyAmidNoise(TossedEarly):
    """No two of its games look alike."""

    def look(self):
        return self.np_random.random(1, np.float32)


class TossedLate(TossedEarly):
    """After ten idle moves it tosses the coin, which then lies unseen for a move."""

    def reset(self, seed=None, options=None):
        self.moves = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.moves += 1
        if self.moves == 10:
            self.coin = Gamble.toss(self)
        return super().step(action) if self.moves > 10 else (self.look(), 0.0, False, False, {})


class TossedGlobally(Gamble):
    def reset(self, seed=None, options=None):
        random.seed(seed)
        return super().reset(seed=seed)

    def step(self, action):
        return self.look(), random.random(), True, False, {}


class Locked(Gamble):
    def __init__(self):
        self.lock = threading.Lock()


class SecretPick(AECEnv):
    """The second seat has to guess the first one's pick, which it is not shown. Nothing is declared."""

    possible_agents = ("hider", "seeker")

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return 0

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "hider"
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = dict.fromkeys(self.agents, False), dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        if self.agent_selection == "hider":
            self.pick, self.agent_selection = action, "seeker"
        else:
            found = 1 if action == self.pick else -1
            self.rewards, self.terminations = {"hider": -found, "seeker": found}, dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
