"""A Gymnasium or PettingZoo environment behind the `Game` protocol."""

import contextlib
import dataclasses
import functools
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Self

import gymnasium
import numpy as np
import pettingzoo
from numpy.typing import NDArray
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from league.errors import GameError, InputError
from league.games.adapters.farama import display, searching
from league.games.adapters.farama.actions import MASK_FORMS, JointMask, SeparateActions, shared_form
from league.games.adapters.farama.aec import AECEnvironment
from league.games.adapters.farama.batch import EnvironmentBatch
from league.games.adapters.farama.environments import GymnasiumEnvironment, RunningEnvironment
from league.games.adapters.farama.inspection import MoveInspector, find_state, sample_observations
from league.games.adapters.farama.native import EnvironmentForm
from league.games.adapters.farama.parallel import ParallelEnvironment
from league.games.adapters.farama.spaces import Conventions, Notes
from league.games.adapters.farama.structure import find_parts
from league.games.adapters.layouts import Layout, axes_of_first_version, guess_axes
from league.games.checks import MAX_ACTIONS
from league.games.declarations import Declarations
from league.games.native import NativeForm
from league.games.protocol import HIDDEN, Action, Flags, Game, GameSpec, Observations, Part, full_mask

_ADAPTER_VERSION = 3
_MOST_LISTED = 1024  # A list of combinations can express any policy and any mask, but its cost grows with its length.


@dataclass(frozen=True)
class Options:
    """The parameters in a game's name that league handles itself, and does not pass to the environment."""

    frame_stack: int = 0  # 0 leaves it to `EnvironmentGame._frames`
    action_repeat: int = 1
    max_moves: int = 100_000  # an environment with no limit of its own would never finish an evaluation
    max_units: int = 32  # in a `Sequence` of an observation
    mask_form: str | None = None

    @classmethod
    def take_from(cls, parameters: dict[str, Any]) -> Self:
        """Remove the options from `parameters`, check them and return them."""
        given = {field.name: parameters.pop(field.name) for field in fields(cls) if field.name in parameters}
        for key, value in given.items():
            if key == "mask_form":
                if value not in MASK_FORMS:
                    raise InputError(f"mask_form must be {' or '.join(map(repr, MASK_FORMS))}, not {value!r}.")
            elif type(value) is not int or value < 1:
                raise InputError(f"{key} must be a whole number from 1, not {value!r}.")
        return cls(**given)


