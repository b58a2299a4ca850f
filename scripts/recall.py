"""A game that only memory can solve: a cue is shown once, and has to be named some moves later."""

from typing import Any

import gymnasium


class Recall(gymnasium.Env[Any, Any]):
    """The observation is the cue, then blanks, then the question. The right answer pays 1, so chance is 1 / cues."""

    def __init__(self, cues: int = 4, delay: int = 6) -> None:
        self._cues, self._delay = cues, delay
        self.observation_space = gymnasium.spaces.Discrete(cues + 2)
        self.action_space = gymnasium.spaces.Discrete(cues)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._cue, self._moves = int(self.np_random.integers(self._cues)), 0
        return self._cue, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self._moves += 1
        over = self._moves > self._delay
        blank, question = self._cues, self._cues + 1
        return question if self._moves >= self._delay else blank, float(over and action == self._cue), over, False, {}
