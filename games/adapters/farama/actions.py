"""Reads the masks of an action space, and converts its actions, as one numbered list or as separate parts."""

import functools
import itertools
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.actions import as_values, has_choice, random_actions
from league.games.adapters.farama.encoding import Encoding
from league.games.checks import MAX_ACTIONS
from league.games.protocol import Action, Flags, GameSpec

MASK_FORMS = ("parts", "joint")
_DECLARE = "Add the parameter mask_form='parts' or mask_form='joint' to the game's name."
_READ_AS_PARTS = (
    "Its action mask has the length both of the parts' masks end to end and of one flag for each combination. "
    f"It was read as the parts' masks, which allowed nothing that the other reading forbids. {_DECLARE}"
)


class JointMask(GameError):
    """A mask with a flag for each combination, given to actions whose parts are chosen separately."""


class Actions:
    """An action space as one numbered list of its parts' combinations, in C order: the last part varies fastest."""

    def __init__(self, encoding: Encoding, mask_form: str | None, warn: Callable[[str], None]) -> None:
        """`mask_form` says how to read a mask whose length fits both forms.

        A "parts" mask is the parts' masks end to end. A "joint" mask has one flag for each combination.
        """
        self.space, self.encoding = encoding.space, encoding
        self._mask_form = mask_form
        self._warn = warn
        self._children = [Actions(child, mask_form, warn) for child in encoding.children]
        self._parts = encoding.choices
        self.count = encoding.combinations  # the length of a mask

    def action(self, action: Action) -> Any:
        """Return one of league's actions in the form that the environment takes."""
        return self.encoding.numbered(action)

    def own(self, action: Any) -> Action:
        """The reverse of `action`."""
        return self.encoding.number_of(action)

    def first(self) -> Any:
        """Return the action that Gymnasium samples under a mask that allows nothing."""
        return self.encoding.decode(itertools.repeat(0), itertools.repeat(0.0))

    def has_choice(self, flags: Flags) -> bool:
        return bool(flags.any())

    def random(self, flags: Flags, random: np.random.Generator) -> Action:
        return int(random.choice(np.flatnonzero(flags)))

    def allowed(self, mask: Any) -> Flags:
        """Return a flag for each action, from a mask in any form that Gymnasium, SB3, RLlib or Tianshou uses."""
        if mask is None:
            return self._unrestricted
        if (own_masks := self._by_child(mask)) is not None:
            each = [child.allowed(own) for child, own in zip(self._children, own_masks, strict=True)]
            return np.concatenate(each) if isinstance(self.space, spaces.OneOf) else self._joined(each)
        values = self._numbers(mask)
        if isinstance(self.space, spaces.MultiBinary) and values.shape == self.space.shape:
            return self._by_switch(values)
        if values.dtype != np.bool_ and ((values != 0) & (values != 1)).any():
            raise GameError(
                f"The action mask {reprlib.repr(values.tolist())} has values other than 0 and 1. A mask has a 1 for "
                "each legal action and a 0 for each other one, and is not a list of the actions' numbers or logits."
            )
        return self._from_array(values.ravel().astype(np.bool_), values)

    def _joined(self, flags: list[Flags]) -> Flags:
        return _combined(flags)

    def _from_array(self, flags: Flags, values: NDArray[Any]) -> Flags:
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
        return self._joined([np.array([value != 1, value != 0]) for value in values.ravel()])


class SeparateActions(Actions):
    """An action space whose parts are chosen separately, since some are continuous or they have many combinations."""

    def __init__(
        self, encoding: Encoding, factors: Sequence[int], continuous: int, warn: Callable[[str], None]
    ) -> None:
        """`factors` and `continuous` are the game's, which has room for the actions of every seat."""
        super().__init__(encoding, "parts", warn)
        if not isinstance(self.space, spaces.OneOf):
            self._children = [
                SeparateActions(child, child.choices, child.continuous, warn) for child in encoding.children
            ]
        self._spec = GameSpec(seats=(), observation_shape=(), factors=tuple(factors), continuous=continuous)
        self.count = self._spec.actions
        starts = np.cumsum([0, *factors])
        own = [start + np.arange(size) for start, size in zip(starts, self._parts, strict=False)]
        self.places = np.concatenate([np.zeros(0, np.int64), *own])  # of this seat's flags, in the game's mask
        self._spare = starts[len(self._parts) : -1]  # A choice that this seat lacks has one option.

    def action(self, action: Action) -> Any:
        count = len(self._spec.factors)
        return self.encoding.decode(map(int, action[:count]), iter(action[count:]))

    def own(self, action: Any) -> Action:
        chosen, reals = self.encoding.encode(action)
        spare_choices, spare_reals = len(self._spec.factors) - len(chosen), self._spec.continuous - len(reals)
        return *chosen, *[0] * spare_choices, *reals, *[0] * spare_reals

    def has_choice(self, flags: Flags) -> bool:
        return bool(has_choice(self._spec, flags[None])[0])

    def random(self, flags: Flags, random: np.random.Generator) -> Action:
        return as_values(random_actions(self._spec, flags[None], random))[0]

    def allowed(self, mask: Any) -> Flags:
        if mask is None or not self._parts:
            return self._unrestricted
        return self._placed(super().allowed(mask))

    @functools.cached_property
    def _unrestricted(self) -> Flags:
        return self._placed(True)

    def _placed(self, own: Flags | bool) -> Flags:
        flags = np.zeros(self.count, np.bool_)
        flags[self.places], flags[self._spare] = own, True
        return flags

    def _joined(self, flags: list[Flags]) -> Flags:
        return np.concatenate(flags)

    def _from_array(self, flags: Flags, values: NDArray[Any]) -> Flags:
        if flags.size != sum(self._parts):
            kind = JointMask if flags.size == self.encoding.combinations else GameError
            raise kind(
                f"The action mask has shape {values.shape}, but {self.space} needs {sum(self._parts)} flags: the masks "
                "of its discrete parts end to end."
            )
        return flags


def actions_by_seat(
    action_spaces: Mapping[str, Any], most_listed: int, mask_form: str | None, warn: Callable[[str], None]
) -> list[Actions]:
    """List each seat's combinations, unless some seat has continuous actions or more than `most_listed` of them."""
    encodings = []
    for seat, space in action_spaces.items():
        try:
            encodings.append(Encoding(space))
        except InputError as error:
            raise InputError(f"{seat} has {error}") from None
    if not any(each.continuous or (len(each.choices) > 1 and each.combinations > most_listed) for each in encodings):
        listed = [Actions(each, mask_form, warn) for each in encodings]
        _check_size(max(each.count for each in listed))
        return listed
    factors, continuous = shared_form(encodings)
    _check_size(sum(factors))
    return [SeparateActions(each, factors, continuous, warn) for each in encodings]


def shared_form(encodings: Sequence[Encoding]) -> tuple[tuple[int, ...], int]:
    """Return the factors and the number of continuous values that have room for each of these."""
    factors = tuple(map(max, itertools.zip_longest(*(each.choices for each in encodings), fillvalue=1)))
    return factors, max(each.continuous for each in encodings)


def _check_size(flags: int) -> None:
    if flags > MAX_ACTIONS:
        raise InputError(f"it has {flags:,} actions, past the size limit of {MAX_ACTIONS:,}.")


def _combined(flags: list[Flags]) -> Flags:
    """Return the joint mask of the parts' masks: a combination is allowed if each of its parts is allowed."""
    return functools.reduce(lambda left, right: np.logical_and.outer(left, right).ravel(), flags)