class EnvironmentGame(Game):
    """A game made from a factory of environments.

    Environments declare less than training needs. Whatever their `metadata` leaves out is guessed, and listed in
    `spec.inferred`.
    """

    stepped_in_python = True

    def __init__(
        self,
        name: str,
        first: Any,
        make: Callable[..., Any],
        options: Options,
        declared: Declarations,
        stored: GameSpec | None,
    ) -> None:
        """Read the spec from `first`, an environment that `make` returned, and then close that environment.

        `make` may take a `render_mode`. `stored` is the spec of a run or checkpoint whose networks must still fit the
        game.
        """
        self._make = make
        self.options = options
        self.notes = Notes()
        self._version = stored.adapter_version if stored else _ADAPTER_VERSION
        is_first_version = self._version == 1
        mask_form = "joint" if is_first_version else options.mask_form
        is_listed = stored.is_discrete if stored else mask_form == "joint"
        most_listed = MAX_ACTIONS if is_listed else _MOST_LISTED
        self._conventions = Conventions(mask_form, is_first_version, self.notes.warn, most_listed, options.max_units)
        self._metadata = getattr(first, "metadata", None) or {}
        self._inspector = MoveInspector(self.notes)
        self._keeps_secrets: bool | None = None
        try:
            self._read(
                name, self._wrap(first) if stored else self._wrap_first(first), declared.over(self._metadata), stored
            )
        except InputError as error:
            raise InputError(f"league cannot train {name}: {error}") from None
        finally:
            first.close()

    def _wrap_first(self, env: Any) -> RunningEnvironment:
        """A mask with a flag for each combination needs the combinations listed, however many they are."""
        environment = self._wrap(env)
        if isinstance(environment.spaces[0].actions, SeparateActions):
            try:
                sample_observations(environment)
            except JointMask:
                self._conventions = dataclasses.replace(self._conventions, most_listed=MAX_ACTIONS)
                return self._wrap(env)
        return environment

    def _parts(
        self, environment: RunningEnvironment, layout: Layout, declared: Declarations, actions: int
    ) -> tuple[Part, ...]:
        """Return the structure inside one frame of a flat observation, if every seat's has the same."""
        first, *others = self.spaces
        if layout.kind != "flat" or any(own.leaves != first.leaves for own in others):
            return ()

        def sample() -> NDArray[Any]:
            return np.reshape(sample_observations(environment), (-1, math.prod(first.shape)))

        return find_parts(first.leaves, declared.structure, actions, sample)

    def _frames(self, frame: Layout, parts: tuple[Part, ...], is_real_time: bool) -> int:
        """One picture does not show motion, so a real-time game's gets the one before, unless it is a stack already."""
        planes = [frame.shape[0]] if frame.kind == "pixels" else []
        planes += [part.planes_first[0] for part in parts if part.kind == "pixels"]
        return 2 if is_real_time and any(each in (1, 3) for each in planes) else 1

    def _read(
        self, name: str, environment: RunningEnvironment, declared: Declarations, stored: GameSpec | None
    ) -> None:
        """Set `spaces`, `layout` and `spec` from an environment and from what was declared or stored."""
        self.spaces = environment.spaces
        seats = environment.names
        several = len(seats) > 1
        shapes = [own.shape for own in self.spaces]
        actions = max(own.actions.count for own in self.spaces)
        has_axes = len(set(shapes)) == 1 and len(shapes[0]) == 3
        if not has_axes:
            axes = ""
        elif stored:
            axes = stored.axes or axes_of_first_version(shapes[0])
        else:
            axes = declared.axes or guess_axes(shapes[0], actions, lambda: sample_observations(environment))
        sides = declared.sides(seats, alike=[(own.shape, own.actions.count) for own in self.spaces], stored=stored)
        marked = stored.seat_marks if stored else several
        is_uint8 = all(own.is_uint8 for own in self.spaces)
        simultaneous = isinstance(environment, ParallelEnvironment) or self._metadata.get("is_parallelizable", False)
        self._is_simultaneous, self._is_declared_open = several and simultaneous, declared.hidden_information is False
        frame = Layout(shapes, is_uint8, 0, 1, axes)
        parts = () if stored else self._parts(environment, frame, declared, actions)
        frames = stored.frames if stored else self._frames(frame, parts, simultaneous or not several)
        frames = self.options.frame_stack or frames
        self.layout = Layout(shapes, is_uint8, len(seats) if marked else 0, frames, axes)
        hidden = declared.hidden_information
        if hidden is None:
            hidden = stored.hidden_information if stored else simultaneous
        encodings, is_listed = (
            [own.actions.encoding for own in self.spaces],
            not isinstance(self.spaces[0].actions, SeparateActions),
        )
        factors, continuous = shared_form(encodings)
        is_combined = is_listed and len(factors) > 1 and all(tuple(each.choices) == factors for each in encodings)
        parts = stored.parts if stored else self.layout.in_each_frame(parts)
        state_size, self._has_own_state = 0, False
        if several and (not stored or stored.state_size):
            state_size, self._has_own_state = find_state(environment)
        guessed = {
            "structure": bool(parts) and not declared.structure,
            **dict.fromkeys(declared.missing("teams", "networks", "zero_sum", "hidden_information"), several),
            "axes": has_axes and not declared.axes,
            "masks": not (self.options.mask_form or all(own.mask_key for own in self.spaces)),
        }
        self.spec = GameSpec(
            name=name,
            seats=seats,
            observation_shape=self.layout.shape,
            observation_dtype=self.layout.dtype,
            layout=self.layout.kind,
            axes=axes,
            actions=actions,
            factors=() if is_listed else factors,
            continuous=continuous,
            combinations=factors if is_combined else (),
            parts=parts,
            state_size=state_size,
            cooperative=several and bool(declared.cooperative) and not declared.zero_sum,
            winning_return=declared.winning_return,
            zero_sum=several and bool(declared.zero_sum),
            hidden_information=several and bool(hidden),
            seat_marks=marked,
            sides=sides,
            teams=declared.team_numbers(seats),
            frames=frames,
            inferred=tuple(key for key, applies in guessed.items() if applies),
            adapter_version=self._version,
        )

    def batch(self, size: int) -> EnvironmentBatch:
        return self._batch(size, self._new_environment)

    def checking_batch(self, size: int) -> EnvironmentBatch:
        return self._batch(size, self._new_environment, self._inspector.before_move)

    def rendering_batch(self) -> EnvironmentBatch:
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        mode = next((each for each in ("ansi", "rgb_array") if each in self._metadata.get("render_modes", [])), None)
        if mode == "ansi" or (mode and display.can_draw()):
            with contextlib.suppress(TypeError):  # a user's factory need not take render_mode
                return self._batch(1, lambda: self._wrap(self._make(render_mode=mode)))
        return self.batch(1)

    def rendering_keeps_secrets(self) -> bool:
        if self._keeps_secrets is None:
            self._keeps_secrets = display.rendering_keeps_secrets(self)
        return self._keeps_secrets

    def why_no_search(self) -> str | None:
        if self._is_simultaneous:
            return "its moves are simultaneous"
        return HIDDEN if self.spec.hidden_information else self._why_no_copies

    @functools.cached_property
    def _why_no_copies(self) -> str | None:
        return searching.why_no_search(self, self._is_declared_open)

    def describe_observation(self) -> str:
        source = "The observation less its action mask (through gymnasium.spaces.flatten, unless it is one array)"
        return self.layout.describe(source)

    def native_form(self, seat: int | None) -> NativeForm:
        first = self.spaces[0]
        if seat is None and any(
            (own.named_space, own.actions.space) != (first.named_space, first.actions.space) for own in self.spaces
        ):
            raise InputError(f"The seats' spaces differ, so give --seat: one of {', '.join(self.spec.seats)}.")
        return EnvironmentForm(self.spec, self.spaces[seat or 0], self.layout, self.mask_source() is not None)

    def mask_source(self) -> str | None:
        if not self.notes.has_moved:
            with contextlib.closing(self._make()) as env:
                sample_observations(self._wrap(env))
        return self.notes.mask_source

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        own = self.spaces[seat]
        if mask is None and (key := self._conventions.mask_key(observation)):
            mask = observation[key]
        try:
            array = own.array(observation)
            allowed = own.allowed(mask)
        except GameError as error:
            raise InputError(str(error)) from None
        return self.layout.arrange(array[None], [seat])[0], full_mask(allowed, own.actions.count, self.spec.actions)

    def lacks_mask(self, observation: Any) -> bool:
        return not self._conventions.mask_key(observation) and self.mask_source() is not None

    def suspicions(self) -> list[str]:
        return [*self._inspector.verdict(self.spec.name), *self.notes.warnings]

    def library_action(self, action: Action, seat: int) -> Any:
        return self.spaces[seat].actions.action(action)

    def own_action(self, action: Any, seat: int) -> Action:
        return self.spaces[seat].actions.own(action)

    def _batch(
        self,
        size: int,
        new_environment: Callable[[], RunningEnvironment],
        before_move: Callable[[RunningEnvironment, int], None] | None = None,
    ) -> EnvironmentBatch:
        return EnvironmentBatch(
            self.spec,
            self.layout,
            self.options.max_moves,
            self._has_own_state,
            self.notes,
            size,
            new_environment,
            before_move,
        )

    def _new_environment(self) -> RunningEnvironment:
        return self._wrap(self._make())

    def _wrap(self, env: Any) -> RunningEnvironment:
        if isinstance(env, turn_based_aec_to_parallel_wrapper):  # this wrapper only disguises a game of turns
            env = env.aec_env
        driver = environment_class(env)
        assert driver, "the registry has checked that this is an environment"
        return driver(env, self.options.action_repeat, self._conventions, self.notes)


def environment_class(env: Any) -> type[RunningEnvironment] | None:
    """Return the class that drives this environment's API, or None if `env` is not an environment."""
    classes = {
        pettingzoo.ParallelEnv: ParallelEnvironment,
        pettingzoo.AECEnv: AECEnvironment,
        gymnasium.Env: GymnasiumEnvironment,
    }
    return next((driver for base, driver in classes.items() if isinstance(env, base)), None)
