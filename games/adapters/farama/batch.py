"""Several running environments as one batch of games."""

import contextlib
import copy
import io
import weakref
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from league.errors import GameError
from league.games.adapters.farama import copying, display
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.adapters.farama.inspection import MASK_ADVICE
from league.games.adapters.farama.spaces import Notes
from league.games.adapters.layouts import Layout, stack_frames
from league.games.protocol import (
    Action,
    Actions,
    Flags,
    Floats,
    GameBatch,
    GameSpec,
    Integers,
    Numbers,
    Observations,
    Step,
)


class EnvironmentBatch(GameBatch):
    """A list of environments behind the `GameBatch` protocol, stepped one after another."""

    def __init__(
        self,
        spec: GameSpec,
        layout: Layout,
        max_moves: int,
        has_own_state: bool,
        notes: Notes,
        size: int,
        new_environment: Callable[[], RunningEnvironment],
        before_move: Callable[[RunningEnvironment, int], None] | None = None,
    ) -> None:
        """Make every environment now, on the caller's thread, because a constructor may need the main thread."""
        self._spec = spec
        self._layout = layout
        self._max_moves = max_moves
        self._has_own_state = has_own_state
        self._notes = notes
        self._before_move = before_move
        self._environments: list[RunningEnvironment] = []
        closers = contextlib.ExitStack()
        self._close = weakref.finalize(self, closers.close)  # also runs at exit, if close() was never called
        for _ in range(size):
            self._environments.append(new_environment())
            closers.callback(self._environments[-1].env.close)
        self._moves = [0] * size
        self._luck: list[tuple[list[copying.Generator], float]] = []  # in a batch of branches
        self._acted_on: list[dict[int, Observations]] = [{} for _ in range(size)]  # each seat's last stack of frames
        self._shown: list[dict[int, Observations]] = [{} for _ in range(size)]  # stacks observed since the last move

    def close(self) -> None:
        self._close()

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            self._environments[game].reset(seed)
            self._moves[game] = 0
            self._acted_on[game], self._shown[game] = {}, {}
            if self._environments[game].seat is None:
                raise GameError(
                    f"{self._spec.name} has no agent left to move after reset(), which should set `agents` to a copy "
                    "of possible_agents: self.agents = list(self.possible_agents)."
                )

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._environments[game].seat for game in games.tolist()], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        pairs = list(zip(games.tolist(), seats.tolist(), strict=True))
        rows = np.zeros((len(games), *self._layout.source_shape), self._spec.observation_dtype)
        masks = np.zeros((len(games), self._spec.actions), np.bool_)
        flat = rows.reshape(len(games), -1)
        for row, (game, seat) in enumerate(pairs):
            environment = self._environments[game]
            seen = environment.look(seat)  # Seats' sizes may differ, and environments may share one array.
            flat[row, : seen.size] = seen.ravel()
            own_actions = environment.spaces[seat].actions.count
            masks[row, :own_actions] = environment.allowed(seat) if seat == environment.seat else True
        observations = self._layout.arrange(rows, seats)
        if self._spec.frames > 1:
            marks = len(self._spec.seats) if self._spec.seat_marks else 0
            for newest, (game, seat) in zip(observations, pairs, strict=True):
                self._shown[game][seat] = stack_frames(
                    newest, self._acted_on[game].get(seat), self._spec.frames, marks
                ).copy()
        return observations, masks

    def state(self, games: Integers, seats: Integers) -> Floats:
        return np.stack([self._environments[game].state(self._has_own_state) for game in games.tolist()])

    def library_view(self, game: int) -> tuple[Any, Any]:
        environment = self._environments[game]
        assert environment.seat is not None
        return copy.deepcopy((environment.seen[environment.seat], environment.given_mask(environment.seat)))

    def step(self, games: Integers, actions: Actions) -> Step:
        rewards = []
        over = np.zeros(len(games), np.bool_)
        cut = np.zeros((len(games), len(self._spec.seats)), np.bool_)
        absent = np.zeros_like(cut)
        for row, (game, action) in enumerate(zip(games.tolist(), actions.tolist(), strict=True)):
            environment = self._environments[game]
            seat = environment.seat
            assert seat is not None
            if self._before_move:
                self._before_move(environment, seat)
            if self._spec.frames > 1:
                if seat not in self._shown[game]:
                    self.observe(np.array([game]), np.array([seat]))
                self._acted_on[game][seat], self._shown[game] = self._shown[game][seat], {}
            if environment.terminated:
                absent[row, list(environment.terminated)] = True
            rewards.append(_play(environment, seat, action, self._notes))
            self._moves[game] += 1
            if environment.seat is not None and self._moves[game] >= self._max_moves:
                environment.cut_short()
            if environment.seat is None:
                over[row] = True
                cut[row, list(environment.truncated)] = True
        truncated = np.logical_or.reduce(cut, axis=1)
        paid = np.array(rewards, np.float32).reshape(cut.shape)
        return Step(
            paid, over & ~truncated, truncated, truncated_seats=cut, absent_seats=absent if absent.any() else None
        )

    def environment(self, game: int) -> RunningEnvironment:
        return self._environments[game]

    def exact_copy(self, game: int) -> Self:
        """Return a batch of one copy, which will draw the same random numbers as its original."""
        return self._copied([(self, game)])[0]

    def branches(self, sources: Sequence[tuple[Any, int]], luck: Numbers) -> Self:
        batch, generators = self._copied(sources)
        batch._luck = list(zip(generators, luck.tolist(), strict=True))
        for each in batch._luck:
            copying.reseed(*each)
        return batch

    def used_luck(self, games: Integers) -> Flags:
        return np.array([copying.have_been_used(*self._luck[game]) for game in games.tolist()], np.bool_)

    def _copied(self, sources: Sequence[tuple[Self, int]]) -> tuple[Self, list[list[copying.Generator]]]:
        batch, copies = copy.copy(self), [copying.copied(source._environments[game]) for source, game in sources]
        batch._environments, batch._before_move = [environment for environment, _ in copies], None
        batch._moves = [source._moves[game] for source, game in sources]
        batch._acted_on = [dict(source._acted_on[game]) for source, game in sources]
        batch._shown = [dict(source._shown[game]) for source, game in sources]
        return batch, [generators for _, generators in copies]

    def info(self, game: int) -> Mapping[str, Any]:
        """Merge the seats' infos. A key that several seats have appears once for each seat, as `KEY/SEAT`."""
        infos = {
            seat: info for seat, info in sorted(self._environments[game].infos.items()) if isinstance(info, Mapping)
        }
        holders = Counter(key for info in infos.values() for key in info)
        return {
            f"{key}/{self._spec.seats[seat]}" if holders[key] > 1 else key: value
            for seat, info in infos.items()
            for key, value in info.items()
        }

    def render(self, game: int) -> str | NDArray[np.uint8] | None:
        env = self._environments[game].env
        rendering = env.render() if getattr(env, "render_mode", None) in ("ansi", "rgb_array") else None
        return rendering.getvalue() if isinstance(rendering, io.StringIO) else rendering

    def view(self, game: int, seat: int) -> str | None:
        return display.own_view(self._environments[game], seat)

    def action_name(self, game: int, action: int) -> str:
        return display.action_name(self._environments[game], action)


def _play(environment: RunningEnvironment, seat: int, action: Action, notes: Notes) -> Any:
    """Play one of league's actions, and return the rewards.

    If the environment raises and no mask is read, the error gets a note about masks, because the commonest cause is an
    illegal move.
    """
    own = environment.spaces[seat].actions.action(action)
    try:
        return environment.play(own)
    except Exception as error:
        if not notes.mask_source:
            error.add_note(f"The action was {own!r}. No action mask is read. {MASK_ADVICE}")
        raise
