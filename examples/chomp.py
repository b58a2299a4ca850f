"""Chomp, as a PettingZoo environment.

A move eats one square of a chocolate bar, with every square below it and to its right. The top left square is poisoned,
so whoever leaves only that square wins.
"""

import gymnasium
import numpy as np
import pettingzoo

ROWS, COLUMNS = 3, 5


class Chomp(pettingzoo.AECEnv):
    def __init__(self):
        super().__init__()
        self.metadata = {"zero_sum": True, "hidden_information": False}
        self.possible_agents = ["first", "second"]

    def observation_space(self, agent):
        return gymnasium.spaces.MultiBinary(ROWS * COLUMNS)

    def action_space(self, agent):
        return gymnasium.spaces.Discrete(ROWS * COLUMNS)

    def observe(self, agent):
        return self.bar.flatten()

    def action_masks(self):
        mask = self.bar.flatten()
        mask[0] = 0  # Nobody may eat the poison.
        return mask

    def reset(self, seed=None, options=None):
        self.bar = np.ones((ROWS, COLUMNS), np.int8)
        self.agents = list(self.possible_agents)
        self.agent_selection = "first"
        self.rewards = dict.fromkeys(self.agents, 0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        row, column = divmod(action, COLUMNS)
        self.bar[row:, column:] = 0
        self.agent_selection = other = "second" if mover == "first" else "first"
        if self.bar.sum() == 1:
            self.rewards = {mover: 1, other: -1}
            self.terminations = dict.fromkeys(self.agents, True)
            self._accumulate_rewards()
