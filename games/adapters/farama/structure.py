"""Finds the boards, pictures and lists of units inside an observation that reaches the network as one flat vector."""

import functools
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import iterate
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.adapters.layouts import guess_axes, kind_of_planes
from league.games.protocol import Part

KINDS = ("board", "units", "vector")  # what a 2-D array may be declared to be
_MOST_CODES = 16
_SMALLEST_BOARD = 4
_LIKE_A_BOARD = re.compile("board|grid|map|maze|field|tile|cell|terrain|view", re.IGNORECASE)


def padded_space(space: Any, most: int) -> Any:
    """Return the space with each `Sequence` as a box of `most` rows, each a flag for presence and then one element."""
    if isinstance(space, spaces.Sequence) and space.feature_space.is_np_flattenable:
        high = np.full((most, 1 + spaces.flatdim(space.feature_space)), np.inf, np.float32)
        high[:, 0] = 1  # Columns with different bounds are read as a list, whatever the key is called.
        return spaces.Box(-high, high)
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, padded_space(own, most)) for key, own in space.items()])
    return spaces.Tuple([padded_space(own, most) for own in space]) if isinstance(space, spaces.Tuple) else space


def padded_value(space: Any, value: Any, most: int) -> Any:
    """Return an observation of `space` as one of `padded_space(space, most)`."""
    if isinstance(space, spaces.Dict):
        return {key: padded_value(own, value[key], most) for key, own in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(padded_value(own, each, most) for own, each in zip(space, value, strict=True))
    if not isinstance(space, spaces.Sequence):
        return value
    elements = list(iterate(space.stacked_feature_space, value) if space.stack else value)
    if len(elements) > most:
        raise GameError(
            f"An observation lists {len(elements)} units. Add a parameter max_units above {most} to the game."
        )
    rows = np.zeros((most, 1 + spaces.flatdim(space.feature_space)), np.float32)
    for row, element in zip(rows, elements, strict=False):
        row[0], row[1:] = 1, np.asarray(spaces.flatten(space.feature_space, element))
    return rows


def find_parts(
    leaves: Mapping[str, Any], declared: Any, actions: int, sample: Callable[[], NDArray[Any]]
) -> tuple[Part, ...]:
    """Return the structured parts of an observation whose spaces, by key, are flattened end to end.

    `declared` gives the kinds of some 2-D arrays by key, or is one kind for all. `sample` returns flat observations.
    """
    kinds = declared if isinstance(declared, Mapping) else dict.fromkeys(leaves, declared) if declared else {}
    if kinds.keys() - leaves.keys() or any(kind not in KINDS for kind in kinds.values()):
        raise InputError(f"its structure should map some of {list(leaves)} to one of {list(KINDS)}, not {declared!r}.")
    parts, start, sample = [], 0, functools.cache(sample)
    for key, space in leaves.items():
        end = start + spaces.flatdim(space)
        seen = functools.partial(lambda own: sample()[:, own], slice(start, end))
        if kinds.get(key) != "vector" and (part := _part(key, space, start, kinds.get(key), actions, seen)):
            parts.append(part)
        start = end
    return tuple(parts)


def leaves_of(space: Any, key: str = "") -> dict[str, Any]:
    """Return the array spaces inside a space, by their innermost keys, in the order in which they are flattened."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return {key or "observation": space}
    leaves: dict[str, Any] = {}
    for name, own in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        for inner, leaf in leaves_of(own, str(name)).items():
            leaves[f"{name}/{inner}/{len(leaves)}" if inner in leaves else inner] = leaf
    return leaves


def _part(
    key: str, space: Any, start: int, kind: str | None, actions: int, seen: Callable[[], NDArray[Any]]
) -> Part | None:
    shape = tuple(map(int, space.shape or ()))
    if isinstance(space, spaces.MultiDiscrete):  # Each entry is flattened to a one-hot.
        if len(shape) != 2 or (space.nvec != space.nvec[0]).any():
            return None
        if kind != "units" and min(shape) >= _SMALLEST_BOARD and (space.nvec == space.nvec.flat[0]).all():
            return Part("board", start, (*shape, int(space.nvec.flat[0])), "hwc")
        return Part("units", start, (shape[0], int(space.nvec[0].sum()))) if shape[0] > 1 else None
    if len(shape) == 3:
        axes = guess_axes(shape, actions, lambda: list(seen()))
        extent = Part("board", start, shape, axes).planes_first
        found = kind_of_planes(extent, space.dtype == np.uint8)
        return None if found == "flat" else Part(found, start, shape, axes)
    if len(shape) != 2 or min(shape) < 2:
        return None
    if (kind or _kind_of_matrix(key, space, seen)) == "units":
        return Part("units", start, shape)
    if min(shape) < _SMALLEST_BOARD:
        return None
    if space.dtype == np.uint8 and kind_of_planes((1, *shape), is_uint8=True) == "pixels":
        return Part("pixels", start, (1, *shape))
    return Part("board", start, (1, *shape), codes=_codes(space, seen))


def _kind_of_matrix(key: str, space: Any, seen: Callable[[], NDArray[Any]]) -> str:
    """A board's cells are all alike and take few values. A list's columns are different features."""
    bounds = (space.low, space.high) if isinstance(space, spaces.Box) else ()
    if any((bound != bound.flat[0]).any() for bound in bounds):
        return "units"
    if _LIKE_A_BOARD.search(key) or (space.dtype == np.uint8 and min(space.shape) >= 2 * _MOST_CODES):
        return "board"
    is_bounded = all(np.isfinite(bound).all() for bound in bounds)
    return "board" if is_bounded and len(np.unique(seen())) <= _MOST_CODES else "units"


def _codes(space: Any, seen: Callable[[], NDArray[Any]]) -> tuple[float, ...]:
    """Return the values that a board's cells take, if they are few. Two values need no plane for each."""
    values = np.unique(seen())
    if isinstance(space, spaces.Box) and space.is_bounded():
        low, high = float(space.low.min()), float(space.high.max())
        if high - low < _MOST_CODES and not ((values - low) % 1).any():
            values = np.arange(low, high + 0.5)
    return tuple(map(float, values)) if 2 < len(values) <= _MOST_CODES else ()
