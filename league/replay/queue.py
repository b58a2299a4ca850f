"""The window in which trajectories wait for the learner."""

import dataclasses
import itertools
from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.core.experience import Trajectories

_SPARE = 4


class Replay:
    """First in, first out, and each trajectory is used exactly `reuse` times, however many actors there are.

    It is ready once it holds `reuse` batches, so that a trajectory's uses are spread out and mixed with fresh ones. A
    learner that is alone adds nothing while it is ready. One of torchrun's cannot choose, so it may lose rows.
    """

    def __init__(self, batch_size: int, reuse: int, min_fill: int = 0) -> None:
        self._batch_size, self._reuse, self._min_fill = batch_size, reuse, min_fill
        self._waiting: deque[tuple[Trajectories, int]] = deque()  # each with its uses left
        self.rows = 0

    @property
    def ready(self) -> bool:
        return self.rows >= max(self._batch_size * self._reuse, self._min_fill)

    def add(self, trajectories: Trajectories) -> None:
        if self.rows < _SPARE * self._batch_size * self._reuse + self._min_fill:
            self._append(trajectories, self._reuse)

    def state(self, version: int) -> dict[str, NDArray[Any]]:
        """Versions are counted from `version`, the weights' own, since each start of a run numbers them anew."""
        if not self._waiting:
            return {}
        joined = Trajectories.joined([part for part, _ in self._waiting])
        uses = np.concatenate([np.full(len(part.lengths), uses) for part, uses in self._waiting])
        return vars(joined) | {"versions": joined.versions - version, "uses": uses}

    def restore(self, state: Mapping[str, NDArray[Any]], version: int) -> None:
        if state:
            self._min_fill = 0
            stored = Trajectories(**{key: each for key, each in state.items() if key != "uses"})
            stored = dataclasses.replace(stored, versions=stored.versions + version)
            starts = np.flatnonzero(np.diff(state["uses"], prepend=0))  # of each run with as many uses left
            for start, end in itertools.pairwise([*starts, len(stored.lengths)]):
                kept = np.zeros(len(stored.lengths), np.bool_)
                kept[start:end] = True
                self._append(stored.only(kept), int(state["uses"][start]))

    def clear(self) -> None:
        self._waiting.clear()
        self.rows = 0

    def take_batch(self) -> Trajectories:
        taken, rows, self._min_fill = [], 0, 0
        while rows < self._batch_size:
            part, uses = self._waiting.popleft()
            if rows + len(part) > self._batch_size:
                part, rest = part.split(self._batch_size - rows)
                self._waiting.extendleft([(rest, uses)] * bool(rest))
            taken.append((part, uses))
            rows += len(part)
        self.rows -= rows
        for part, uses in taken:
            if uses > 1:
                self._append(part, uses - 1)
        return Trajectories.joined([part for part, _ in taken])

    def _append(self, trajectories: Trajectories, uses: int) -> None:
        self._waiting.append((trajectories, uses))
        self.rows += len(trajectories)
