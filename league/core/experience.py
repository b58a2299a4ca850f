"""What actors send to the learner: named arrays, and the spec that declares them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from league.core.policy import PROBABILITIES, VERSIONS
from league.games.protocol import Arrays, Flags, GameSpec, Integers

OPPONENTS_VERSION = 2**62  # of a move that the learning member did not choose. No reset outdates it.
_LARGE = 1e12
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(frozen=True, slots=True)
class ArraySpec:
    """One row of an array. The gateway refuses values from another machine that are outside the bounds."""

    shape: tuple[int, ...] = ()
    dtype: str = "float32"  # or bool, uint8 or int64
    low: float = -_LARGE
    high: float = _LARGE

    def zeros(self, *rows: int) -> NDArray[Any]:
        return np.zeros((*rows, *self.shape), self.dtype)

    @property
    def bytes(self) -> int:
        return self.zeros().nbytes


@dataclass(frozen=True, slots=True)
class EarlyStop:
    """A rule that ends a seat's trajectory before its game ends. The trajectory then bootstraps from its value."""

    signal: str  # the name of an extra that the policy gives, [B]
    above: float
    whole_every: int  # One game in this many is recorded to its end all the same.


@dataclass(frozen=True, slots=True)
class SearchPlan:
    """How Gumbel search chooses a move."""

    simulations: int
    considered: int = 16  # the most actions that are tried at the root
    scale: float = 0.1  # c, in σ(q) = (50 + the largest visit count) c q
    least_range: float = 0.2  # q is Q over the range of a node's Qs, or over this if it is larger
    prior_temperature: float = 1.0
    random_share: float = 0.0  # of a live member's moves, which are drawn uniformly in place of the search's
    return_scale: float = 1.0  # the return, in the game's own units, that a value of 1 stands for


@dataclass(frozen=True, slots=True)
class Acting:
    """What an actor does between its games and the league's slots, for an algorithm that needs more than one answer."""

    asks: tuple[str, ...]  # the extras that it asks the slots for
    search: SearchPlan | None = None  # over the real rules. Without one, it explores with an ensemble's heads.


@dataclass(frozen=True, slots=True)
class ExperienceSpec:
    """All that actors and the gateway need to know of an algorithm. It is plain data, so they never import one."""

    game: GameSpec
    unroll_length: int  # the most decisions in a trajectory
    memory: int = 0
    from_policy: Mapping[str, ArraySpec] = field(default_factory=dict)  # extras to record with each decision
    early_stop: EarlyStop | None = None
    with_last_masks: bool = False  # for a network that reads masks, that of the observation to bootstrap from
    with_states: bool = False  # the game's whole state beside each observation, for a team's critic
    discount: float = 1.0  # on the rewards that a seat shares with its partners after it has left the game
    follows_game: bool = False  # A trajectory then has every seat's decisions in order, with each seat's rewards.
    acting: Acting | None = None

    @property
    def extras(self) -> tuple[str, ...]:
        """The extras that an actor asks its policy for."""
        return (VERSIONS, *self.from_policy, *([self.early_stop.signal] if self.early_stop else []))

    @property
    def asked_of_slots(self) -> set[str]:
        """Every extra that an actor or an evaluator may ask the inference server for."""
        return {PROBABILITIES, *self.extras, *(self.acting.asks if self.acting else ())}

    @property
    def per_trajectory(self) -> dict[str, ArraySpec]:
        """A game's final targets, such as the owner of each point, are zero unless the trajectory terminated."""
        return {
            "members": ArraySpec((), "int64", 0),  # the number of the live member that played it
            "lengths": ArraySpec((), "int64", 1, self.unroll_length),
            "terminated": ArraySpec((), "bool"),
            "memories": ArraySpec((self.memory,)),  # before the first decision
            **({"last_masks": ArraySpec((self.game.actions,), "bool")} if self.with_last_masks else {}),
            **{name: ArraySpec(shape) for name, shape in self.game.final_targets.items()},
        }

    @property
    def per_observation(self) -> dict[str, ArraySpec]:
        arrays = {"observations": ArraySpec(self.game.observation_shape, self.game.observation_dtype)}
        if self.follows_game:
            arrays["seats"] = ArraySpec((), "int64", 0, len(self.game.seats) - 1)  # to move
        return arrays | {"states": ArraySpec((self.game.state_size,))} if self.with_states else arrays

    @property
    def per_decision(self) -> dict[str, ArraySpec]:
        """A decision's reward is all that reached its seat before the seat's next decision."""
        bound = self.game.return_bound
        reward = _LARGEST_FLOAT32 if bound is None else min(_LARGE * max(1, bound), _LARGEST_FLOAT32)
        last_option = max(self.game.choices, default=1) - 1
        bounds = (-1, max(1, last_option)) if self.game.continuous else (0, last_option)
        return {
            "masks": ArraySpec((self.game.actions,), "bool"),
            "actions": ArraySpec(self.game.action_shape, self.game.action_dtype, *bounds),
            "rewards": ArraySpec((len(self.game.seats),) * self.follows_game, "float32", -reward, reward),
            VERSIONS: ArraySpec((), "int64", 0, OPPONENTS_VERSION),
            **self.from_policy,
        }

    @property
    def groups(self) -> tuple[dict[str, ArraySpec], ...]:
        return self.per_trajectory, self.per_observation, self.per_decision

    @property
    def row_bytes(self) -> int:
        """The most that a stored decision takes, with its share of an observation to bootstrap from."""
        trajectory, observation, decision = (sum(each.bytes for each in group.values()) for group in self.groups)
        return trajectory + observation + observation // self.unroll_length + decision

    def unpack(self, arrays: Mapping[str, NDArray[Any]]) -> "Experience":
        """The reverse of `Experience.packed`. Arrays that this spec does not name are left out."""
        return Experience(*({name: arrays[name] for name in group} for group in self.groups))


