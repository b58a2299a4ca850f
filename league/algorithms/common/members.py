"""The league's live members, which take turns at learning. Each has its own algorithm, learner and replay."""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np

from league.config.settings import RecordSettings
from league.core.algorithm import Algorithm, AllReduce, Imitator, PrioritisingReplay, Update
from league.core.arrays import prefixed, under
from league.core.experience import OPPONENTS_VERSION, Experience
from league.core.policy import VERSIONS
from league.core.progress import SchedulePoint
from league.games.protocol import Arrays
from league.replay.records import RecordedGames

_REPLAY = "replay/"


class Member:
    """A version numbers each set of weights. Moves chosen before the member's last reset are not trained on."""

    def __init__(self, algorithm: Algorithm, seed: int, device: str) -> None:
        self.learner = algorithm.make_learner(seed, device)
        self.replay = algorithm.make_replay()
        self._algorithm = algorithm
        self._records: RecordedGames | None = None
        self.version = 0
        self.first_version = 0  # of its present incarnation

    def learn_from(self, records: Experience, settings: RecordSettings) -> None:
        self._records = RecordedGames(
            records, settings, self._algorithm.sample_size, self._algorithm.settings.batch_size
        )

    def update(self, point: SchedulePoint, all_reduce: AllReduce = list) -> tuple[int, dict[str, float]]:
        """Train on one sample. Return the number of decisions trained on, and the metrics.

        A sample of recorded games leaves the replay ready, so the actors wait meanwhile.
        """
        if self._records and self._records.is_due(self.version, point.budget_used):
            assert isinstance(self.learner, Imitator)
            sample = self._records.sample(self.version)
            losses = self.learner.imitate(sample, point, all_reduce).items()
            trained = len(sample)
            metrics = {key.replace("loss/", "records/", 1): value for key, value in losses if key.startswith("loss/")}
        else:
            sample = self.replay.sample()
            trained = self._algorithm.trained_of(len(sample))
            metrics = self._learn(sample, point, all_reduce)
        self.version += 1
        return trained, metrics

    def _learn(self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce) -> dict[str, float]:
        update, versions = self.learner.update(sample, point, all_reduce), sample.per_decision[VERSIONS]
        ages = self.version - versions[versions != OPPONENTS_VERSION]
        age = float(ages.sum() / max(1, len(ages)))
        if not isinstance(update, Update):
            return update | {"policy/lag": age}
        cast(PrioritisingReplay, self.replay).update(sample, update.errors)
        return update.metrics | {"replay/age": age}

    def reset(self, weights: Arrays) -> None:
        self.learner.reset(weights)
        self.renew(self.version + 1)

    def renew(self, version: int) -> None:
        """Note that the weights no longer follow from earlier ones, so nothing that those played is trained on."""
        self.first_version = self.version = version
        self.replay.clear()

    def state(self, with_replay: bool) -> Arrays:
        state = self.learner.state() | {"versions": np.array([self.first_version, self.version])}
        return state | (prefixed(_REPLAY, self.replay.state()) if with_replay else {})

    def restore(self, state: Arrays) -> None:
        """Formats 1 and 2 stored no versions, and counted those in the replay from the weights' own."""
        self.learner.restore(state)
        self.first_version, self.version = map(int, state.get("versions", (0, 0)))
        self.replay.restore(under(_REPLAY, state))


class Members(Mapping[str, Member]):
    """The live members by name. All start from the same weights."""

    def __init__(self, algorithms: Mapping[str, Algorithm], seed: int, device: str = "cpu") -> None:
        self._by_name = {name: Member(algorithm, seed, device) for name, algorithm in algorithms.items()}

    def __getitem__(self, name: str) -> Member:
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self._by_name)

    def ready(self) -> str | None:
        """Return the name of a member that has a sample to train on."""
        return next((name for name, member in self._by_name.items() if member.replay.ready), None)

    def add(self, experience: Experience) -> None:
        """Give each trajectory to the member that played it, unless an earlier incarnation chose any of its moves."""
        starts = experience.lengths.cumsum() - experience.lengths
        oldest = np.minimum.reduceat(experience.per_decision[VERSIONS], starts)
        for number, member in enumerate(self._by_name.values()):
            if (own := (experience.per_trajectory["members"] == number) & (oldest >= member.first_version)).any():
                member.replay.add(experience.only(own))

    def state(self, with_replay: bool = False) -> Arrays:
        state: Arrays = {}
        for name, member in self._by_name.items():
            state |= prefixed(f"{name}/", member.state(with_replay))
        return state

    def restore(self, state: Arrays) -> None:
        for name, member in self._by_name.items():
            member.restore(under(f"{name}/", state))
