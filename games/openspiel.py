"""OpenSpiel's games behind the game protocol: those for two players, zero-sum, with no chance and nothing hidden."""

import contextlib
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyspiel
from open_spiel.python.observation import make_observation

from league.errors import InputError
from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations, Record, Step

_SEAT_NAMES = {"tic_tac_toe": ("x", "o")}


def names() -> list[str]:
    return list(pyspiel.registered_names())


class OpenSpielGame:
    """An observation is OpenSpiel's tensor, flattened, and then the seat one-hot, since many tensors lack it."""

    def __init__(self, description: str) -> None:
        try:
            with _native_errors_hidden():
                self._game = game = pyspiel.load_game(description)
        except (pyspiel.SpielError, IndexError, ValueError) as error:
            raise InputError(f"OpenSpiel cannot load {description}: {str(error).strip().splitlines()[0]}") from None
        if reason := _why_unsupported(game):
            raise InputError(f"league cannot train {description}: {reason}.")
        self.spec = GameSpec(
            name=f"openspiel:{str(game).removesuffix('()')}",
            version=1,
            seats=_SEAT_NAMES.get(game.get_type().short_name, ("player0", "player1")),
            observation_shape=(math.prod(game.observation_tensor_shape()) + game.num_players(),),
            observation_dtype="float32",
            actions=game.num_distinct_actions(),
        )

    def batch(self, size: int) -> "OpenSpielBatch":
        return OpenSpielBatch(self._game, self.spec, size)

    def record(self, actions: Sequence[int], players: Sequence[str], resigned: int | None = None) -> Record:
        lines = [self.spec.name, *(f"{seat}: {player}" for seat, player in zip(self.spec.seats, players, strict=True))]
        state = self._game.new_initial_state()
        for action in actions:
            lines.append(state.action_to_string(action))
            state.apply_action(action)
        ending = f"returns: {state.returns()}" if resigned is None else f"{self.spec.seats[resigned]} resigned"
        return Record(".txt", "\n".join([*lines, str(state), ending, ""]))

    def as_openspiel(self) -> Any:
        return self._game


class OpenSpielBatch:
    def __init__(self, game: Any, spec: GameSpec, size: int) -> None:
        self._game, self._spec = game, spec
        self._states = [game.new_initial_state() for _ in range(size)]
        self._observer = make_observation(game)

    def reset(self, games: Integers) -> None:
        for game in games:
            self._states[game] = self._game.new_initial_state()

    def to_move(self, games: Integers) -> Integers:
        return np.array([self._states[game].current_player() for game in games], np.int64)

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        observations = np.zeros((len(games), *self._spec.observation_shape), np.float32)
        width = self._observer.tensor.size
        for row, (game, seat) in enumerate(zip(games.tolist(), seats.tolist(), strict=True)):
            self._observer.set_from(self._states[game], seat)
            observations[row, :width] = self._observer.tensor
            observations[row, width + seat] = 1
        return observations, self.legal(games)

    def legal(self, games: Integers) -> Flags:
        legal = np.zeros((len(games), self._spec.actions), np.bool_)
        for row, game in enumerate(games):
            legal[row, self._states[game].legal_actions()] = True
        return legal

    def step(self, games: Integers, actions: Integers) -> Step:
        moves = list(zip(games.tolist(), actions.tolist(), strict=True))
        for game, action in moves:
            if action not in self._states[game].legal_actions():
                raise ValueError(f"action {action} is illegal in game {game}")
        rewards = np.zeros((len(games), len(self._spec.seats)), np.float32)
        over = np.zeros(len(games), np.bool_)
        for row, (game, action) in enumerate(moves):
            state = self._states[game]
            state.apply_action(action)
            rewards[row], over[row] = state.rewards(), state.is_terminal()
        rewards /= self._game.max_utility()
        return Step(rewards, terminated=over, truncated=np.zeros_like(over))

    def ownership(self, game: int, seat: int) -> Floats:
        return np.zeros(0, np.float32)


def _why_unsupported(game: Any) -> str | None:
    kind, kinds = game.get_type(), pyspiel.GameType
    faults = {
        "it is not a two-player zero-sum game": game.num_players() != 2 or kind.utility != kinds.Utility.ZERO_SUM,
        "its players do not take turns": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        "it hides information": kind.information != kinds.Information.PERFECT_INFORMATION,
        "it has chance moves": kind.chance_mode != kinds.ChanceMode.DETERMINISTIC,
        "it has no observation tensor": not kind.provides_observation_tensor,
    }
    return next((reason for reason, applies in faults.items() if applies), None)


@contextlib.contextmanager
def _native_errors_hidden() -> Iterator[None]:
    """OpenSpiel's C++ prints each error before raising it, and the user should read it once."""
    original, null = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(null)
