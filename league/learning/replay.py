"""The window in which trajectories wait for the learner."""

from collections import deque

from league.learning.trajectories import Trajectories


class Replay:
    """First in, first out, and each trajectory is used exactly `reuse` times, however many actors there are.

    It is ready once it holds `reuse` batches, so that a trajectory's uses are spread out and mixed with fresh ones. The
    learner adds nothing while it is ready, which bounds it.
    """

    def __init__(self, batch_size: int, reuse: int) -> None:
        self._batch_size, self._reuse = batch_size, reuse
        self._waiting: deque[tuple[Trajectories, int]] = deque()  # each with its uses left
        self.rows = 0

    @property
    def ready(self) -> bool:
        return self.rows >= self._batch_size * self._reuse

    def add(self, trajectories: Trajectories) -> None:
        self._append(trajectories, self._reuse)

    def clear(self) -> None:
        self._waiting.clear()
        self.rows = 0

    def take_batch(self) -> Trajectories:
        taken, rows = [], 0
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
