"""One seat's Gymnasium spaces, as an array to look at and a numbered list of actions."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from league.errors import GameError, InputError

MASK = "action_mask"


class SeatSpaces:
    def __init__(self, seat: str, observation: Any, action: Any) -> None:
        self._seat, self._declared, self._action = seat, observation, action
        self._keys = [key for key in observation if key != MASK] if isinstance(observation, spaces.Dict) else None
        parts = [observation] if self._keys is None else [observation[key] for key in self._keys]
        self._space: Any = parts[0] if len(parts) == 1 else spaces.Tuple(parts)
        if not parts or not self._space.is_np_flattenable:
            raise InputError(f"{seat} observes {observation}, which has no fixed size.")
        self._is_array = isinstance(self._space, spaces.Box | spaces.MultiBinary)
        self.shape: tuple[int, ...] = (
            tuple(self._space.shape or ()) if self._is_array else (spaces.flatdim(self._space),)
        )
        self.is_uint8 = self._is_array and self._space.dtype == np.uint8

        if isinstance(action, spaces.Discrete):
            self._choices = [int(action.n)]
        elif isinstance(action, spaces.MultiDiscrete):
            self._choices = action.nvec.ravel().tolist()
        elif isinstance(action, spaces.MultiBinary):
            self._choices = [2] * math.prod(action.shape)
        else:
            kind = "continuous actions" if isinstance(action, spaces.Box) else f"the actions {action}"
            raise InputError(f"{seat} has {kind}, and only discrete ones are supported.")
        self.actions = math.prod(self._choices)

    def read(self, observation: Any, info: Any = None) -> tuple[NDArray[Any], Any]:
        """The observation as an array, and the mask that came with it or with `info`, if any did."""
        holder = next((each for each in (observation, info) if isinstance(each, Mapping) and MASK in each), {})
        given = observation
        try:
            if self._keys is not None and (isinstance(observation, Mapping) or len(self._keys) > 1):
                parts = tuple(observation[key] for key in self._keys)
                observation = parts[0] if len(parts) == 1 else parts
            elif MASK in holder and holder is observation:
                observation = holder["observation"]
            array = np.asarray(observation if self._is_array else spaces.flatten(self._space, observation))
        except (LookupError, TypeError, ValueError) as error:
            seen = reprlib.repr(given)
            raise GameError(f"{self._seat}'s observation {seen} does not fit {self._declared}: {error!r}.") from None
        if array.shape != self.shape:
            raise GameError(f"{self._seat}'s observation has shape {array.shape}, but {self.shape} was declared.")
        if (mask := holder.get(MASK)) is not None and np.shape(mask) != (self.actions,):
            raise GameError(f"{self._seat}'s action mask has shape {np.shape(mask)}, for {self.actions} actions.")
        return array, mask

    def outside(self, observation: Any) -> str | None:
        """A sentence, if some value is past the declared bounds."""
        if _within(self._declared, observation):
            return None
        return f"{self._seat} observed {reprlib.repr(observation)}, which is outside {self._declared}."

    def action(self, number: int) -> Any:
        if isinstance(self._action, spaces.Discrete):
            return number + int(self._action.start)
        choices = np.reshape(np.unravel_index(number, self._choices), self._action.shape)
        return (choices + getattr(self._action, "start", 0)).astype(self._action.dtype)


def _within(space: Any, value: Any) -> bool:
    """Unlike `contains`, it does not mind the dtype."""
    if isinstance(space, spaces.Dict) and isinstance(value, Mapping):
        return all(_within(space[key], value[key]) for key in space if key in value)
    if isinstance(space, spaces.Tuple):
        return all(map(_within, space, value))
    if isinstance(space, spaces.Box) and not isinstance(value, Mapping):
        return bool(np.all((space.low - 1e-5 <= value) & (value <= space.high + 1e-5)))
    return not isinstance(space, spaces.Discrete) or isinstance(value, Mapping) or 0 <= value - space.start < space.n
