"""Numbers the actions of a space made of discrete parts, and reads that space's masks."""

import functools
import math
import reprlib
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.protocol import Flags

MASK_FORMS = ("parts", "joint")
_DECLARE = "Add the parameter mask_form='parts' or mask_form='joint' to the game's name."
_READ_AS_PARTS = (
    "Its action mask has the length both of the parts' masks end to end and of one flag for each combination. "
    f"It was read as the parts' masks, which allowed nothing that the other reading forbids. {_DECLARE}"
)


class Actions:
    """An action space as one numbered list of its parts' combinations, in C order: the last part varies fastest."""

    def __init__(self, space: Any, mask_form: str | None, warn: Callable[[str], None]) -> None:
        """`mask_form` says how to read a mask whose length fits both forms.

        A "parts" mask is the parts' masks end to end. A "joint" mask has one flag for each combination.
        """
        self.space = space
        self._mask_form = mask_form
        self._warn = warn
        self._children = [Actions(child, mask_form, warn) for child in _children_of(space)]
        counts = [child.count for child in self._children]
        self.count: int
        self._parts: list[int]  # the number of choices in each part, with nested spaces flattened
        if isinstance(space, spaces.Discrete | spaces.OneOf):
            self.count = int(space.n) if isinstance(space, spaces.Discrete) else sum(counts)
            self._parts = [self.count]
        else:
            self.count = math.prod(counts)
            self._parts = [choices for child in self._children for choices in child._parts]

    def action(self, number: int) -> Any:
        """Return the action with this number, in the form that the environment takes."""
        space = self.space
        counts = [child.count for child in self._children]
        if isinstance(space, spaces.Discrete):
            return number + int(space.start)
        if isinstance(space, spaces.OneOf):
            chosen = int(np.searchsorted(np.cumsum(counts), number, side="right"))
            return chosen, self._children[chosen].action(number - sum(counts[:chosen]))
        numbers = map(int, np.unravel_index(number, counts))
        values = [child.action(own) for child, own in zip(self._children, numbers, strict=True)]
        if isinstance(space, spaces.Dict):
            return dict(zip(space, values, strict=True))
        return tuple(values) if isinstance(space, spaces.Tuple) else np.array(values, space.dtype).reshape(space.shape)

    def allowed(self, mask: Any) -> Flags:
        """Return a flag for each action, from a mask in any form that Gymnasium, SB3, RLlib or Tianshou uses."""
        if mask is None:
            return self._unrestricted
        if (own_masks := self._by_child(mask)) is not None:
            each = [child.allowed(own) for child, own in zip(self._children, own_masks, strict=True)]
            return np.concatenate(each) if isinstance(self.space, spaces.OneOf) else _combined(each)
        values = self._numbers(mask)
        if isinstance(self.space, spaces.MultiBinary) and values.shape == self.space.shape:
            return self._by_switch(values)
        if values.dtype != np.bool_ and ((values != 0) & (values != 1)).any():
            raise GameError(
                f"The action mask {reprlib.repr(values.tolist())} has values other than 0 and 1. A mask has a 1 for "
                "each legal action and a 0 for each other one, and is not a list of the actions' numbers or logits."
            )
        flags = values.ravel().astype(np.bool_)
        parts = self._parts
        shape = [length for length in values.shape if length > 1]
        is_flat = len(shape) <= 1 or len(parts) == 1
        is_joint = flags.size == self.count and (is_flat or shape == [choices for choices in parts if choices > 1])
        is_parts = len(parts) > 1 and flags.size == sum(parts) and (is_flat or set(parts) == {values.shape[-1]})
        if not (is_joint or is_parts):
            other = f", or {sum(parts)} with the masks of its parts end to end" if len(parts) > 1 else ""
            raise GameError(
                f"The action mask has shape {values.shape}, but {self.space} needs {self.count} flags{other}. "
                "A mask has a 0 or a 1 for each action, and is not a list of the legal ones."
            )
        if not is_parts or (is_joint and self._mask_form == "joint"):
            return flags
        by_parts = _combined(np.split(flags, np.cumsum(parts)[:-1]))
        if is_joint and self._mask_form is None and (by_parts != flags).any():
            if (by_parts > flags).any() or not by_parts.any():
                raise GameError(
                    f"The action mask {flags.astype(int).tolist()} for {self.space} is ambiguous: it may be the parts' "
                    f"masks end to end, or one flag for each combination. {_DECLARE}"
                )
            self._warn(_READ_AS_PARTS)
        return by_parts

    @functools.cached_property
    def _unrestricted(self) -> Flags:
        return np.ones(self.count, np.bool_)

    def doubt(self, mask: Any) -> str | None:
        """Return an explanation if this mask allows a single action but may have been meant to allow more."""
        if isinstance(self.space, spaces.MultiBinary) and self._by_child(mask) is None:
            if np.shape(mask) == self.space.shape and 2 not in np.asarray(mask):
                return "In a MultiBinary mask 0 forces off, 1 forces on and 2 leaves the choice, and it never had a 2."
        elif isinstance(mask, list | tuple | range) and [repr(each) for each in mask] == ["0", "1"]:
            return "[0, 1] forbids action 0. If it lists the legal actions' numbers, give [1, 1], a flag for each."
        return None

    def _by_child(self, mask: Any) -> list[Any] | None:
        """Split a mask in Gymnasium's nested form into a mask for each child space. None if the mask is one array."""
        if isinstance(mask, Mapping) and isinstance(self.space, spaces.Dict):
            if mask.keys() - self.space.keys():
                raise GameError(f"The action mask has the keys {list(mask)}, and the action {list(self.space)}.")
            return [mask.get(key) for key in self.space]
        if not (isinstance(mask, tuple | list) or (isinstance(mask, np.ndarray) and mask.dtype == object)):
            return None
        if len(mask) != len(self._children) or any(map(np.isscalar, mask)):
            return None
        is_matrix = isinstance(mask, list) and all(isinstance(own, list) and len(own) == len(mask[0]) for own in mask)
        return None if is_matrix else list(mask)

    def _numbers(self, mask: Any) -> NDArray[Any]:
        try:
            values = np.asarray(mask)
        except ValueError:  # ragged
            values = np.asarray(None)
        if values.dtype.kind not in "biuf":
            raise GameError(f"The action mask {reprlib.repr(mask)} is not an array of 0 and 1 that fits {self.space}.")
        return values

    def _by_switch(self, values: NDArray[Any]) -> Flags:
        """Read Gymnasium's mask for MultiBinary, where 0 forces a switch off, 1 forces it on and 2 allows both."""
        if values.dtype == np.bool_ or not np.isin(values, (0, 1, 2)).all():
            raise GameError(
                f"The action mask {reprlib.repr(values.tolist())} for {self.space} is ambiguous. Give integers as "
                "Gymnasium does: 0 forces a switch off, 1 forces it on, and 2 leaves the choice."
            )
        return _combined([np.array([value != 1, value != 0]) for value in values.ravel()])


def _children_of(space: Any) -> list[Any]:
    """Return the spaces directly inside this space. The children of an array space are its rows."""
    if isinstance(space, spaces.Discrete):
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
    elif isinstance(space, spaces.Box) and space.low.dtype.kind in "biu" and space.is_bounded():
        choices = space.high.astype(np.int64) - space.low + 1
        starts = space.low.astype(np.int64)
    else:
        kind = "continuous actions" if isinstance(space, spaces.Box) else f"the actions {space}"
        raise InputError(f"{kind}, and only those made of discrete parts are supported.")
    return [
        spaces.MultiDiscrete(count, start=start) if np.ndim(count) else spaces.Discrete(int(count), start=int(start))
        for count, start in zip(np.atleast_1d(choices), np.atleast_1d(starts), strict=True)
    ]


def _combined(flags: list[Flags]) -> Flags:
    """Return the joint mask of the parts' masks: a combination is allowed if each of its parts is allowed."""
    return functools.reduce(lambda left, right: np.logical_and.outer(left, right).ravel(), flags)
