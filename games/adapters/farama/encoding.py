"""Converts between league's actions and those of a Gymnasium space, part by part."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from league.errors import InputError
from league.games.ranges import Range


def is_continuous(space: Any) -> bool:
    return isinstance(space, spaces.Box) and space.low.dtype.kind == "f"


def children_of(space: Any) -> list[Any]:
    """Return the spaces directly inside this space. The children of a discrete array space are its rows."""
    if isinstance(space, spaces.Discrete) or is_continuous(space):
        return []
    if isinstance(space, spaces.Dict):
        return list(space.values())
    if isinstance(space, spaces.Tuple | spaces.OneOf):
        return list(space.spaces)
    if isinstance(space, spaces.MultiDiscrete):
        choices = space.nvec
        starts = space.start
    elif isinstance(space, spaces.MultiBinary):
        choices = np.full(space.shape, 2)
        starts = np.zeros(space.shape, int)
    elif isinstance(space, spaces.Box) and space.is_bounded():
        choices = space.high.astype(np.int64) - space.low + 1
        starts = space.low.astype(np.int64)
    else:
        raise InputError(f"the actions {space}, and only those made of discrete parts and boxes are supported.")
    return [
        spaces.MultiDiscrete(count, start=start) if np.ndim(count) else spaces.Discrete(int(count), start=int(start))
        for count, start in zip(np.atleast_1d(choices), np.atleast_1d(starts), strict=True)
    ]


class Encoding:
    """An action space as discrete choices and continuous values from -1 to 1, each in depth-first order.

    A `OneOf` is a single choice, among all the actions of its spaces.
    """

    def __init__(self, space: Any) -> None:
        self.space = space
        self.children = [Encoding(child) for child in children_of(space)]
        self.choices: list[int] = [size for child in self.children for size in child.choices]
        self.continuous: int = sum(child.continuous for child in self.children)
        if isinstance(space, spaces.Discrete):
            self.choices = [int(space.n)]
        elif isinstance(space, spaces.OneOf):
            if self.continuous:
                raise InputError(
                    f"the actions {space}, and a OneOf can only hold discrete ones. Use a Tuple or a Dict."
                )
            self.choices = [sum(child.combinations for child in self.children)]
        elif is_continuous(space):
            self.continuous, self.range = math.prod(space.shape), Range(space.low, space.high)
        self.combinations: int = math.prod(self.choices)

    def numbered(self, number: int) -> Any:
        """Return the action that is this combination of the choices, in C order: the last varies fastest."""
        if isinstance(self.space, spaces.Discrete):
            return number + int(self.space.start)
        return self.decode(map(int, np.unravel_index(number, self.choices)), iter(()))

    def number_of(self, action: Any) -> int:
        return int(np.ravel_multi_index(self.encode(action)[0], self.choices))

    def decode(self, chosen: Iterator[int], reals: Iterator[float]) -> Any:
        """Return an action in the form that the environment takes, using up as many values as it needs."""
        space = self.space
        if isinstance(space, spaces.Discrete):
            return next(chosen) + int(space.start)
        if isinstance(space, spaces.OneOf):
            number = next(chosen)
            for index, child in enumerate(self.children):
                if number < child.combinations:
                    return index, child.numbered(number)
                number -= child.combinations
        if not self.children:
            return self.range.stretched(np.fromiter(reals, np.float64, self.continuous))
        values = [child.decode(chosen, reals) for child in self.children]
        if isinstance(space, spaces.Dict):
            return dict(zip(space, values, strict=True))
        return tuple(values) if isinstance(space, spaces.Tuple) else np.array(values, space.dtype).reshape(space.shape)

    def encode(self, action: Any) -> tuple[list[int], list[float]]:
        """The reverse of `decode`. A continuous value past its bounds is clipped."""
        space = self.space
        if isinstance(space, spaces.Discrete):
            if (number := np.asarray(action).item() - int(space.start)) not in range(int(space.n)):
                raise ValueError(f"{action!r} is not in {space}")
            return [int(number)], []
        if isinstance(space, spaces.OneOf):
            index, own = action
            return [
                sum(child.combinations for child in self.children[:index]) + self.children[index].number_of(own)
            ], []
        if not self.children:
            return [], self.range.shrunk(np.asarray(action, np.float64).reshape(self.continuous)).tolist()
        if isinstance(space, spaces.Dict):
            action = [action[key] for key in space]
        elif not isinstance(space, spaces.Tuple):
            action = np.atleast_1d(action)
        parts = [child.encode(own) for child, own in zip(self.children, action, strict=True)]
        return [each for chosen, _ in parts for each in chosen], [each for _, reals in parts for each in reals]
