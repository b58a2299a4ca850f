"""One seat's Gymnasium spaces as the named arrays of an exported model."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from league.games.adapters.farama.actions import SeparateActions
from league.games.adapters.farama.encoding import Encoding, is_continuous
from league.games.adapters.farama.spaces import SeatSpaces
from league.games.adapters.layouts import Layout
from league.games.native import Input, NativeForm, Output
from league.games.protocol import Arrays, GameSpec, Numbers


class EnvironmentForm(NativeForm):
    """An array is named by its keys, as in `observation.board` and `action.throttle`."""

    def __init__(self, spec: GameSpec, own: SeatSpaces, layout: Layout, has_masks: bool) -> None:
        super().__init__(spec)
        self._own, actions = own, own.actions
        self.inputs = [_input(name, space) for name, space, _ in _leaves("observation", own.named_space)]
        self.sources, self.marks_seat = layout.sources(math.prod(own.shape)), spec.seat_marks
        places = actions.places if isinstance(actions, SeparateActions) else np.arange(actions.count)
        self.mask_places, self.unrestricted = places if has_masks else places[:0], actions.allowed(None)
        self.choices = tuple(actions.encoding.choices)
        self.outputs = [_output(name, space) for name, space, _ in _leaves("action", actions.space)]

    def arrays_of(self, observation: Any, seat: int) -> Arrays:
        leaves = _leaves("observation", self._own.named_space, self._own.named_value(observation))
        return {
            name: np.asarray(value if _is_array(space) else spaces.flatten(space, value)).reshape(each.shape)
            for (name, space, value), each in zip(leaves, self.inputs, strict=True)
        }

    def values_of(self, action: Any) -> Numbers:
        leaves = _leaves("action", self._own.actions.space, action)
        arrays = [
            Encoding(space).number_of(own) if isinstance(space, spaces.OneOf) else own for _, space, own in leaves
        ]
        return np.concatenate([np.ravel(each) for each in arrays], dtype=np.float64)


def _leaves(name: str, space: Any, value: Any = None) -> Iterator[tuple[str, Any, Any]]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield name, space, value
        return
    for key, own in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from _leaves(f"{name}.{key}", own, None if value is None else value[key])


def _is_array(space: Any) -> bool:
    return isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete)


def _input(name: str, space: Any) -> Input:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = space.n if isinstance(space, spaces.Discrete) else space.nvec
        return Input(
            name, np.shape(sizes), "int64", *(np.ravel(each).astype(np.int64) for each in (sizes, space.start))
        )
    if not _is_array(space):
        return Input(name, (spaces.flatdim(space),), "float32")
    return Input(name, tuple(map(int, space.shape)), "uint8" if space.dtype == np.uint8 else "float32")


def _output(name: str, space: Any) -> Output:
    if is_continuous(space):
        return Output(name, space.shape, box=Encoding(space).range)
    starts = space.low if isinstance(space, spaces.Box) else getattr(space, "start", np.zeros(space.shape or ()))
    return Output(name, np.shape(starts), np.asarray(starts).astype(np.int64))
