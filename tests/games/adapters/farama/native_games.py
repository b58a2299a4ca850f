"""Environments with every kind of space, whose observations are drawn at random."""

import gymnasium
import numpy as np
from gymnasium import spaces


def spaces_of(space):
    if isinstance(space, spaces.Dict):
        return {key: spaces_of(own) for key, own in space.items()}
    return tuple(map(spaces_of, space)) if isinstance(space, spaces.Tuple) else space


class _Drawn(gymnasium.Env):
    flags = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        self.moves = 0
        return self.observation_space.sample(), self._info()

    def step(self, action):
        assert self.action_space.contains(action)
        self.moves += 1
        return self.observation_space.sample(), 1.0, self.moves == 9, False, self._info()

    def _info(self):
        return {"action_mask": (np.arange(self.flags) + self.moves) % 3 > 0} if self.flags else {}


class Mixed(_Drawn):
    flags = 4 + 3 + 5

    def __init__(self):
        board, dice = spaces.Box(0, 1, (5, 4, 2), np.float32), spaces.MultiDiscrete([3, 6], start=[0, 1])
        hand = spaces.Tuple([spaces.Discrete(4, start=-1), spaces.MultiBinary(3)])
        self.observation_space = spaces.Dict(board=board, dice=dice, hand=hand, price=spaces.Box(990, 1010, (1,)))
        push = spaces.Box(np.float32([100, 0, -np.inf]), np.float32([300, np.inf, np.inf]))
        aim = spaces.MultiDiscrete([4, 3], start=[10, 0])
        self.action_space = spaces.Dict(aim=aim, push=push, rest=spaces.Tuple([spaces.Discrete(5, start=2)]))


class Listed(_Drawn):
    flags = 3 * 2 * 2

    def __init__(self):
        self.observation_space = spaces.Discrete(7)
        self.action_space = spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiBinary(2)])


class Camera(_Drawn):
    def __init__(self):
        self.observation_space = spaces.Box(0, 255, (140, 70, 3), np.uint8)
        self.action_space = spaces.Discrete(3)
