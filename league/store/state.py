"""What `--resume` starts from: the run's state, and the file of the learner's state that it names.

The learner writes a new file at each save, and never changes one. The save counts once the coordinator has renamed a
state that names that file. So the learner's arrays cross no socket, and a kill at any moment leaves a whole pair.
"""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from league.errors import Damaged
from league.games.protocol import Arrays
from league.population.league import LeagueState
from league.store import checkpoints
from league.store.directory import RunDirectory
from league.store.files import Stored

_logger = logging.getLogger("league")


class State(Stored, LeagueState):
    """Its own arrays are the games that a deterministic run had in flight."""

    kind: Literal["state"] = "state"
    learner_file: int | None = Field(None, ge=0)  # its number. Formats 1 and 2 kept the learner's arrays in this file.
    in_flight: str | None = None  # JSON, of a deterministic run


class LearnerFile(Stored):
    """Its arrays are each live member's weights, optimiser and statistics."""

    kind: Literal["learner"] = "learner"


@dataclass(frozen=True, slots=True)
class LoadedState:
    path: Path
    state: State
    learner: Arrays
    in_flight: Arrays


def save_learner_file(path: Path, arrays: Arrays) -> None:
    checkpoints.save(path, LearnerFile(), arrays)


def load_learner_file(path: Path) -> Arrays:
    return checkpoints.load(LearnerFile, path)[1]


def load_state(run: RunDirectory, with_arrays: bool = True) -> LoadedState:
    """Return the newest state that is whole."""
    try:
        return _load(run, run.state, with_arrays)
    except Damaged as error:
        try:
            previous = _load(run, run.previous_state, with_arrays)
        except Damaged:
            raise error from None
        _logger.warning(f"{error} Using the one before it, of step {previous.state.progress.step:,}.")
        return previous


def _load(run: RunDirectory, path: Path, with_arrays: bool) -> LoadedState:
    state, arrays = checkpoints.load(State, path, with_arrays)
    if state.learner_file is None or not with_arrays:
        return LoadedState(path, state, arrays, {})
    return LoadedState(path, state, load_learner_file(run.learner_file(state.learner_file)), arrays)
