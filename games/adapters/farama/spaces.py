"""Reads one seat's Gymnasium spaces as an observation array and league's actions."""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.factories import OLD_GYM
from league.games.adapters.farama.actions import Actions
from league.games.adapters.farama.structure import leaves_of, padded_space, padded_value
from league.games.protocol import Flags

_OBSERVATION_KEYS = ("observation", "observations", "obs")  # beside a mask: PettingZoo's, RLlib's and Tianshou's
_MASK_METHODS = ("action_masks", "action_mask", "valid_action_mask")
_LIKE_A_MASK = re.compile(r"(.*_)?(masks?|(legal|valid|avail|available|allowed)_?(actions|moves))", re.IGNORECASE)


@dataclass
class Notes:
    """What play has revealed about a game's environments, for the conformance check and the game's description."""

    warnings: dict[str, None] = field(default_factory=dict)  # in order, each once
    mask_source: str | None = None
    has_moved: bool = False

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None


@dataclass(frozen=True)
class Conventions:
    """How spaces are read, and how masks are found."""

    mask_form: str | None
    is_first_version: bool  # adapter version 1 read only the key `action_mask`, as one flag for each combination
    warn: Callable[[str], None]
    most_listed: int  # An action's parts are chosen separately if they have more combinations than this.
    max_units: int  # the rows to which a `Sequence` is padded

    def mask_key(self, holder: Any) -> str | None:
        """Return the key that holds the mask in an observation, an observation space or an info, if any.

        Tianshou's key `mask` could name any kind of mask, so that key counts only beside a key such as `obs`.
        """
        if not isinstance(holder, dict | Mapping) or not holder:
            return None
        keys = holder.keys()
        if self.is_first_version:
            return "action_mask" if "action_mask" in keys else None
        if "mask" in keys and len(rest := keys - {"mask", "agent_id"}) == 1 and rest <= set(_OBSERVATION_KEYS):
            return "mask"
        return "action_mask" if "action_mask" in keys else "action_masks" if "action_masks" in keys else None

    def mask_method(self, env: Any, has_agents: bool) -> tuple[str, Any, bool] | None:
        """Find the environment's mask method. Return its name, the method and whether it takes the agent.

        Wrappers may hide the method, so each layer is searched.
        """
        while env is not None and not self.is_first_version:
            for name in _MASK_METHODS:
                if callable(inspect.getattr_static(env, name, None)):  # a property may fail before the first reset
                    method = getattr(env, name)
                    parameters = list(inspect.signature(method).parameters.values())
                    takes_agent = has_agents and any("agent" in each.name for each in parameters[:1])
                    if all(each.default is not each.empty for each in parameters[takes_agent:]):
                        return name, method, takes_agent
            env = vars(env).get("env")
        return None


