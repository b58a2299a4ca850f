"""What a game declares and does. The rest of the system knows a game only through this file."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.errors import InputError

if TYPE_CHECKING:
    from league.games.native import NativeForm

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float32]
Numbers: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Observations: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, NDArray[Any]]
Actions: TypeAlias = NDArray[Any]  # [G, *spec.action_shape], of spec.action_dtype
Action: TypeAlias = Any  # one row of those, as an int or as a tuple of floats

HIDDEN = "information is hidden"  # how `Game.why_no_search` begins, where that is the reason


@dataclass(frozen=True, slots=True)
class Part:
    """A stretch of a flat observation that has a structure, which the network then follows."""

    kind: Literal["board", "pixels", "units"]
    start: int  # the index of its first value
    shape: tuple[int, ...]  # of its values in C order: three axes, or [units, features] for a list of units
    axes: str = "chw"  # of a board or pixels: "chw" with its planes first, or "hwc"
    codes: tuple[float, ...] = ()  # on a board of one plane, the values that stand for categories

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape)

    @property
    def planes_first(self) -> tuple[int, ...]:
        return (self.shape[2], *self.shape[:2]) if self.axes == "hwc" else self.shape


@dataclass(frozen=True, slots=True)
class Count:
    """A value of a flat observation that moves in equal steps. The network also reads it as a category."""

    index: int
    low: float
    step: float
    size: int  # the number of categories. The last also stands for all higher values.


@dataclass(frozen=True, slots=True, kw_only=True)
class GameSpec:
    seats: tuple[str, ...]
    observation_shape: tuple[int, ...]
    actions: int = 0  # the number of discrete actions, which is the length of a mask. `factors` sets it.
    factors: tuple[int, ...] = ()  # for an action made of separate choices, the number of options in each
    continuous: int = 0  # how many values from -1 to 1 an action has, after its choices if it has any
    combinations: tuple[int, ...] = ()  # if the actions number all combinations of such choices, the last one fastest
    parts: tuple[Part, ...] = ()  # the boards, pixels and lists of units inside a flat observation
    counts: tuple[Count, ...] = ()  # found by random play, among its other values
    observation_dtype: str = "float32"  # or uint8
    layout: Literal["flat", "board", "pixels"] = "flat"  # the last two are [planes, H, W]
    zero_sum: bool = False  # the returns have a constant sum, so winning has a meaning
    return_sum: float = 0.0  # that sum
    hidden_information: bool = False  # or simultaneous moves: either way, good play may have to be random
    return_bound: float | None = None  # no return is further from zero, if that is known
    winning_return: float | None = None  # where the seats play against the game itself, the least that a win pays
    cooperative: bool = False  # the seats gain and lose together
    state_size: int = 0  # the number of values in the batch's `state`, which only the learner's critic sees
    seat_marks: bool = False  # an observation ends with a one-hot of its seat: entries if flat, else planes
    sides: tuple[int, ...] = ()  # by seat, where they are not all alike: each side gets a network. Needs seat_marks
    teams: tuple[int, ...] = ()  # by seat: one player takes all the seats of a team. If empty, each side is a team
    per_point_actions: bool = False  # on a board, action r * W + c plays at row r, column c
    symmetric: bool = False  # with per-point actions: a square board plays alike when it is turned or reflected
    symmetries: tuple[int, ...] = ()  # of another board, as `games.symmetries` numbers and verifies them
    ownership: bool = False  # with per-point actions: a finished game gives each point an owner, and more is better
    head_starts: tuple[float, ...] = ()  # with ownership: by seat, the points added to its lead as a handicap
    frames: int = 1  # how many of a library's observations are stacked into one
    name: str = ""  # canonical: the registry makes the same game from it
    version: int = 1  # raised when the rules or the observations change
    inferred: tuple[str, ...] = ()  # what league guessed and the game did not declare, such as "zero_sum" and "teams"
    axes: str = ""  # of a library's three-dimensional observation: "chw" with its planes first, or "hwc"
    adapter_version: int = 1  # of the way that environments are read. A stored game is always read as it first was

    def __post_init__(self) -> None:
        if self.factors:
            object.__setattr__(self, "actions", sum(self.factors))

    @property
    def planar_parts(self) -> list[Part]:
        """What convolutions read: the largest board or picture in an observation, and others of the same extent."""
        if self.layout != "flat":
            return [Part(self.layout, 0, self.observation_shape)]
        parts = [part for part in self.parts if part.kind != "units"]
        largest = max(parts, key=lambda part: math.prod(part.planes_first[1:]), default=None)
        return [part for part in parts if largest and part.planes_first[1:] == largest.planes_first[1:]]

    @property
    def trunk(self) -> str:
        """The layout that the network's trunk is made for. A flat observation may hold a board or pixels."""
        return next((part.kind for part in self.planar_parts), "flat")

    @property
    def has_winners(self) -> bool:
        """Whether a win rate means something."""
        return self.zero_sum or self.winning_return is not None

    @property
    def is_discrete(self) -> bool:
        """Whether an action is one integer. Any other is a row of floats: each choice, then the continuous values."""
        return not (self.factors or self.continuous)

    @property
    def choices(self) -> tuple[int, ...]:
        """The number of options in each discrete choice of an action. A mask has their flags end to end."""
        return self.factors or ((self.actions,) if self.actions else ())

    @property
    def action_shape(self) -> tuple[int, ...]:
        return () if self.is_discrete else (len(self.choices) + self.continuous,)

    @property
    def action_dtype(self) -> str:
        return "int64" if self.is_discrete else "float32"

    @property
    def logits(self) -> int:
        """How many a network gives: one for each flag of a mask, then the continuous means, then their log scales."""
        return self.actions + 2 * self.continuous

    @property
    def final_targets(self) -> dict[str, tuple[int, ...]]:
        """The shape of each array that a finished game gives a seat to predict, besides its return."""
        return {"ownership": (math.prod(self.observation_shape[1:]),)} if self.ownership else {}

    def fits(self, other: "GameSpec") -> bool:
        """Whether a network for this game can play the other."""
        keys = ("observation_shape", "observation_dtype", "layout", "actions", "factors", "continuous", "sides")
        return all(getattr(self, key) == getattr(other, key) for key in keys)

    def team_of(self, seat: int) -> list[int]:
        """The seats that a player takes along with this one."""
        teams = self.teams or self.sides
        return [other for other, team in enumerate(teams) if team == teams[seat]] or [seat]

    def partners_of(self, seat: int) -> list[int]:
        """The seats that gain and lose with this one, itself included."""
        return list(range(len(self.seats))) if self.cooperative else self.team_of(seat)

    def side_of(self, seat: int) -> list[int]:
        """The seats that share this one's network, where there are several networks."""
        return [other for other, side in enumerate(self.sides) if side == self.sides[seat]] or [seat]


