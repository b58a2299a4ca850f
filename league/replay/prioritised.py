"""A prioritised replay (Schaul et al. 2016) of trajectories, with first priorities from the actors, as in Ape-X."""

import math
from collections.abc import Callable

import numpy as np

from league.config.sizing import rows_in_memory
from league.core.experience import Experience, ExperienceSpec, rows_of
from league.games.protocol import Arrays, Floats, Integers, Numbers

ODDS = "odds"  # in a sample, [T]: how many times as likely each decision was to be drawn as under uniform sampling
KEYS = "keys"  # in a sample, [N]: each trajectory's serial number, which is never used again
_LEAST_PRIORITY = 1e-3


class PrioritisedReplay:
    """Holds the newest decisions in rings of arrays. A trajectory is drawn whole, in proportion to priority^exponent.

    Its priority is the mean of its largest and its mean error, as in R2D2. Each decision that arrives earns `reuse`
    draws, and the replay is ready only while a sample has been earned. That paces the actors and the learner alike.
    """

    def __init__(
        self,
        spec: ExperienceSpec,
        first_errors: Callable[[Experience], Floats],
        *,
        capacity: int,
        batch_size: int,
        batches: int,
        reuse: float,
        min_fill: int,
        exponent: float,
    ) -> None:
        """`capacity` is in decisions, and is lowered to fit the machine. A sample is `batches` of `batch_size`."""
        self._spec, self._first_errors = spec, first_errors
        self._batch_size, self._batches, self._reuse, self._exponent = batch_size, batches, reuse, exponent
        self.capacity = max(spec.unroll_length, min(capacity, rows_in_memory(spec.row_bytes)))
        self._min_fill = min(min_fill, self.capacity)
        # Trajectories, observations and decisions each have a ring. A row's serial number gives its place there.
        self._sizes = self.capacity, self.capacity + math.ceil(self.capacity / spec.unroll_length), self.capacity
        self._rings = [
            {name: each.zeros(size) for name, each in group.items()}
            for group, size in zip(spec.groups, self._sizes, strict=True)
        ]
        self._starts = np.zeros((self.capacity, 2), np.int64)  # each trajectory's first observation and decision
        self._priorities = np.zeros(self.capacity)
        self._ends = [0, 0, 0]  # the next serial number in each ring
        self._samples = 0
        self.clear()

    @property
    def ready(self) -> bool:
        return self._earned >= self._batch_size * self._batches

    def add(self, experience: Experience) -> None:
        self._arrived.append(experience)
        self._inserted += len(experience)
        self._earned += self._reuse * max(0, min(len(experience), self._inserted - self._min_fill))

    def sample(self) -> Experience:
        self._store_arrivals()
        held = np.arange(self._oldest, self._ends[0])
        weights = self._priorities[held % self.capacity] ** self._exponent
        decisions = self._ends[2] - self._starts[self._oldest % self.capacity, 1]
        count = self._batches * math.ceil(self._batch_size * len(held) / decisions)
        self._samples += 1
        random = np.random.default_rng([self._samples, self._inserted])
        drawn = random.choice(len(held), count, p=weights / weights.sum())
        sample = self._read(held[drawn])
        sample.per_trajectory[KEYS] = held[drawn]
        sample.per_decision[ODDS] = (weights[drawn] / weights.mean()).astype(np.float32).repeat(sample.lengths)
        self._earned -= len(sample)
        return sample

    def update(self, sample: Experience, errors: Floats) -> None:
        keys = sample.per_trajectory[KEYS]
        is_held = keys >= self._oldest
        self._priorities[keys[is_held] % self.capacity] = _priorities(sample, errors)[is_held]

    def clear(self) -> None:
        self._arrived: list[Experience] = []  # Many small deliveries are stored at once.
        self._oldest, self._inserted, self._earned = self._ends[0], 0, 0.0

    def state(self) -> Arrays:
        self._store_arrivals()
        held = np.arange(self._oldest, self._ends[0])
        counts = np.array([self._inserted, self._earned, self._samples], np.float64)
        return self._read(held).packed() | {"priorities": self._priorities[held % self.capacity], "counts": counts}

    def restore(self, state: Arrays) -> None:
        """Trajectories that are longer than the present unroll length stay as they are."""
        if state and all(name in state for group in self._spec.groups for name in group):
            self.clear()
            self._store(self._spec.unpack(state), state["priorities"])
            inserted, self._earned, samples = state["counts"].tolist()
            self._inserted, self._samples = int(inserted), int(samples)

    def _store_arrivals(self) -> None:
        if self._arrived:
            experience, self._arrived = Experience.joined(self._arrived), []
            self._store(experience, _priorities(experience, self._first_errors(experience)))

    def _store(self, experience: Experience, priorities: Numbers) -> None:
        """Write over the oldest trajectories. Of more than the rings hold, only the newest are written."""
        needs = experience.observed, experience.lengths
        fits = np.all([own[::-1].cumsum()[::-1] <= size for own, size in zip(needs, self._sizes[1:], strict=True)], 0)
        if not fits.all():
            experience, priorities, self._oldest = experience.only(fits), priorities[fits], self._ends[0]
        counts = np.column_stack([experience.observed, experience.lengths])
        starts, newest = self._ends[1:] + counts.cumsum(0) - counts, self._ends[0]
        ends = np.add(self._ends[1:], counts.sum(0))
        while self._oldest < newest and (self._starts[self._oldest % self.capacity] < ends - self._sizes[1:]).any():
            self._oldest += 1
        places = np.arange(newest, newest + len(counts)) % self.capacity
        self._starts[places], self._priorities[places] = starts, priorities
        groups = experience.per_trajectory, experience.per_observation, experience.per_decision
        for ring, group in enumerate(groups):
            end = self._ends[ring] + len(next(iter(group.values())))
            rows, self._ends[ring] = np.arange(self._ends[ring], end) % self._sizes[ring], end
            for name, array in self._rings[ring].items():
                array[rows] = group[name]

    def _read(self, keys: Integers) -> Experience:
        places = keys % self.capacity
        lengths, terminated = (self._rings[0][name][places] for name in ("lengths", "terminated"))
        rows = keys, rows_of(self._starts[places, 0], lengths + ~terminated), rows_of(self._starts[places, 1], lengths)
        return Experience(
            *(
                {name: array[own % size] for name, array in ring.items()}
                for ring, own, size in zip(self._rings, rows, self._sizes, strict=True)
            )
        )


def _priorities(experience: Experience, errors: Floats) -> Numbers:
    sizes, starts = np.abs(errors, dtype=np.float64), experience.lengths.cumsum() - experience.lengths
    largest, means = np.maximum.reduceat(sizes, starts), np.add.reduceat(sizes, starts) / experience.lengths
    return np.asarray((largest + means) / 2 + _LEAST_PRIORITY)
