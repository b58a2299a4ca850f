"""Several running environments as one batch of games."""

import contextlib
import io
import weakref
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.errors import GameError
from league.games.adapters.farama.environments import RunningEnvironment
from league.games.adapters.farama.inspection import MASK_ADVICE
from league.games.adapters.farama.spaces import Notes
from league.games.adapters.layouts import Layout, stack_frames
from league.games.protocol import Flags, GameBatch, GameSpec, Integers, Observations, Step


class EnvironmentBatch(GameBatch):
    """A list of environments behind the `GameBatch` protocol, stepped one after another."""

    def __init__(
        self,
        spec: GameSpec,
        layout: Layout,
        max_moves: int,
        notes: Notes,
        size: int,
        new_environment: Callable[[], RunningEnvironment],
        before_move: Callable[[RunningEnvironment, int], None] | None = None,
    ) -> None:
        """Make every environment now, on the caller's thread, because a constructor may need the main thread."""
        self._spec = spec
        self._layout = layout
        self._max_moves = max_moves
        self._notes = notes
        self._before_move = before_move
        self._environments: list[RunningEnvironment] = []
        closers = contextlib.ExitStack()
        self._close = weakref.finalize(self, closers.close)  # also runs at exit, if close() was never called
        for _ in range(size):
            self._environments.append(new_environment())
            closers.callback(self._environments[-1].env.close)
        self._moves = [0] * size
        self._acted_on: list[dict[int, Observations]] = [{} for _ in range(size)]  # each seat's last stack of frames

    def close(self) -> None:
        self._close()

    def reset(self, games: Integers, seeds: Integers) -> None:
        for game, seed in zip(games.tolist(), seeds.tolist(), strict=True):
            self._environments[game].reset(seed)
            self._moves[game] = 0
            self._acted_on[game] = {}
            if self._environments[game].seat is None:
                raise GameError(
                    f"{self._spec.name} has no agent left to move after reset(), which should set `agents` to a copy "
                    "of possible_agents: self.agents = list(self.possible_agents)."
                )

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._environments[game].seat for game in games.tolist()], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        observations = np.empty((len(games), *self._spec.observation_shape), self._spec.observation_dtype)
        masks = np.zeros((len(games), self._spec.actions), np.bool_)
        marks = len(self._spec.seats) if self._spec.seat_marks else 0
        for row, (game, seat) in enumerate(zip(games.tolist(), seats.tolist(), strict=True)):
            environment = self._environments[game]
            newest = self._layout.arrange(environment.look(seat)[None], [seat])[0]
            observations[row] = stack_frames(newest, self._acted_on[game].get(seat), self._spec.frames, marks)
            own_actions = environment.spaces[seat].actions.count
            masks[row, :own_actions] = environment.allowed(seat) if seat == environment.seat else True
        return observations, masks

    def step(self, games: Integers, actions: Integers) -> Step:
        rewards = np.zeros((len(games), len(self._spec.seats)), np.float32)
        over = np.zeros(len(games), np.bool_)
        cut = np.zeros(rewards.shape, np.bool_)
        for row, (game, action) in enumerate(zip(games.tolist(), actions.tolist(), strict=True)):
            environment = self._environments[game]
            assert environment.seat is not None
            if self._before_move:
                self._before_move(environment, environment.seat)
            if self._spec.frames > 1:
                observations, _ = self.observe(np.array([game]), np.array([environment.seat]))
                self._acted_on[game][environment.seat] = observations[0]
            rewards[row] = _play(environment, environment.seat, action, self._notes)
            self._moves[game] += 1
            if environment.seat is not None and self._moves[game] >= self._max_moves:
                environment.cut_short()
            if environment.seat is None:
                over[row] = True
                cut[row, list(environment.truncated)] = True
        truncated = np.logical_or.reduce(cut, axis=1)
        return Step(rewards, terminated=over & ~truncated, truncated=truncated, truncated_seats=cut)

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


def _play(environment: RunningEnvironment, seat: int, action: int, notes: Notes) -> Any:
    """Play a numbered action and return the rewards.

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
