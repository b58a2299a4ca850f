"""An environment as a game, and a list of them as a batch."""

import contextlib
import functools
import os
import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from league.errors import GameError, InputError
from league.games.farama.spaces import MASK, SeatSpaces
from league.games.farama.tables import ParallelTable, Table, table_kind
from league.games.layouts import Layout, stack_frames
from league.games.protocol import Flags, Game, GameBatch, GameSpec, Integers, Observations, Step, full_mask

_PROBE_GAMES, _PROBE_MOVES, _PROBE_LOOKS = 10, 3000, 20


@dataclass(frozen=True)
class Options:
    """The parameters that are ours, and do not reach the environment."""

    frame_stack: int = 1
    action_repeat: int = 1
    max_moves: int = 100_000  # an environment with no limit of its own would never finish an evaluation

    @classmethod
    def take_from(cls, parameters: dict[str, Any]) -> Self:
        given = {field.name: parameters.pop(field.name) for field in fields(cls) if field.name in parameters}
        for key, value in given.items():
            if type(value) is not int or value < 1:
                raise InputError(f"{key} must be a whole number from 1, not {value!r}.")
        return cls(**given)


class EnvironmentGame(Game):
    """Environments declare less than we need. Their `metadata` may say the rest; if not, some random play finds out."""

    stepped_in_python = True

    def __init__(
        self, name: str, first: Any, make: Callable[..., Any], options: Options, declared: Mapping[str, bool]
    ) -> None:
        """`first` is an environment from `make`, which takes a `render_mode` if it can."""
        self._make, self.options = make, options
        try:
            table = self._table(first)
        except InputError as error:
            raise InputError(f"league cannot train {name}: {error}") from None
        self.spaces, several = table.spaces, len(table.names) > 1
        self._metadata = metadata = {**declared, **getattr(first, "metadata", {})}
        # Seats are alike if their spaces are, and their names but for a number: adversary_0 and adversary_1.
        kinds = [
            (re.sub(r"\W?_?\d+$", "", name), own.shape, own.actions)
            for name, own in zip(table.names, self.spaces, strict=True)
        ]
        sides = tuple(list(dict.fromkeys(kinds)).index(kind) for kind in kinds) if len(set(kinds)) > 1 else ()
        marks = len(kinds) if sides or (several and _all_see_the_same(table)) else 0
        shapes, is_uint8 = [own.shape for own in self.spaces], all(own.is_uint8 for own in self.spaces)
        self.layout = Layout(shapes, is_uint8, marks, options.frame_stack)
        simultaneous = isinstance(table, ParallelTable) or metadata.get("is_parallelizable", False)
        self.spec = GameSpec(
            name=name,
            seats=table.names,
            observation_shape=self.layout.shape,
            observation_dtype=self.layout.dtype,
            layout=self.layout.kind,
            actions=max(own.actions for own in self.spaces),
            zero_sum=several and bool(metadata["zero_sum"] if "zero_sum" in metadata else _sum_is_constant(table)),
            hidden_information=several and bool(metadata.get("hidden_information", simultaneous)),
            seat_marks=bool(marks),
            sides=sides,
            frames=options.frame_stack,
        )
        first.close()

    def batch(self, size: int) -> "EnvironmentBatch":
        return EnvironmentBatch(self, [self._table(self._make()) for _ in range(size)])

    def rendering_batch(self) -> "EnvironmentBatch":
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
        mode = next((each for each in ("ansi", "rgb_array") if each in self._metadata.get("render_modes", [])), None)
        with contextlib.suppress(TypeError):  # a user's factory need not take it
            return EnvironmentBatch(self, [self._table(self._make(render_mode=mode) if mode else self._make())])
        return self.batch(1)

    def describe_observation(self) -> str:
        source = "The observation less its action mask (through gymnasium.spaces.flatten, unless it is one array)"
        return self.layout.describe(source)

    def translate(self, observation: Any, mask: Any, seat: int) -> tuple[Observations, Flags]:
        try:
            array, own_mask = self.spaces[seat].read(observation)
        except GameError as error:
            raise InputError(str(error)) from None
        mask = full_mask(own_mask if mask is None else mask, self.spaces[seat].actions, self.spec.actions)
        return self.layout.arrange(array[None], [seat])[0], mask

    def lacks_mask(self, observation: Any) -> bool:
        return not (isinstance(observation, Mapping) and MASK in observation) and self._gives_masks

    @functools.cached_property
    def _gives_masks(self) -> bool:
        return any(own.read(*seen)[1] is not None for own, seen in self._sights(moves=2))

    def suspicions(self) -> list[str]:
        return list(filter(None, (own.outside(seen[0]) for own, seen in self._sights(_PROBE_MOVES // 10))))[:1]

    def _sights(self, moves: int) -> Iterator[tuple[SeatSpaces, tuple[Any, Any]]]:
        table = self._table(self._make())
        for _ in _random_play(table, moves):
            yield from ((table.spaces[seat], seen) for seat, seen in table.seen.items())

    def library_action(self, action: int, seat: int) -> Any:
        return self.spaces[seat].action(action)

    def _table(self, env: Any) -> Table:
        kind = table_kind(env)
        assert kind, "the registry has looked"
        return kind(env, self.options.action_repeat)


class EnvironmentBatch(GameBatch):
    def __init__(self, game: EnvironmentGame, tables: list[Table]) -> None:
        self._game, self._spec, self._tables = game, game.spec, tables
        self._moves = [0] * len(tables)
        self._acted_on: list[dict[int, Observations]] = [{} for _ in tables]  # each seat's last stack of frames

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            self._tables[game].reset(seed)
            self._moves[game], self._acted_on[game] = 0, {}
            if self._tables[game].seat is None:
                raise GameError(f"{self._spec.name} has no agent left to move after reset().")

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._tables[game].seat for game in games.tolist()], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        observations = np.empty((len(games), *self._spec.observation_shape), self._spec.observation_dtype)
        masks = np.zeros((len(games), self._spec.actions), np.bool_)
        marks = len(self._spec.seats) * self._spec.seat_marks
        for row, (game, seat) in enumerate(zip(games.tolist(), seats.tolist(), strict=True)):
            own = self._game.spaces[seat]
            array, mask = own.read(*self._tables[game].look(seat))
            newest = self._game.layout.arrange(array[None], [seat])[0]
            observations[row] = stack_frames(newest, self._acted_on[game].get(seat), self._spec.frames, marks)
            masks[row, : own.actions] = True if mask is None else mask
        return observations, masks

    def step(self, games: Integers, actions: Integers) -> Step:
        rewards = np.zeros((len(games), len(self._spec.seats)), np.float32)
        over, cut = np.zeros(len(games), np.bool_), np.zeros(rewards.shape, np.bool_)
        for row, (game, action) in enumerate(zip(games.tolist(), actions.tolist(), strict=True)):
            table = self._tables[game]
            assert table.seat is not None
            if self._spec.frames > 1:
                self._acted_on[game][table.seat] = self.observe(np.array([game]), np.array([table.seat]))[0][0]
            rewards[row] = table.play(table.spaces[table.seat].action(action))
            self._moves[game] += 1
            if table.seat is not None and self._moves[game] >= self._game.options.max_moves:
                table.cut_short()
            if table.seat is None:
                over[row], cut[row, list(table.truncated)] = True, True
        truncated = np.logical_or.reduce(cut, axis=1)
        return Step(rewards, terminated=over & ~truncated, truncated=truncated, truncated_seats=cut)

    def info(self, game: int) -> Mapping[str, Any]:
        seen = self._tables[game].seen
        return ChainMap(*(seen[seat][1] for seat in sorted(seen) if isinstance(seen[seat][1], dict)))

    def render(self, game: int) -> str | NDArray[np.uint8] | None:
        env = self._tables[game].env
        return env.render() if getattr(env, "render_mode", None) in ("ansi", "rgb_array") else None


def _random_play(table: Table, moves: int) -> Iterator[list[float]]:
    """Yields the rewards of each move, through game after game. It is seeded, so every process finds the same."""
    random, table.seat = np.random.default_rng(0), None
    for _ in range(moves):
        if table.seat is None:
            table.reset(int(random.integers(2**31)))
        if table.seat is not None:
            own = table.spaces[table.seat]
            mask = own.read(*table.look(table.seat))[1]
            if mask is not None and not np.any(mask):
                raise GameError(f"{table.names[table.seat]} is to move, but its action mask allows nothing.")
            yield table.play(own.action(int(random.choice(own.actions if mask is None else np.flatnonzero(mask)))))


def _all_see_the_same(table: Table) -> bool:
    """If so, a network that serves every seat has to be told which it is."""
    for _ in _random_play(table, _PROBE_LOOKS):
        if table.seat is not None:
            seats = [table.names.index(str(agent)) for agent in table.env.agents]
            first, *others = (table.spaces[seat].read(*table.look(seat))[0] for seat in seats)
            if not all(np.array_equal(first, other) for other in others):
                return False
    return True


def _sum_is_constant(table: Table) -> bool:
    finished, returns = [], np.zeros(len(table.names))
    for rewards in _random_play(table, _PROBE_MOVES):
        returns = returns + rewards
        if table.seat is None:
            finished.append(returns)
            if not np.isclose(returns.sum(), finished[0].sum(), atol=1e-6):
                return False
            if len(finished) == _PROBE_GAMES:
                break
            returns = np.zeros(len(table.names))
    varies = any(not np.array_equal(each, finished[0]) for each in finished)
    return any(np.ptp(each) > 0 for each in finished) and (varies or bool(np.isclose(finished[0].sum(), 0)))
