"""A game's own observations and actions as named arrays, for a model that is exported to take and give those."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from league.games.protocol import Arrays, GameSpec, Integers, Numbers
from league.games.ranges import Range


@dataclass(frozen=True, slots=True)
class Input:
    """One array of an observation. The inputs are flattened and joined in order."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    categories: Integers | None = None  # for each value, how many it can take. It is then flattened to a one-hot.
    starts: Integers | None = None  # for each value, the first of those


@dataclass(frozen=True, slots=True)
class Output:
    """One array of an action. The outputs use up an action's choices, and its continuous values, in order."""

    name: str
    shape: tuple[int, ...]
    starts: Integers | None = None  # of choices: each one's first option
    box: Range | None = None  # of continuous values


class NativeForm:
    """This base class is for a game whose own observations and actions are league's."""

    def __init__(self, spec: GameSpec) -> None:
        self.spec = spec
        self.inputs = [Input("observation", spec.observation_shape, spec.observation_dtype)]
        # For each value of one of league's frames, its index among the inputs' values, or -1 for a zero.
        self.sources: Integers | None = None
        self.marks_seat = False  # whether a one-hot of the seat follows the frames
        self.mask_places = np.arange(spec.actions)  # where the game's own flags go in league's mask, if it has any
        self.unrestricted = np.ones(spec.actions, np.bool_)  # league's mask where the game allows everything
        self.choices = spec.choices  # A listed action numbers the combinations of these, with the last varying fastest.
        self.outputs = [Output("action", (), np.zeros((), np.int64))]
        if not spec.is_discrete:
            ones = np.ones(spec.continuous)
            choices = Output("action.choices", (len(spec.choices),), np.zeros(len(spec.choices), np.int64))
            reals = Output("action.continuous", ones.shape, box=Range(-ones, ones))
            self.outputs = [each for each in (choices, reals) if each.shape[0]]

    def arrays_of(self, observation: Any, seat: int) -> Arrays:
        """Return the inputs for an observation that the game's library gave."""
        return {"observation": np.asarray(observation)}

    def units(self, values: Numbers) -> Numbers:
        """Return the size against which to judge an error in each of an action's values."""
        sizes = [np.ones(each.shape).ravel() if each.box is None else each.box.half for each in self.outputs]
        is_real = np.concatenate([np.full(each.shape, each.box is not None).ravel() for each in self.outputs])
        return np.asarray(np.maximum(np.abs(np.concatenate(sizes)), np.where(is_real, np.abs(values) + 1e-3, 0)))

    def values_of(self, action: Any) -> Numbers:
        """Return an action that the game's library takes as its outputs' values, end to end."""
        return np.ravel(action).astype(np.float64)
