"""What `reset` and `step` returned, taken apart. Each common mistake gets a line that names it."""

import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from league.errors import GameError

_SCALARS = (float, int, np.bool_, numbers.Real)
_SEVERAL = "A game with several players needs PettingZoo's API, with one for each agent."


def from_reset(result: Any) -> tuple[Any, Any]:
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None)):
        raise GameError(f"reset() should return (observation, info), and returned {reprlib.repr(result)}.")
    return result[0], result[1]


def from_step(result: Any) -> Any:
    if not (isinstance(result, tuple | list) and len(result) == 5):
        wanted = "(observation, reward, terminated, truncated, info)"
        raise GameError(f"step() should return {wanted}, and returned {reprlib.repr(result)}.")
    return result


def number(value: Any, what: str = "A reward", wanted: str = "number") -> float:
    """A reward or a flag, which may come in an array of one."""
    if isinstance(value, _SCALARS):
        return float(value)
    if isinstance(value, Mapping | Sequence) or np.size(value) != 1 or not hasattr(value, "item"):
        several = isinstance(value, Mapping | list | tuple | np.ndarray) and len(value) > 1
        given = f"{what} should be one {wanted}, and is the {type(value).__name__} {reprlib.repr(value)}."
        raise GameError(f"{given} {_SEVERAL}" if several else given)
    return float(value.item())


def flag(value: Any, what: str) -> bool:
    if value is True or value is False:
        return value
    return value is not None and bool(number(value, what, "bool"))


def by_agent(values: Any, what: str) -> Mapping[Any, Any]:
    """One of a Parallel environment's results."""
    if not isinstance(values, Mapping):
        raise GameError(f"A Parallel environment's {what} should be a dict by agent, not {reprlib.repr(values)}.")
    return values