@dataclass(frozen=True, slots=True)
class Step:
    """What one move in each of G games led to."""

    rewards: Floats  # [G, seats], in the game's own units
    terminated: Flags  # [G], over by the rules
    truncated: Flags  # [G], cut short, so that the future still has a value
    truncated_seats: Flags | None = None  # [G, seats], where the seats of a game that is over ended differently
    absent_seats: Flags | None = None  # [G, seats], those that were out of the game before this move, as the dead are


@dataclass(frozen=True, slots=True)
class Episode:
    """A finished game, with all that is needed to play it again."""

    actions: Sequence[Action]
    players: Sequence[str]  # by seat
    seed: int = 0
    returns: Sequence[float] = ()
    resigned: int | None = None  # the seat that lost, whatever the position says
    set_up: frozenset[int] = frozenset()  # the places of actions that only build the position, such as a handicap


@dataclass(frozen=True, slots=True)
class Record:
    """A finished game as a file."""

    suffix: str
    content: bytes


class GameBatch(ABC):
    """Many games in play. Each method takes `games`, the indices of the G games to work on.

    One seat is to move in each game, and it may be the same seat many times in a row. Chance is the game's own affair.
    Simultaneous moves are asked for one seat after another, and stay unseen until all are made.
    """

    @abstractmethod
    def reset(self, games: Integers, seeds: Integers) -> None:
        """Start new games. The seed and the actions should fix all that happens in one."""

    @abstractmethod
    def to_move(self, games: Integers) -> Integers:
        """The seat to move, [G]."""

    @abstractmethod
    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        """What those seats see, [G, *observation_shape], and the actions a policy may choose, [G, actions]."""

    @abstractmethod
    def step(self, games: Integers, actions: Actions) -> Step:
        """Play one action in each game."""

    def close(self) -> None:  # noqa: B027
        """Release what the games hold, such as a simulator's process. The batch is not used again."""

    def state(self, games: Integers, seats: Integers) -> Floats:
        """All that is true of each game, [G, state_size], which may be told from those seats' point of view."""
        raise NotImplementedError

    def library_view(self, game: int) -> tuple[Any, Any]:
        """The observation and the mask of the seat to move, as the game's own library gives them."""
        games = np.array([game])
        observations, masks = self.observe(games, self.to_move(games))
        return observations[0], masks[0]

    def legal(self, games: Integers) -> Flags:
        """What the rules let the seat to move do, [G, actions]. This may be more than a policy is offered."""
        return self.observe(games, self.to_move(games))[1]

    def ownership(self, game: int, seat: int) -> Floats:
        """For each point of a finished game, 1 if it is the seat's and -1 if another's; empty unless declared."""
        return np.zeros(0, np.float32)

    def final_target(self, name: str, game: int, seat: int) -> Floats:
        """Return one of the spec's `final_targets`, from the method of that name."""
        target: Floats = getattr(self, name)(game, seat)
        return target

    def info(self, game: int) -> Mapping[str, Any]:
        """What a finished game has to say besides its rewards. A value for each seat has the keys `KEY/SEAT`."""
        return {}

    def render(self, game: int) -> str | NDArray[np.uint8] | None:
        """The game as it stands, in text or as an [H, W, 3] picture."""
        return None

    def view(self, game: int, seat: int) -> str | None:
        """Where information is hidden, what that seat knows, in text for a person."""
        return None

    def action_name(self, game: int, action: int) -> str:
        """What a person calls this action of the seat to move."""
        return str(action)

    def is_seen_by(self, game: int, action: int, seat: int) -> bool:
        """Where information is hidden, whether that seat will know that the seat to move has played this action."""
        return False

    def copies(self, game: int, count: int) -> "GameBatch":
        """A batch of that many copies of the game, if `Game.why_no_search` has no objection."""
        raise NotImplementedError

    def branches(self, sources: Sequence[tuple["GameBatch", int]], luck: Numbers) -> "GameBatch":
        """A new batch with a copy of each of N games, from batches like this one. By default it uses `copies`.

        A game with chance overrides it. Each copy then takes its chances from its `luck`, [N], which is uniform from 0
        to 1, and never from what its original is going to draw.
        """
        from league.games.branches import SeparateGames

        return SeparateGames(sources)

    def used_luck(self, games: Integers) -> Flags:
        """In a batch from `branches`, whether chance has had a part in each game since it was copied, [G]."""
        return np.zeros(len(games), np.bool_)

    def openspiel_state(self, game: int) -> Any:
        """The game as a state of `Game.as_openspiel()`, not to be changed."""
        raise NotImplementedError


