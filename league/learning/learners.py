"""The live members, which take turns at one learner's process."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import GameSpec
from league.learning.learner import Learner
from league.learning.replay import Replay
from league.learning.trajectories import Trajectories
from league.run.settings import LearnerSettings, NetworkSettings


class Learners:
    """Each has its own weights, optimiser and replay window. All start from the same weights."""

    def __init__(
        self, spec: GameSpec, network: NetworkSettings, settings: Mapping[str, LearnerSettings], seed: int
    ) -> None:
        self.by_name = {name: Learner(spec, network, own, seed) for name, own in settings.items()}
        self._replays = {name: Replay(own.batch_size, own.reuse) for name, own in settings.items()}
        self._born = dict.fromkeys(settings, 0)  # the first version of this incarnation

    def ready(self) -> str | None:
        """A member that has a batch to train on."""
        return next((name for name, replay in self._replays.items() if replay.ready), None)

    def add(self, trajectories: Trajectories) -> None:
        """Each goes to the member that played it, unless an earlier incarnation chose any of its moves."""
        oldest = np.minimum.reduceat(trajectories.versions, trajectories.lengths.cumsum() - trajectories.lengths)
        for number, (name, replay) in enumerate(self._replays.items()):
            if (own := (trajectories.members == number) & (oldest >= self._born[name])).any():
                replay.add(trajectories.only(own))

    def update(self, name: str, rate_scale: float, entropy_scale: float) -> tuple[int, dict[str, float]]:
        """The rows trained on, and the metrics."""
        batch = self._replays[name].take_batch()
        return len(batch), self.by_name[name].update(batch, rate_scale, entropy_scale)

    def reset(self, name: str, weights: Mapping[str, NDArray[Any]]) -> None:
        self.by_name[name].reset(weights)
        self._born[name] = self.by_name[name].version
        self._replays[name].clear()

    def state(self) -> dict[str, NDArray[Any]]:
        return {f"{name}/{key}": array for name, each in self.by_name.items() for key, array in each.state().items()}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, learner in self.by_name.items():
            learner.restore({key.partition("/")[2]: each for key, each in state.items() if key.startswith(f"{name}/")})
