"""Finds the symmetries of a board by playing games again, turned or reflected. None is ever assumed.

The eight symmetries of a square are numbered 0 to 3 for that many quarter turns, and 4 to 7 for the same after a
transposition.
"""

import contextlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.games import checks
from league.games.actions import random_action
from league.games.deadline import Deadline
from league.games.protocol import Game, GameSpec, Integers

_MOVES, _GAMES = 600, 3  # that must all agree, at the least
_MOST_MOVES = 3000
_MOST_OTHERS = 2  # actions after those for the points, such as a pass
_SECONDS, _LOAD = 3.0, 8  # see Deadline


def turned(planes: NDArray[Any], symmetry: int) -> NDArray[Any]:
    """Apply a symmetry to the last two axes."""
    return np.rot90(planes.swapaxes(-2, -1) if symmetry >= 4 else planes, symmetry % 4, (-2, -1))


def action_sources(spec: GameSpec, symmetry: int) -> Integers | None:
    """Return, for each action of a turned game, that of the original. None if the actions or the board do not fit."""
    _, height, width = spec.observation_shape
    points = turned(np.arange(height * width).reshape(height, width), symmetry)
    if points.shape != (height, width):
        return None
    if 0 <= spec.actions - points.size <= _MOST_OTHERS:
        return np.concatenate([points.ravel(), np.arange(points.size, spec.actions)])
    columns = points % width
    return columns[0] if spec.actions == width and (columns == columns[0]).all() else None


def verified_symmetries(game: Game) -> tuple[int, ...]:
    """Return the group of symmetries that played games bear out, or () if there is only the identity."""
    spec = game.spec
    if spec.layout != "board" or not spec.is_discrete or spec.combinations or spec.per_point_actions:
        return ()
    verified = _verified(game) or []
    return (0, *verified) if verified and _is_group([0, *verified]) else ()


def refuted_symmetries(game: Game) -> int:
    """Return how many of a square board's eight symmetries played games contradict. It is 0 if they are too slow."""
    verified = _verified(game)
    return 0 if verified is None else 7 - len(verified)


def _verified(game: Game) -> list[int] | None:
    """Return the symmetries besides the identity that hold, or None if too few games could be played to tell."""
    sources = {each: found for each in range(1, 8) if (found := action_sources(game.spec, each)) is not None}
    deadline, verified = Deadline(_SECONDS, _LOAD), None
    with deadline.enforced():
        verified = _survivors(game, sources, deadline) if sources else None
    return verified


def _survivors(game: Game, sources: dict[int, Integers], deadline: Deadline) -> list[int] | None:
    """Play game 0 at random, and its image under symmetry N as game N. Drop each image that ever differs."""
    spec, random, moves, finished = game.spec, np.random.default_rng(0), 0, 0
    alive, is_over = list(sources), True
    with contextlib.closing(game.batch(8)) as batch:
        while alive and (moves < _MOVES or finished < _GAMES):
            if deadline.has_passed() or moves >= _MOST_MOVES:
                return None
            games = np.array([0, *alive])
            if is_over:
                batch.reset(games, np.full(len(games), finished))
            seats, observations, masks = checks.next_turns(spec, batch, games)
            alive = [
                each
                for row, each in enumerate(alive, 1)
                if seats[row] == seats[0]
                and np.array_equal(observations[row], turned(observations[0], each))
                and np.array_equal(masks[row], masks[0, sources[each]])
            ]
            action = random_action(spec, masks[:1], random)[0]
            images = [np.flatnonzero(sources[each] == action)[0] for each in alive]
            step = checks.step(spec, batch, np.array([0, *alive]), np.array([action, *images]))
            outcomes = np.column_stack([step.rewards, step.terminated, step.truncated])
            alive = [each for row, each in enumerate(alive, 1) if np.array_equal(outcomes[row], outcomes[0])]
            is_over = bool(step.terminated[0] or step.truncated[0])
            moves, finished = moves + 1, finished + is_over
    return alive


def _is_group(symmetries: list[int]) -> bool:
    square = np.arange(4).reshape(2, 2)
    images = {turned(square, each).tobytes() for each in symmetries}
    return all(turned(turned(square, one), other).tobytes() in images for one in symmetries for other in symmetries)