class Game(ABC):
    spec: GameSpec
    stepped_in_python = False  # one game at a time, so that more actors pay
    is_built_in = False  # league's own, so that training need not check it
    record_suffix: str | None = None  # of a file format of its own that `episodes` reads

    @abstractmethod
    def batch(self, size: int) -> GameBatch:
        """Room for `size` games. Each is reset before it is played."""

    def rendering_batch(self) -> GameBatch:
        """Room for one game that will be rendered."""
        return self.batch(1)

    def checking_batch(self, size: int) -> GameBatch:
        """Room for the games of a check, whose play `suspicions` then reports on."""
        return self.batch(size)

    def rendering_keeps_secrets(self) -> bool:
        """Where information is hidden, whether `render` shows only what the seat to move may know."""
        return False

    def record(self, episode: Episode) -> Record | None:
        """The game in a file format of its own, if it has one. Otherwise it is played again and rendered."""
        return None

    def episodes(self, content: bytes) -> Iterator[Episode | ValueError]:
        """The games in a file with its `record_suffix`, or for each why it cannot be used."""
        raise NotImplementedError

    def describe_observation(self) -> str:
        """How to make one, for someone who runs an exported network."""
        return "As the game's own `observe` gives it."

    def native_form(self, seat: int | None) -> "NativeForm | None":
        """The observations and actions of the game's own library, for one seat or all. None if they are league's."""
        return None

    def why_no_search(self) -> str | None:
        """None if nothing is hidden, and its batches make `branches`, or `copies` of a game without chance."""
        return HIDDEN if self.spec.hidden_information else "its games cannot be copied"

    def as_openspiel(self) -> Any:
        """The `pyspiel.Game` with the same actions, if there is one."""
        return None

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        """One observation and mask as `observe` gives them, from those of the game's own library."""
        observation = np.asarray(observation, self.spec.observation_dtype)
        if observation.shape != self.spec.observation_shape:
            raise InputError(
                f"Expected an observation of shape {self.spec.observation_shape}, not {observation.shape}."
            )
        return observation, full_mask(mask, self.spec.actions, self.spec.actions)

    def lacks_mask(self, observation: Any) -> bool:
        """Whether this observation of the game's own library leaves out which actions are legal, where that varies."""
        return False

    def mask_source(self) -> str | None:
        """Where the legal actions come from, in a few words. None if every action is always allowed."""
        return "the game's own rules"

    def suspicions(self) -> list[str]:
        """Warnings for `league games check`, about what the protocol hides from it."""
        return []

    def library_action(self, action: Action, seat: int) -> Any:
        """One of our actions as the game's own library takes it."""
        return action if self.spec.is_discrete else np.array(action, np.float32)

    def own_action(self, action: Any, seat: int) -> Action:
        """The reverse of `library_action`. It may raise ValueError, TypeError or LookupError for what is no action."""
        return action


def full_mask(mask: Any, own_actions: int, all_actions: int) -> Flags:
    """A seat's mask, or None for no restriction, padded to the size of the largest seat's."""
    flags = np.zeros(all_actions, np.bool_)
    if mask is not None and np.shape(mask) != (own_actions,):
        raise InputError(f"Expected an action mask of shape {(own_actions,)}, not {np.shape(mask)}.")
    flags[:own_actions] = True if mask is None else mask
    return flags
