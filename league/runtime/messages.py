"""Every message that one process sends another."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import Arrays
from league.transport.message import Message


@dataclass(frozen=True)
class Hello(Message):
    """Worker to coordinator: ready for work. Inference server to learner: send the weights, from now on."""

    role: str


# Joining from another machine


@dataclass(frozen=True)
class Join(Message):
    """To the gateway, first on each connection: pass the rest to this server."""

    server: str
    release: str
    start: str  # as the last Welcome had it, or empty


@dataclass(frozen=True)
class Welcome(Message):
    start: str
    settings: str  # JSON
    experience: str  # the ExperienceSpec as JSON, with the game's spec in it


@dataclass(frozen=True)
class Dropped(Message):
    """Gateway to coordinator: messages that it did not pass on."""

    count: int
    reason: str  # the last one's


# Playing


@dataclass(frozen=True)
class Wanted(Message):
    """Actor to coordinator: send one more series."""

    venue: str  # the scripted guest that this actor plays, or empty
    games: int  # about this many


@dataclass(frozen=True)
class Matchups(Message):
    """Coordinator to actor: a series of games, which take these matchups in turn."""

    series: int
    games: int
    members: list[list[str]]  # for each matchup, the member in each seat
    trained: str | None  # the live member whose seats are recorded


@dataclass(frozen=True)
class Played(Message):
    """Actor to coordinator: the training that has been played since its last report."""

    moves: int
    games: int


@dataclass(frozen=True)
class Results(Message):
    """Actor to coordinator: a series is over."""

    series: int
    returns: NDArray[np.float32]  # [games, seats]
    lengths: NDArray[np.int64]  # [games], or 0 for self-play that may have been left unfinished
    info: dict[str, list[float]]  # by key, from those games that had it


@dataclass(frozen=True)
class Observed(Message):
    """Actor or evaluator to inference server: B decisions to make."""

    request: int
    members: list[str]  # [B]
    observations: NDArray[Any]  # [B, *observation_shape]
    masks: NDArray[np.bool_]  # [B, actions]
    memories: NDArray[np.float32]  # [B, memory]
    temperature: float | None  # None is 1 for a live slot, and the playing temperature for a frozen one
    extras: list[str]  # the names of the arrays that are wanted beside the actions
    features: Arrays = field(default_factory=dict)  # by member, where the actor has run the first stages on its rows
    versions: dict[str, int] = field(default_factory=dict)  # by member, of the weights that it did that with


@dataclass(frozen=True)
class Actions(Message):
    """The inference server's answer."""

    request: int
    actions: NDArray[Any]  # [B, *action_shape]
    memories: NDArray[np.float32]  # [B, memory]
    extras: Arrays  # each [B, ...]
    cpu_seconds: float  # this request's part of the server's work


@dataclass(frozen=True)
class Fetch(Message):
    """Inference server to coordinator, or actor to inference server: send this slot's weights."""

    slot: str
    newer_than: int = -1


@dataclass(frozen=True)
class Weights(Message):
    """From the learner after an update, or the answer to Fetch, which has no arrays if there are none to send."""

    slot: str
    version: int
    arrays: Arrays
    size: dict[str, int] | None = None  # a frozen network's shape, such as its width, since a guest's may be its own


# Learning


@dataclass(frozen=True)
class Delivery(Message):
    """Actor to learner."""

    experience: Arrays


@dataclass(frozen=True)
class Received(Message):
    """Learner to actor: this many of its rows have been taken in, so it may send as many more."""

    rows: int


@dataclass(frozen=True)
class Begin(Message):
    """Coordinator to learner: carry on from this file, or start from these weights, or else from new ones."""

    step: int
    file: str | None
    weights: Arrays


@dataclass(frozen=True)
class Update(Message):
    """Coordinator to learner: make one more update, of whichever member has a batch."""

    point: list[float]  # the fields of its SchedulePoint


@dataclass(frozen=True)
class Updated(Message):
    step: int  # the updates of all members together
    member: str
    rows: int
    metrics: dict[str, float]


@dataclass(frozen=True)
class Save(Message):
    """Coordinator to learner: take these members' playing weights, then make the resets, then write your state."""

    members: list[str]
    resets: dict[str, Arrays]  # by member, the weights to start again from
    file: str


@dataclass(frozen=True)
class Saved(Message):
    step: int
    playing_weights: dict[str, Arrays]  # by member
    return_scales: dict[str, float]  # by member


@dataclass(frozen=True)
class SaveFailed(Message):
    """Learner to coordinator, in place of Saved: the fields of the OSError."""

    errno: int
    reason: str
    file: str


# Evaluating


@dataclass(frozen=True)
class Evaluate(Message):
    """Coordinator to evaluator: play one match."""

    slot: str
    opponent: int  # an index into the evaluator's own settings, so that a peer can never name a command
    opponent_slot: str | None  # where that opponent is a snapshot
    games: int


@dataclass(frozen=True)
class Evaluated(Message):
    metrics: dict[str, float]
    records: dict[str, bytes]  # sample games, by file name
    notice: str | None  # if an engine failed


# Tracking


@dataclass(frozen=True)
class Log(Message):
    """To a tracker's process."""

    step: int
    metrics: dict[str, float]
    games: dict[str, bytes]


@dataclass(frozen=True)
class Finish(Message):
    """To a tracker's process, or another machine's: exit. To the learner: drop whatever actors still send.

    To an evaluator: training is over, so rest no more.
    """


@dataclass(frozen=True)
class Notice(Message):
    """From a tracker's process: something that the user should read."""

    text: str
