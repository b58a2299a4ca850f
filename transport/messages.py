"""Every message that one process sends another."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrays: TypeAlias = dict[str, NDArray[Any]]

KINDS: dict[str, type["Message"]] = {}


class Message:
    """A frozen record of plain values and numpy arrays. Subclassing it makes the record known to the codec."""

    def __init_subclass__(cls) -> None:
        KINDS[cls.__name__] = cls


@dataclass(frozen=True)
class Hello(Message):
    """Worker to coordinator: ready for work."""

    role: str


# Playing


@dataclass(frozen=True)
class Matchups(Message):
    """Coordinator to actor: games to play."""

    ids: list[int]
    slots: list[list[str]]  # for each game, the slot of each seat


@dataclass(frozen=True)
class Results(Message):
    """Actor to coordinator: what has happened since its last report."""

    moves: int
    ids: NDArray[np.int64]  # [G], the matchups that have finished
    returns: NDArray[np.float32]  # [G, seats]
    lengths: NDArray[np.int64]  # [G]
    info: dict[str, list[float]]  # by key, from those games that had it


@dataclass(frozen=True)
class Observed(Message):
    """Actor or evaluator to inference server: B decisions to make."""

    request: int
    slots: list[str]  # [B]
    observations: NDArray[Any]  # [B, *observation_shape]
    masks: NDArray[np.bool_]  # [B, actions]
    memories: NDArray[np.float32]  # [B, memory]
    temperature: float
    whole: bool = False  # whether every action's probability is wanted


@dataclass(frozen=True)
class Actions(Message):
    """The inference server's answer."""

    request: int
    actions: NDArray[np.int64]  # [B]
    log_probs: NDArray[np.float32]  # [B]
    memories: NDArray[np.float32]  # [B, memory]
    probabilities: NDArray[np.float32]  # [B, actions] if they were wanted, else [B, 0]
    versions: NDArray[np.int64]  # [B], the step of the weights that chose
    cpu_seconds: float  # this request's part of the server's work


@dataclass(frozen=True)
class Fetch(Message):
    """Inference server to coordinator: send this snapshot's weights."""

    slot: str


@dataclass(frozen=True)
class Weights(Message):
    """To the inference server: live weights from the learner, or a snapshot's from the coordinator."""

    slot: str
    version: int
    arrays: Arrays


# Learning


@dataclass(frozen=True)
class Delivery(Message):
    """Actor to learner."""

    trajectories: Arrays


@dataclass(frozen=True)
class Received(Message):
    """Learner to actor: this many of its rows have been taken in, so it may send as many more."""

    rows: int


@dataclass(frozen=True)
class Begin(Message):
    """Coordinator to learner: carry on from this state, or from new weights if it is empty."""

    step: int
    state: Arrays


@dataclass(frozen=True)
class Update(Message):
    """Coordinator to learner: make one more update, when there is a batch."""

    rate_scale: float  # the schedule's factor on the learning rates
    entropy_scale: float


@dataclass(frozen=True)
class Updated(Message):
    step: int
    rows: int
    metrics: dict[str, float]


@dataclass(frozen=True)
class Save(Message):
    """Coordinator to learner: send everything that a checkpoint needs, now."""


@dataclass(frozen=True)
class Saved(Message):
    step: int
    state: Arrays
    playing_weights: Arrays


# Evaluating


@dataclass(frozen=True)
class Evaluate(Message):
    """Coordinator to evaluator: play one match."""

    slot: str
    opponent: int  # an index into the evaluator's own settings, so that a peer can never name a command
    opponent_slot: str | None  # where that opponent is a snapshot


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
    """To a tracker's process: write everything out, and exit."""


@dataclass(frozen=True)
class Notice(Message):
    """From a tracker's process: something that the user should read."""

    text: str
