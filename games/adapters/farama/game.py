"""An environment as a game, and a list of them as a batch."""

import contextlib
import io
import os
import weakref
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from league.errors import GameError, InputError
from league.games.adapters.farama.actions import MASK_FORMS
from league.games.adapters.farama.environments import ParallelTable, Table, table_kind
from league.games.adapters.farama.spaces import Conventions, Notes, unread_masks
from league.games.adapters.layouts import Layout, axes_of_first_version, guess_axes, stack_frames
from league.games.deadline import Deadline
from league.games.declarations import Declarations
from league.games.protocol import Flags, Game, GameBatch, GameSpec, Integers, Observations, Step, full_mask

_ADAPTER_VERSION = 2
_MASK_ADVICE = "If some actions are illegal, give info['action_mask'], with a 0 or a 1 for each action."
_GLANCE_MOVES, _GLANCE_SECONDS, _LOAD = 10, 1.0, 8


@dataclass(frozen=True)
class Options:
    """The parameters that are ours, and do not reach the environment."""

    frame_stack: int = 1
    action_repeat: int = 1
    max_moves: int = 100_000  # an environment with no limit of its own would never finish an evaluation
    mask_form: str | None = None

    @classmethod
    def take_from(cls, parameters: dict[str, Any]) -> Self:
        given = {field.name: parameters.pop(field.name) for field in fields(cls) if field.name in parameters}
        for key, value in given.items():
            if key == "mask_form":
                if value not in MASK_FORMS:
                    raise InputError(f"mask_form must be {' or '.join(map(repr, MASK_FORMS))}, not {value!r}.")
            elif type(value) is not int or value < 1:
                raise InputError(f"{key} must be a whole number from 1, not {value!r}.")
        return cls(**given)


class EnvironmentGame(Game):
    """Environments declare less than we need. What their `metadata` leaves out is listed in `spec.inferred`."""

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
        """`first` is an environment from `make`, which takes a `render_mode` if it can. It is closed here."""
        self._make, self.options, self.notes = make, options, Notes()
        self._version = stored.adapter_version if stored else _ADAPTER_VERSION
        is_first = self._version == 1
        self._conventions = Conventions("joint" if is_first else options.mask_form, is_first, self.notes.warn)
        self._metadata = getattr(first, "metadata", None) or {}
        self._watch = _Watch(self.notes)
        try:
            self._read(name, self._table(first), declared.over(self._metadata), stored)
        except InputError as error:
            raise InputError(f"league cannot train {name}: {error}") from None
        finally:
            first.close()

    def _read(self, name: str, table: Table, declared: Declarations, stored: GameSpec | None) -> None:
        self.spaces, seats = table.spaces, table.names
        several, shapes = len(seats) > 1, [own.shape for own in self.spaces]
        actions, has_axes = max(own.actions.count for own in self.spaces), len(set(shapes)) == 1 and len(shapes[0]) == 3
        if not has_axes:
            axes = ""
        elif stored:
            axes = stored.axes or axes_of_first_version(shapes[0])
        else:
            axes = declared.axes or guess_axes(shapes[0], actions, lambda: _glance(table))
        sides = declared.sides(seats, alike=[(own.shape, own.actions.count) for own in self.spaces], stored=stored)
        marked = stored.seat_marks if stored else several
        is_uint8 = all(own.is_uint8 for own in self.spaces)
        self.layout = Layout(shapes, is_uint8, len(seats) * marked, self.options.frame_stack, axes)
        simultaneous = isinstance(table, ParallelTable) or self._metadata.get("is_parallelizable", False)
        hidden = declared.hidden_information
        if hidden is None:
            hidden = stored.hidden_information if stored else simultaneous
        guessed = {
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
            zero_sum=several and bool(declared.zero_sum),
            hidden_information=several and bool(hidden),
            seat_marks=marked,
            sides=sides,
            teams=declared.team_numbers(seats),
            frames=self.options.frame_stack,
            inferred=tuple(key for key, applies in guessed.items() if applies),
            adapter_version=self._version,
        )

    def batch(self, size: int) -> "EnvironmentBatch":
        return EnvironmentBatch(self, size, self._new_table)

    def checking_batch(self, size: int) -> "EnvironmentBatch":
        return EnvironmentBatch(self, size, self._new_table, self._watch.before_move)

    def rendering_batch(self) -> "EnvironmentBatch":
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        mode = next((each for each in ("ansi", "rgb_array") if each in self._metadata.get("render_modes", [])), None)
        if mode:
            with contextlib.suppress(TypeError):  # a user's factory need not take it
                return EnvironmentBatch(self, 1, lambda: self._table(self._make(render_mode=mode)))
        return self.batch(1)

    def describe_observation(self) -> str:
        source = "The observation less its action mask (through gymnasium.spaces.flatten, unless it is one array)"
        return self.layout.describe(source)

    def mask_source(self) -> str | None:
        if not self.notes.has_moved:
            with contextlib.closing(self._make()) as env:
                _glance(self._table(env))
        return self.notes.mask_source

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        own = self.spaces[seat]
        if mask is None and (key := self._conventions.mask_key(observation)):
            mask = observation[key]
        try:
            array, allowed = own.array(observation), own.allowed(mask)
        except GameError as error:
            raise InputError(str(error)) from None
        return self.layout.arrange(array[None], [seat])[0], full_mask(allowed, own.actions.count, self.spec.actions)

    def lacks_mask(self, observation: Any) -> bool:
        return not self._conventions.mask_key(observation) and self.mask_source() is not None

    def suspicions(self) -> list[str]:
        return [*self._watch.verdict(self.spec.name), *self.notes.warnings]

    def library_action(self, action: int, seat: int) -> Any:
        return self.spaces[seat].actions.action(action)

    def _new_table(self) -> Table:
        return self._table(self._make())

    def _table(self, env: Any) -> Table:
        if isinstance(env, turn_based_aec_to_parallel_wrapper):  # it only disguises the turns
            env = env.aec_env
        kind = table_kind(env)
        assert kind, "the registry has looked"
        return kind(env, self.options.action_repeat, self._conventions, self.notes)


