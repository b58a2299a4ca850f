"""Unpacks what `reset` and `step` return, with an error message for each common mistake."""

import numbers
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from league.errors import GameError

_SCALARS = (float, int, np.bool_, numbers.Real)
_SEVERAL = "A game with several players needs PettingZoo's API, with one for each agent."


def from_reset(result: Any) -> tuple[Any, Any]:
    """Return the observation and the info from the result of `reset`."""
    if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping | None)):
        raise GameError(f"reset() should return (observation, info), and returned {reprlib.repr(result)}.")
    return result[0], result[1]


def from_step(result: Any) -> Any:
    """Return the result of `step`, after checking that it has the five parts of the current API."""
    if not (isinstance(result, tuple | list) and len(result) == 5):
        wanted = "(observation, reward, terminated, truncated, info)"
        raise GameError(f"step() should return {wanted}, and returned {reprlib.repr(result)}.")
    return result


def number(value: Any, what: str = "A reward", wanted: str = "number") -> float:
    """Convert a reward or a flag to a float. The value may come in an array of one element."""
    if isinstance(value, _SCALARS):
        return float(value)
    if isinstance(value, Mapping | Sequence) or np.size(value) != 1 or not hasattr(value, "item"):
        several = isinstance(value, Mapping | list | tuple | np.ndarray) and len(value) > 1
        given = f"{what} should be one {wanted}, and is the {type(value).__name__} {reprlib.repr(value)}."
        raise GameError(f"{given} {_SEVERAL}" if several else given)
    return float(value.item())


def flag(value: Any, what: str) -> bool:
    """Convert a termination or truncation flag to a bool. None counts as False."""
    if value is True or value is False:
        return value
    return value is not None and bool(number(value, what, "bool"))


def by_agent(values: Any, what: str) -> Mapping[Any, Any]:
    """Return one of a Parallel environment's results, after checking that it is a dict by agent."""
    if not isinstance(values, Mapping):
        raise GameError(f"A Parallel environment's {what} should be a dict by agent, not {reprlib.repr(values)}.")
    return values
