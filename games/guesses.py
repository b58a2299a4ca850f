"""Whether a game is zero-sum, and who its partners are, from the returns of seeded random play and from names."""

import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable

import numpy as np

from league.factories import short_name, without_parameters
from league.games import checks
from league.games.deadline import Deadline
from league.games.declarations import numbered
from league.games.protocol import Flags, Game, GameSpec, Numbers

_ROUNDING = 1e-4  # of a game's largest return, since rewards are summed in float32
_CHANCE = 1e-4  # at most, that two unrelated seats are taken for partners
_GAMES, _MOVES = 30, 3000  # whichever comes first
_MOST_GAMES, _MOST_MOVES = 200, 12_000  # while two seats look like partners but chance could explain it
_SECONDS, _LOAD = 3.0, 8  # a busy machine should come to the same guesses


def with_guesses(game: Game, stored: GameSpec | None) -> GameSpec:
    """The game's spec with the zero sum and the teams filled in, where it lists them as inferred."""
    spec, apart = game.spec, tuple(range(len(game.spec.seats)))
    known = stored if stored and _is_same_game(spec, stored) else None
    keys = {"zero_sum", "teams"}.intersection(spec.inferred)
    if known and keys <= set(known.inferred):  # they were guessed before, and may since have been taken back
        if "zero_sum" in keys:
            spec = dataclasses.replace(spec, zero_sum=known.zero_sum, return_sum=known.return_sum)
        if "teams" in keys:
            spec = dataclasses.replace(spec, teams=known.teams)
    elif keys:
        returns = np.zeros((0, len(apart)))
        if "zero_sum" in keys or len(apart) > 2:
            returns = _random_returns(game, functools.partial(_is_enough, spec))
        if "zero_sum" in keys and _sum_is_constant(returns) and (known.zero_sum if known else _has_winners(returns)):
            spec = dataclasses.replace(spec, zero_sum=True, return_sum=_constant_sum(returns))
        if "teams" in keys:
            spec = dataclasses.replace(spec, teams=_teams(spec, returns))
    # With all seats on one team a player would never meet another, so each seat is played apart.
    return dataclasses.replace(spec, teams=apart) if len(set(spec.teams)) == 1 else spec


def namesakes(spec: GameSpec) -> tuple[int, ...]:
    """The teams that the seats' names and spaces suggest: `red_0` and `red_1` against `blue_0`."""
    sides = spec.sides if spec.sides and "networks" in spec.inferred else [0] * len(spec.seats)
    kinds = numbered((re.sub(r"\W?_?\d+$", "", name), side) for name, side in zip(spec.seats, sides, strict=True))
    return kinds if max(kinds) else tuple(range(len(kinds)))


def slack(returns: Numbers) -> Numbers:
    """By game, how far apart two of its returns may be through rounding alone."""
    return np.asarray(_ROUNDING * np.abs(returns).max(1, initial=0))


def differ(returns: Numbers, one: int, other: int) -> Flags:
    """By game, whether two seats were paid differently."""
    return np.asarray(np.abs(returns[:, one] - returns[:, other]) > slack(returns))


def opposed(returns: Numbers, one: int, other: int) -> Flags:
    """By game of a zero-sum game, whether one of two seats won while the other lost."""
    gains = returns[:, [one, other]] - returns.mean(1, keepdims=True)
    return np.asarray((gains.max(1) > slack(returns)) & (gains.min(1) < -slack(returns)))


def _is_same_game(spec: GameSpec, stored: GameSpec) -> bool:
    """With the same parameters, wherever its file now is."""
    own, other = (
        (short_name(each.name), each.name.removeprefix(without_parameters(each.name))) for each in (spec, stored)
    )
    return own == other and spec.seats == stored.seats


def _sum_is_constant(returns: Numbers) -> bool:
    sums, rounding = returns.sum(1), slack(returns) * returns.shape[1]
    return bool((np.abs(sums - sums[:1]) <= np.maximum(rounding, rounding[:1])).all())


