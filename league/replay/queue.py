"""A first-in, first-out replay, for on-policy algorithms."""

import itertools
from collections import deque

import numpy as np

from league.core.experience import Experience, ExperienceSpec
from league.games.protocol import Arrays

_SPARE = 4  # the queue's capacity, as a multiple of what makes it ready


class Queue:
    """Uses each trajectory exactly `reuse` times, however many actors there are.

    It is ready once it holds `reuse` batches, so that a trajectory's uses are spread out and mixed with fresh ones.
    A lone learner adds nothing while the queue is ready. A rank under torchrun may, and a full queue drops it.
    """

    def __init__(self, spec: ExperienceSpec, batch_size: int, reuse: int = 1, min_fill: int = 0) -> None:
        """`min_fill` is the number of decisions to gather before the very first sample."""
        self._spec, self._batch_size = spec, batch_size
        self._reuse, self._min_fill = reuse, min_fill
        self._waiting: deque[tuple[Experience, int]] = deque()  # each with its uses left
        self.rows = 0

    @property
    def ready(self) -> bool:
        return self.rows >= max(self._batch_size * self._reuse, self._min_fill)

    def add(self, experience: Experience) -> None:
        if self.rows < _SPARE * self._batch_size * self._reuse + self._min_fill:
            self._append(experience, self._reuse)

    def sample(self) -> Experience:
        taken, rows = [], 0
        while rows < self._batch_size:
            part, uses = self._waiting.popleft()
            if rows + len(part) > self._batch_size:
                part, rest = part.split(self._batch_size - rows)
                if rest:
                    self._waiting.appendleft((rest, uses))
            taken.append((part, uses))
            rows += len(part)
        self.rows -= rows
        self._min_fill = 0
        for part, uses in taken:
            if uses > 1:
                self._append(part, uses - 1)
        return Experience.joined([part for part, _ in taken])

    def clear(self) -> None:
        self._waiting.clear()
        self.rows = 0

    def state(self) -> Arrays:
        state = {"min fill": np.array([self._min_fill])}
        if self._waiting:
            state |= Experience.joined([part for part, _ in self._waiting]).packed()
            state["uses"] = np.concatenate([np.full(len(part.lengths), uses) for part, uses in self._waiting])
        return state

    def restore(self, state: Arrays) -> None:
        """Trajectories are dropped if they lack an array that the algorithm has since begun to record."""
        if state:
            self._min_fill = int(state.get("min fill", [0])[0])
        if not all(name in state for group in self._spec.groups for name in group):
            return
        stored, uses = self._spec.unpack(state), state["uses"]
        starts = np.flatnonzero(np.diff(uses, prepend=0))  # of each stretch with the same number of uses left
        for start, end in itertools.pairwise([*starts, len(uses)]):
            kept = np.zeros(len(uses), np.bool_)
            kept[start:end] = True
            self._append(stored.only(kept), int(uses[start]))

    def _append(self, experience: Experience, uses: int) -> None:
        self._waiting.append((experience, uses))
        self.rows += len(experience)
