"""Games with renderings and names of their own."""

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces

CARDS = "RUN", "REST"


class Hunt(pettingzoo.AECEnv):
    """Each has a hidden card. A turn is to lift the pawn, and then to put it on a square."""

    def __init__(self, render_mode=None, shows_all=False):
        super().__init__()
        self.metadata = {"render_modes": ["ansi"], "zero_sum": True, "hidden_information": True}
        self.possible_agents, self.render_mode, self.shows_all = ["a", "b"], render_mode, shows_all

    def observation_space(self, agent):
        return spaces.Dict(card=spaces.Discrete(2), pawns=spaces.MultiDiscrete([9, 9]))

    def action_space(self, agent):
        return spaces.Discrete(11)

    def action_to_string(self, action):
        return ("pawn", "rest at b1")[action - 9] if action > 8 else f"to {'abc'[action % 3]}{action // 3 + 1}"

    def action_masks(self):
        return (np.arange(11) == 9) != self.moves % 2

    def observe(self, agent):
        return {"card": self.cards[agent], "pawns": np.array(list(self.pawns.values()))}

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.moves = ["a", "b"], "a", 0
        self.cards = dict(zip("ab", np.random.default_rng(seed).integers(2, size=2).tolist(), strict=True))
        self.pawns, self.infos = {"a": 0, "b": 8}, {"a": {}, "b": {}}
        self.rewards, self._cumulative_rewards = dict.fromkeys("ab", 0), dict.fromkeys("ab", 0)
        self.terminations, self.truncations = dict.fromkeys("ab", False), dict.fromkeys("ab", False)

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        if action < 9:
            self.pawns[self.agent_selection] = action
        self.moves += 1
        self.agent_selection = "ab"[self.moves // 2 % 2]
        self.terminations = dict.fromkeys("ab", self.moves == 8)

    def render(self):
        cells = ["".join(name for name, at in self.pawns.items() if at == square) or "." for square in range(9)]
        rows = [f"{row + 1} {' '.join(cells[3 * row : 3 * row + 3])}" for row in range(3)]
        shown = "ab" if self.shows_all else self.agent_selection
        return "\n".join(["  a b c", *rows, f"hand {[CARDS[self.cards[each]] for each in shown]}"])


class Dial(gymnasium.Env):
    observation_space = spaces.Discrete(2)
    action_space = spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 10, (1,))])

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 1, action[0] + float(action[1][0]), True, False, {}
