"""The live members, which take turns at one learner's process."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.algorithms.common.learner import Average, Learner
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Trajectories
from league.games.protocol import GameSpec
from league.networks.devices import CPU, Device
from league.replay.queue import Replay

_REPLAY = "replay/"


class Learners:
    """Each has its own weights, optimiser and replay window. All start from the same weights."""

    def __init__(
        self,
        spec: GameSpec,
        network: NetworkSettings,
        settings: Mapping[str, LearnerSettings],
        seed: int,
        device: Device = CPU,
    ) -> None:
        self.by_name = {name: Learner(spec, network, own, seed, device) for name, own in settings.items()}
        self._replays = {name: Replay(own.batch_size, own.reuse, own.min_fill) for name, own in settings.items()}
        self._born = dict.fromkeys(settings, 0)  # the first version of this incarnation

    def ready(self, only: str | None = None) -> str | None:
        """A member that has a batch to train on."""
        return next((name for name, replay in self._replays.items() if replay.ready and only in (None, name)), None)

    def add(self, trajectories: Trajectories) -> None:
        """Each goes to the member that played it, unless an earlier incarnation chose any of its moves."""
        oldest = np.minimum.reduceat(trajectories.versions, trajectories.lengths.cumsum() - trajectories.lengths)
        for number, (name, replay) in enumerate(self._replays.items()):
            if (own := (trajectories.members == number) & (oldest >= self._born[name])).any():
                replay.add(trajectories.only(own))

    def update(
        self, name: str, rate_scale: float, entropy_scale: float, average: Average = list
    ) -> tuple[int, dict[str, float]]:
        """The rows trained on, and the metrics."""
        batch = self._replays[name].take_batch()
        return len(batch), self.by_name[name].update(batch, rate_scale, entropy_scale, average)

    def reset(self, name: str, weights: Mapping[str, NDArray[Any]]) -> None:
        self.by_name[name].reset(weights)
        self.renew(name, self.by_name[name].version)

    def renew(self, name: str, version: int) -> None:
        """Its weights do not follow from those before, so nothing that those played is trained on."""
        self._born[name] = self.by_name[name].version = version
        self._replays[name].clear()

    def state(self, with_replay: bool = False) -> dict[str, NDArray[Any]]:
        state: dict[str, NDArray[Any]] = {}
        for name, learner in self.by_name.items():
            window = self._replays[name].state(learner.version) if with_replay else {}
            own = learner.state() | {_REPLAY + key: array for key, array in window.items()}
            state |= {f"{name}/{key}": array for key, array in own.items()}
        return state

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        for name, learner in self.by_name.items():
            learner.restore(_under(f"{name}/", state))
            self._replays[name].restore(_under(f"{name}/{_REPLAY}", state), learner.version)


def _under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {key.removeprefix(prefix): each for key, each in arrays.items() if key.startswith(prefix)}
