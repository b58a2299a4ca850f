"""The protocols of an algorithm, its replay and its learner. The runtime knows an algorithm through these alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeAlias, runtime_checkable

from league.config.presets import Preset
from league.config.settings import LearnerSettings, NetworkSettings
from league.core.experience import Experience, ExperienceSpec
from league.core.policy import LoadablePolicy
from league.core.progress import SchedulePoint
from league.errors import InputError
from league.games.measures import Measures
from league.games.protocol import Arrays, Floats, Game, GameSpec

AllReduce: TypeAlias = Callable[[Sequence[Any]], list[Any]]  # averages torch tensors over torchrun's ranks


@dataclass(frozen=True, slots=True)
class Update:
    """What a learner returns in place of its metrics, if its replay is prioritised."""

    metrics: dict[str, float]
    errors: Floats  # [T], for each decision of the sample, from which the replay takes new priorities


class Replay(Protocol):
    """Where one live member's experience waits. The actors pause while a replay is ready, which bounds policy lag."""

    @property
    def ready(self) -> bool:
        """Whether `sample` may be called."""

    def add(self, experience: Experience) -> None: ...

    def sample(self) -> Experience: ...

    def clear(self) -> None: ...

    def state(self) -> Arrays: ...

    def restore(self, state: Arrays) -> None: ...


class PrioritisingReplay(Replay, Protocol):
    def update(self, sample: Experience, errors: Floats) -> None:
        """Give new priorities to those of a sample's trajectories that are still held."""


class Learner(Protocol):
    """Trains one live member's weights, and owns its schedules."""

    @property
    def return_scale(self) -> float:
        """The return, in the game's own units, that a value of 1 stands for."""

    def update(
        self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list
    ) -> dict[str, float] | Update:
        """Learn from one sample, and return its metrics. Every rank must call `all_reduce` equally often."""

    def weights(self) -> Arrays:
        """Return a copy of the weights that actors play."""

    def playing_weights(self) -> Arrays:
        """Return a copy of the weights that a checkpoint stores, such as a moving average."""

    def reset(self, weights: Arrays) -> None:
        """Start again from these weights, with nothing else remembered."""

    def state(self) -> Arrays:
        """Return a copy of all that `restore` needs."""

    def restore(self, state: Arrays) -> None: ...


@runtime_checkable
class Imitator(Protocol):
    """A learner that can also learn from recorded games."""

    def imitate(self, sample: Experience, point: SchedulePoint, all_reduce: AllReduce = list) -> dict[str, float]:
        """As `update`, for a sample with the arrays of `replay.records` and none from a policy."""


class Algorithm(ABC):
    """How one live member of the league learns. Each process that needs the algorithm makes its own instance.

    A built-in algorithm can be imported without torch, which spares the coordinator seconds and memory.
    """

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings  # the run's `learner` section
    network_kind: ClassVar[str] = "policy"  # the `network.kind` that it trains

    def __init__(self, game: GameSpec, settings: Any, network: NetworkSettings) -> None:
        """`settings` is an instance of `Settings`."""
        if network.kind != self.network_kind:
            raise InputError(
                f"{type(self).__name__} trains a network of the kind '{self.network_kind}', and not '{network.kind}'. "
                "With --init, give the --algorithm that made it. Otherwise check network.model and network.heads."
            )
        self.game = game
        self.settings = settings
        self.network = network

    @classmethod
    def why_not(cls, game: Game) -> str | None:
        """Return the reason that the algorithm cannot train this game, or None if it can."""
        return None

    @classmethod
    def presets(cls, values: Mapping[str, Any], game: Game, measures: Measures) -> dict[str, Preset]:
        """Return presets of the algorithm's own, by name, given the values that the game's presets have set."""
        return {}

    @property
    def sample_size(self) -> int:
        """The decisions in one update."""
        return int(self.settings.batch_size)

    def trained_of(self, decisions: int) -> int:
        """Return how many of a sample's decisions an update trains on."""
        return decisions

    @abstractmethod
    def experience_spec(self) -> ExperienceSpec:
        """Declare what the actors record."""

    @abstractmethod
    def make_policy(self, network: NetworkSettings, device: str = "cpu", threads: int = 1) -> LoadablePolicy:
        """Make a policy for one slot, which gives the spec's extras. A guest's network may have a size of its own."""

    @abstractmethod
    def make_replay(self) -> Replay: ...

    @abstractmethod
    def make_learner(self, seed: int, device: str = "cpu") -> Learner: ...
