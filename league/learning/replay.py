"""The window in which trajectories wait for the learner."""

from collections import deque

from league.learning.trajectories import Trajectory


class Replay:
    """First in, first out, and each trajectory is used exactly `reuse` times, however many actors there are.

    It is ready once it holds `reuse` batches, so that a trajectory's uses are spread out and mixed with fresh ones. The
    learner adds nothing while it is ready, which bounds it.
    """

    def __init__(self, batch_size: int, reuse: int) -> None:
        self._batch_size, self._reuse = batch_size, reuse
        self._waiting: deque[tuple[Trajectory, int]] = deque()  # each with its uses left
        self.rows = 0

    @property
    def ready(self) -> bool:
        return self.rows >= self._batch_size * self._reuse

    def add(self, trajectory: Trajectory) -> None:
        self._append(trajectory, self._reuse)

    def take_batch(self) -> list[Trajectory]:
        taken, rows = [], 0
        while rows < self._batch_size:
            taken.append(self._waiting.popleft())
            rows += len(taken[-1][0])
        self.rows -= rows
        for trajectory, uses in taken:
            if uses > 1:
                self._append(trajectory, uses - 1)
        return [trajectory for trajectory, _ in taken]

    def _append(self, trajectory: Trajectory, uses: int) -> None:
        self._waiting.append((trajectory, uses))
        self.rows += len(trajectory)