@dataclass(frozen=True, slots=True)
class Experience:
    """N trajectories with T decisions in all. A trajectory is one seat's consecutive decisions in one game.

    They are laid end to end, so that thousands of short ones cost no more than a few long ones.
    """

    per_trajectory: Arrays  # [N, ...]
    per_observation: Arrays  # [R, ...]. A trajectory that has not terminated ends with one more, to bootstrap from.
    per_decision: Arrays  # [T, ...]

    def __len__(self) -> int:
        return len(self.per_decision["actions"])

    @property
    def lengths(self) -> Integers:
        return self.per_trajectory["lengths"]

    @property
    def terminated(self) -> Flags:
        return self.per_trajectory["terminated"]

    @property
    def observed(self) -> Integers:
        """The number of observations in each trajectory, [N]."""
        return self.lengths + ~self.terminated

    def masks_by_observation(self) -> Flags:
        """Return a mask for each observation, [R, actions]. It needs the spec's `with_last_masks`."""
        goes_on = ~self.terminated
        last_masks = self.per_trajectory["last_masks"][goes_on]
        return np.insert(self.per_decision["masks"], self.lengths.cumsum()[goes_on], last_masks, axis=0)

    def packed(self) -> Arrays:
        return self.per_trajectory | self.per_observation | self.per_decision

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        groups = zip(*(part._groups() for part in parts), strict=True)
        return cls(*({name: np.concatenate([each[name] for each in group]) for name in group[0]} for group in groups))

    def only(self, kept: Flags) -> Self:
        """Return the trajectories that `kept`, [N], marks."""
        if kept.all():
            return self
        return self._indexed(kept, kept.repeat(self.observed), kept.repeat(self.lengths))

    def taken(self, trajectories: Integers) -> Self:
        """Return these trajectories, in this order. One may be named several times."""
        observations, decisions = (
            rows_of((counts.cumsum() - counts)[trajectories], counts[trajectories])
            for counts in (self.observed, self.lengths)
        )
        return self._indexed(trajectories, observations, decisions)

    def chunks(self, count: int) -> list[Self]:
        """Return up to this many parts, in order, with about as many trajectories in each."""
        count = min(count, len(self.lengths))
        cuts = np.arange(count + 1) * len(self.lengths) // count
        ends = [cuts, *(np.append(0, counts.cumsum())[cuts] for counts in (self.observed, self.lengths))]
        return [self._indexed(*(slice(*each[part : part + 2]) for each in ends)) for part in range(count)]

    def split(self, decisions: int) -> tuple[Self, Self]:
        """Return the fewest leading trajectories that hold this many decisions, and the rest."""
        count = int(np.searchsorted(self.lengths.cumsum(), decisions)) + 1
        cuts = count, int(self.observed[:count].sum()), int(self.lengths[:count].sum())
        return self._indexed(*(slice(cut) for cut in cuts)), self._indexed(*(slice(cut, None) for cut in cuts))

    def having(self, **per_observation: NDArray[Any]) -> Self:
        return type(self)(self.per_trajectory, self.per_observation | per_observation, self.per_decision)

    def _groups(self) -> tuple[Arrays, ...]:
        return self.per_trajectory, self.per_observation, self.per_decision

    def _indexed(self, *indices: Flags | Integers | slice) -> Self:
        pairs = zip(self._groups(), indices, strict=True)
        return type(self)(*({name: array[index] for name, array in group.items()} for group, index in pairs))


def places(lengths: Integers) -> tuple[Integers, Integers]:
    """For trajectories of these lengths laid end to end, return each row's trajectory and its place in it."""
    trajectories = np.repeat(np.arange(len(lengths)), lengths)
    return trajectories, np.arange(len(trajectories)) - (lengths.cumsum() - lengths)[trajectories]


def rows_of(starts: Integers, lengths: Integers) -> Integers:
    """Return the rows of stretches with these starts and lengths, end to end."""
    stretches, steps = places(lengths)
    return np.asarray(starts[stretches] + steps)