class SeatSpaces:
    """One seat's observation and action spaces, which convert and check what the environment gives that seat."""

    def __init__(self, seat: str, observation: Any, actions: Actions, conventions: Conventions) -> None:
        self.actions = actions
        self._seat = seat
        self._declared = observation
        self._conventions = conventions
        self.mask_key = conventions.mask_key(observation)
        unseen = {self.mask_key, "agent_id"} if self.mask_key == "mask" else {self.mask_key}
        self._keys = [key for key in observation if key not in unseen] if isinstance(observation, spaces.Dict) else None
        parts = [observation] if self._keys is None else [observation[key] for key in self._keys]
        self._unpadded: Any = parts[0] if len(parts) == 1 else spaces.Tuple(parts)
        self._is_padded = not self._unpadded.is_np_flattenable
        self._space = padded_space(self._unpadded, conventions.max_units)
        if not parts or not self._space.is_np_flattenable:
            raise InputError(f"{seat} observes {observation}, which has no fixed size.")
        named = self._space if self._keys is None else spaces.Dict([(key, observation[key]) for key in self._keys])
        self.leaves = leaves_of(padded_space(named, conventions.max_units))  # in the order in which they are flattened
        self.named_space = self._space if len(parts) == 1 else padded_space(named, conventions.max_units)
        self._is_array = isinstance(self._space, spaces.Box | spaces.MultiBinary)
        self.shape: tuple[int, ...] = (
            tuple(self._space.shape or ()) if self._is_array else (spaces.flatdim(self._space),)
        )
        self._plain_shape = self.shape if self._is_array and not self._is_padded and self._keys is None else None
        self.is_uint8 = self._is_array and self._space.dtype == np.uint8

    def array(self, given: Any) -> NDArray[Any]:
        """Return an observation as an array of the declared shape, without its mask."""
        if type(given) is np.ndarray and given.shape == self._plain_shape and given.dtype.kind in "biuf":
            return given
        try:
            observation = self._unmasked(given)
            if self._is_padded:
                observation = padded_value(self._unpadded, observation, self._conventions.max_units)
            array = np.asarray(observation if self._is_array else spaces.flatten(self._space, observation))
        except (LookupError, TypeError, ValueError) as error:
            raise GameError(f"{self._told(given)}, which does not fit {self._declared}: {error!r}.") from None
        if array.dtype.kind not in "biuf":
            raise GameError(f"{self._told(given)}, where numbers that fit {self._declared} were expected.")
        if array.shape != self.shape:
            if array.shape or self.shape != (1,):
                raise GameError(f"{self._seat}'s observation has shape {array.shape}, but {self.shape} was declared.")
            return array[None]
        return array

    def named_value(self, given: Any) -> Any:
        """Return an observation as a member of `named_space`, which has no mask and pads any `Sequence`."""
        value = padded_value(self._unpadded, self._unmasked(given), self._conventions.max_units)
        return dict(zip(self._keys, value, strict=True)) if self._keys and len(self._keys) > 1 else value

    def allowed(self, mask: Any) -> Flags:
        """Return a flag for each of the seat's actions, from a mask in the environment's own form."""
        if self._conventions.is_first_version and isinstance(mask, list | np.ndarray):
            mask = np.asarray(mask, np.bool_)
        try:
            return self.actions.allowed(mask)
        except GameError as error:
            raise type(error)(str(error).replace("The action mask", f"{self._seat}'s action mask")) from None

    def outside(self, given: Any) -> str | None:
        """Return a warning if some value of the observation is outside the declared bounds."""
        if _within(self._unpadded, self._unmasked(given)):
            return None
        return f"{self._seat} observed {reprlib.repr(given)}, which is outside {self._declared}."

    def _unmasked(self, given: Any) -> Any:
        if self._keys is not None and (isinstance(given, Mapping) or len(self._keys) > 1):
            if isinstance(given, Mapping) and self._keys[0] not in given and self._conventions.mask_key(given):
                given = _beside_the_mask(given)
            parts = tuple(given[key] for key in self._keys)
            return parts[0] if len(parts) == 1 else parts
        return _beside_the_mask(given) if self._conventions.mask_key(given) else given

    def _told(self, given: Any) -> str:
        if isinstance(given, spaces.Space):
            return f"{self._seat}'s observation is not a value but the space {given}"
        return f"{self._seat}'s observation is the {type(given).__name__} {reprlib.repr(given)}"


def unread_masks(env: Any, observation: Any, info: Any) -> list[str]:
    """Return the keys and attributes whose names suggest an action mask."""
    holders = {"observation[{!r}]": observation, "info[{!r}]": info}
    names = {
        form: [key for key, value in holder.items() if value is not None]
        for form, holder in holders.items()
        if isinstance(holder, Mapping)
    }
    names["its attribute {}"] = [name for name in dir(env.unwrapped) if not name.startswith("_")]
    return [form.format(name) for form, own in names.items() for name in own if _LIKE_A_MASK.fullmatch(str(name))]


def is_old_gym(thing: Any) -> bool:
    """Return whether an object comes from the old `gym` package, and not from Gymnasium."""
    return any(base.__module__.partition(".")[0] == "gym" for base in type(thing).__mro__)


def check_is_space(space: Any, what: str) -> None:
    """Raise InputError unless this is one of Gymnasium's spaces."""
    if is_old_gym(space):
        raise InputError(f"{what} is from {OLD_GYM}")
    if not isinstance(space, spaces.Space):
        several = " Several players need PettingZoo's API." if isinstance(space, Mapping | list) else ""
        raise InputError(f"{what} should be one of gymnasium.spaces, and is {reprlib.repr(space)}.{several}")


def _beside_the_mask(given: Mapping[str, Any]) -> Any:
    """Return the observation from a dict of an observation and a mask that the space does not declare."""
    return given[next((key for key in _OBSERVATION_KEYS if key in given), "observation")]


def _within(space: Any, value: Any) -> bool:
    """Return whether a value is within a space's bounds. Unlike `Space.contains`, this ignores the dtype."""
    if isinstance(space, spaces.Dict):
        return all(_within(space[key], value[key]) for key in space)
    if isinstance(space, spaces.Tuple):
        return all(map(_within, space, value))
    low: Any
    high: Any
    if isinstance(space, spaces.Box):
        low, high = space.low - 1e-5, space.high + 1e-5
    elif isinstance(space, spaces.Discrete):
        low, high = space.start, space.start + space.n - 1
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start, space.start + space.nvec - 1
    elif isinstance(space, spaces.MultiBinary):
        low, high = 0, 1
    else:
        return True
    values = np.reshape(value, space.shape)
    return bool(np.all((low <= values) & (values <= high)))