class _Watch:
    """Looks at each move of a check for what is too slow to look for in training."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._outside: str | None = None
        self._unread: list[str] | None = None
        self._doubts: set[str | None] = set()

    def before_move(self, table: Table, seat: int) -> None:
        own, mask = table.spaces[seat], table.given_mask(seat)
        self._outside = self._outside or own.outside(table.seen[seat])
        self._doubts.add(own.actions.doubt(mask))
        if self._unread is None:
            self._unread = unread_masks(table.env, table.seen[seat], table.infos.get(seat))

    def verdict(self, name: str) -> list[str]:
        """The warnings. Raises if every mask was one that is easily meant otherwise."""
        if self._doubts and None not in self._doubts:
            raise InputError(f"The action mask of {name} never left a choice. {self._doubts.pop()}")
        warnings = [self._outside] if self._outside else []
        if self._unread and not self._notes.mask_source:
            warnings.append(f"No action mask is read, though it has {' and '.join(self._unread)}. {_MASK_ADVICE}")
        return warnings


class EnvironmentBatch(GameBatch):
    def __init__(
        self,
        game: EnvironmentGame,
        size: int,
        new_table: Callable[[], Table],
        before_move: Callable[[Table, int], None] | None = None,
    ) -> None:
        """All the environments are made now, on the caller's thread, since a constructor may need the main one."""
        self._game, self._spec, self._before_move = game, game.spec, before_move
        self._tables: list[Table] = []
        environments = contextlib.ExitStack()
        self._close = weakref.finalize(self, environments.close)  # also at exit, if nobody has called it
        for _ in range(size):
            self._tables.append(new_table())
            environments.callback(self._tables[-1].env.close)
        self._moves = [0] * size
        self._acted_on: list[dict[int, Observations]] = [{} for _ in range(size)]  # each seat's last stack of frames

    def close(self) -> None:
        self._close()

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            self._tables[game].reset(seed)
            self._moves[game], self._acted_on[game] = 0, {}
            if self._tables[game].seat is None:
                raise GameError(
                    f"{self._spec.name} has no agent left to move after reset(), which should set `agents` to a copy "
                    "of possible_agents: self.agents = list(self.possible_agents)."
                )

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._tables[game].seat for game in games.tolist()], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        observations = np.empty((len(games), *self._spec.observation_shape), self._spec.observation_dtype)
        masks = np.zeros((len(games), self._spec.actions), np.bool_)
        marks = len(self._spec.seats) * self._spec.seat_marks
        for row, (game, seat) in enumerate(zip(games.tolist(), seats.tolist(), strict=True)):
            table = self._tables[game]
            newest = self._game.layout.arrange(table.look(seat)[None], [seat])[0]
            observations[row] = stack_frames(newest, self._acted_on[game].get(seat), self._spec.frames, marks)
            masks[row, : table.spaces[seat].actions.count] = table.allowed(seat) if seat == table.seat else True
        return observations, masks

    def step(self, games: Integers, actions: Integers) -> Step:
        rewards = np.zeros((len(games), len(self._spec.seats)), np.float32)
        over, cut = np.zeros(len(games), np.bool_), np.zeros(rewards.shape, np.bool_)
        for row, (game, action) in enumerate(zip(games.tolist(), actions.tolist(), strict=True)):
            table = self._tables[game]
            assert table.seat is not None
            if self._before_move:
                self._before_move(table, table.seat)
            if self._spec.frames > 1:
                self._acted_on[game][table.seat] = self.observe(np.array([game]), np.array([table.seat]))[0][0]
            rewards[row] = _play(table, table.seat, action, self._game.notes)
            self._moves[game] += 1
            if table.seat is not None and self._moves[game] >= self._game.options.max_moves:
                table.cut_short()
            if table.seat is None:
                over[row], cut[row, list(table.truncated)] = True, True
        truncated = np.logical_or.reduce(cut, axis=1)
        return Step(rewards, terminated=over & ~truncated, truncated=truncated, truncated_seats=cut)

    def info(self, game: int) -> Mapping[str, Any]:
        """A key that several seats have is given for each of them, as `KEY/SEAT`."""
        infos = {seat: info for seat, info in sorted(self._tables[game].infos.items()) if isinstance(info, Mapping)}
        holders = Counter(key for info in infos.values() for key in info)
        return {
            f"{key}/{self._spec.seats[seat]}" if holders[key] > 1 else key: value
            for seat, info in infos.items()
            for key, value in info.items()
        }

    def render(self, game: int) -> str | NDArray[np.uint8] | None:
        env = self._tables[game].env
        rendering = env.render() if getattr(env, "render_mode", None) in ("ansi", "rgb_array") else None
        return rendering.getvalue() if isinstance(rendering, io.StringIO) else rendering


def _play(table: Table, seat: int, action: int, notes: Notes) -> Any:
    """The commonest reason for an environment to raise is an illegal move that no mask ruled out."""
    own = table.spaces[seat].actions.action(action)
    try:
        return table.play(own)
    except Exception as error:
        if not notes.mask_source:
            error.add_note(f"The action was {own!r}. No action mask is read. {_MASK_ADVICE}")
        raise


def _glance(table: Table) -> list[NDArray[Any]]:
    """Play a few seeded random moves, and return what the movers saw."""
    random, deadline, seen = np.random.default_rng(0), Deadline(_GLANCE_SECONDS, _LOAD), list[NDArray[Any]]()
    with deadline.enforced():
        table.reset(0)
        while (seat := table.seat) is not None and table.allowed(seat).any():
            seen.append(table.look(seat).copy())
            if len(seen) == _GLANCE_MOVES or deadline.has_passed():
                break
            table.play(table.spaces[seat].actions.action(int(random.choice(np.flatnonzero(table.allowed(seat))))))
    return seen