def _constant_sum(returns: Numbers) -> float:
    """From the game with the smallest returns, which rounding has touched least."""
    if not len(returns):
        return 0.0
    game = slack(returns).argmin()
    total = float(returns[game].sum())
    return total if abs(total) > slack(returns)[game] * returns.shape[1] else 0.0


def _has_winners(returns: Numbers) -> bool:
    """A sum that is constant only because every game was drawn, or paid the same prizes, shows nothing."""
    return bool(np.ptp(returns, axis=1).any() and (np.ptp(returns, axis=0).any() or not _constant_sum(returns)))


def _teams(spec: GameSpec, returns: Numbers) -> tuple[int, ...]:
    """Seats that are always paid alike are partners. So are namesakes, unless play pairs them otherwise."""
    seats, named = range(len(spec.seats)), namesakes(spec)
    teams = list(seats)
    for group in _paid_alike(returns):
        if _is_beyond_chance(returns, group[0]):
            teams = [group[0] if seat in group else team for seat, team in enumerate(teams)]
    for kind in set(named):
        group = [seat for seat in seats if named[seat] == kind]
        has_other_partners = any(teams[seat] == teams[own] for own in group for seat in seats if seat not in group)
        pairs = itertools.combinations(group, 2)
        if not has_other_partners and not (spec.zero_sum and any(opposed(returns, *pair).any() for pair in pairs)):
            teams = [group[0] if seat in group else team for seat, team in enumerate(teams)]
    return numbered(teams)


def _paid_alike(returns: Numbers) -> list[list[int]]:
    """The groups of several seats, but not of all, that were paid alike in every game."""
    groups: list[list[int]] = []
    for seat in range(returns.shape[1]):
        if own := next((group for group in groups if not differ(returns, group[0], seat).any()), None):
            own.append(seat)
        else:
            groups.append([seat])
    return [group for group in groups if 1 < len(group) < returns.shape[1]]


def _is_beyond_chance(returns: Numbers, seat: int) -> bool:
    """Whether an unrelated seat with the same odds would hardly have matched this one's every return.

    Games that paid all seats alike are left out, since a draw would pair any two of them.
    """
    telling = returns[np.ptp(returns, axis=1) > slack(returns), seat]
    counts = np.unique(telling, return_counts=True)[1]
    return bool(len(telling) and np.prod((counts / len(telling)) ** counts) < _CHANCE)


def _is_enough(spec: GameSpec, returns: Numbers, moves: int) -> bool:
    if "teams" in spec.inferred and len(spec.seats) > 2:
        if not all(_is_beyond_chance(returns, group[0]) for group in _paid_alike(returns)):
            return len(returns) >= _MOST_GAMES or moves >= _MOST_MOVES
    elif not _sum_is_constant(returns):
        return True
    return len(returns) >= _GAMES or moves >= _MOVES


def _random_returns(game: Game, is_enough: Callable[[Numbers, int], bool]) -> Numbers:
    """[games, seats]. Every process finds the same, unless the game is so slow that the time runs out."""
    spec, random, only = game.spec, np.random.default_rng(0), np.array([0])
    finished, moves = np.zeros((0, len(spec.seats))), 0
    with contextlib.closing(game.batch(1)) as batch:
        deadline = Deadline(_SECONDS, _LOAD)
        with deadline.enforced():
            while not is_enough(finished, moves):
                batch.reset(only, random.integers(2**31, size=1))
                returns, over = np.zeros(len(spec.seats)), False
                while not over:
                    if deadline.has_passed() or moves >= (_MOST_MOVES if len(finished) else _MOVES):
                        return finished
                    legal = np.flatnonzero(checks.next_turns(spec, batch, only)[2][0])
                    step = checks.step(spec, batch, only, legal[random.integers(len(legal), size=1)])
                    returns, moves, over = returns + step.rewards[0], moves + 1, step.terminated[0] or step.truncated[0]
                finished = np.vstack([finished, returns])
    return finished
