"""Guesses whether a game is zero-sum and which seats are partners, from seeded random play and the seats' names."""

import contextlib
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable

import numpy as np

from league.factories import short_name, without_parameters
from league.games import checks
from league.games.actions import random_action
from league.games.deadline import Deadline
from league.games.declarations import numbered
from league.games.protocol import Flags, Game, GameSpec, Numbers

_ROUNDING = 1e-4  # as a share of a game's largest return, since rewards are summed in float32
_CHANCE = 1e-4  # the highest accepted probability of taking two unrelated seats for partners

# Random play ends at the first of these limits.
_GAMES = 30
_MOVES = 3000

# These limits apply instead while two seats look like partners but chance could explain their returns.
_MOST_GAMES = 200
_MOST_MOVES = 12_000

_SECONDS = 3.0
_LOAD = 8  # processes that may share a core, so that a busy machine comes to the same guesses


def with_guesses(game: Game, stored: GameSpec | None) -> GameSpec:
    """Return the game's spec with `zero_sum` and `teams` filled in, where the spec lists them as inferred."""
    spec = game.spec
    apart = tuple(range(len(game.spec.seats)))
    known = stored if stored and _is_same_game(spec, stored) else None
    keys = {"zero_sum", "teams"}.intersection(spec.inferred)
    if known and keys <= set(known.inferred):  # reuse the stored guesses, which play may have corrected
        if "zero_sum" in keys:
            spec = dataclasses.replace(spec, zero_sum=known.zero_sum, return_sum=known.return_sum)
        if "teams" in keys:
            spec = dataclasses.replace(spec, teams=known.teams)
    elif keys:
        returns = np.zeros((0, len(apart)))
        if "zero_sum" in keys or len(apart) > 2:
            returns = _random_returns(game, functools.partial(_is_enough, spec))
        if (
            "zero_sum" in keys
            and not spec.cooperative
            and _sum_is_constant(returns)
            and (known.zero_sum if known else _has_winners(returns))
        ):
            spec = dataclasses.replace(spec, zero_sum=True, return_sum=_constant_sum(returns))
        if "teams" in keys:
            spec = dataclasses.replace(spec, teams=_teams(spec, returns))
    # With all seats on one team a player would never meet another, so each seat is played apart.
    return dataclasses.replace(spec, teams=apart) if len(set(spec.teams)) == 1 else spec


def namesakes(spec: GameSpec) -> tuple[int, ...]:
    """Return the teams that the seats' names and spaces suggest, such as `red_0` and `red_1` against `blue_0`."""
    sides = spec.sides if spec.sides and "networks" in spec.inferred else [0] * len(spec.seats)
    kinds = numbered((re.sub(r"\W?_?\d+$", "", name), side) for name, side in zip(spec.seats, sides, strict=True))
    return kinds if max(kinds) else tuple(range(len(kinds)))


def slack(returns: Numbers) -> Numbers:
    """Return, for each game, how far apart two returns may be through rounding alone."""
    return np.asarray(_ROUNDING * np.abs(returns).max(1, initial=0))


def differ(returns: Numbers, one: int, other: int) -> Flags:
    """Return, for each game, whether two seats were paid differently."""
    return np.asarray(np.abs(returns[:, one] - returns[:, other]) > slack(returns))


def opposed(returns: Numbers, one: int, other: int) -> Flags:
    """Return, for each game, whether one of two seats won while the other lost. The game must be zero-sum."""
    gains = returns[:, [one, other]] - returns.mean(1, keepdims=True)
    return np.asarray((gains.max(1) > slack(returns)) & (gains.min(1) < -slack(returns)))


def _is_same_game(spec: GameSpec, stored: GameSpec) -> bool:
    """Return whether two specs have the same factory, parameters and seats, even if the file has moved."""
    own, other = (
        (short_name(each.name), each.name.removeprefix(without_parameters(each.name))) for each in (spec, stored)
    )
    return own == other and spec.seats == stored.seats


def _sum_is_constant(returns: Numbers) -> bool:
    sums = returns.sum(1)
    rounding = slack(returns) * returns.shape[1]
    return bool((np.abs(sums - sums[:1]) <= np.maximum(rounding, rounding[:1])).all())


def _constant_sum(returns: Numbers) -> float:
    """Return the sum of the returns in the game with the smallest returns, which has the least rounding error."""
    if not len(returns):
        return 0.0
    game = slack(returns).argmin()
    total = float(returns[game].sum())
    return total if abs(total) > slack(returns)[game] * returns.shape[1] else 0.0


def _has_winners(returns: Numbers) -> bool:
    """Return whether the games had winners and losers.

    A sum that is constant only because every game was drawn, or paid the same prizes, is no evidence of a zero-sum
    game.
    """
    return bool(np.ptp(returns, axis=1).any() and (np.ptp(returns, axis=0).any() or not _constant_sum(returns)))


def _teams(spec: GameSpec, returns: Numbers) -> tuple[int, ...]:
    """Guess the teams. Seats always paid alike are partners. So are namesakes, unless play pairs them otherwise."""
    seats = range(len(spec.seats))
    named = namesakes(spec)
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
    """Return the groups of seats that were paid alike in every game, except single seats and the group of all seats."""
    groups: list[list[int]] = []
    for seat in range(returns.shape[1]):
        if own := next((group for group in groups if not differ(returns, group[0], seat).any()), None):
            own.append(seat)
        else:
            groups.append([seat])
    return [group for group in groups if 1 < len(group) < returns.shape[1]]


def _is_beyond_chance(returns: Numbers, seat: int) -> bool:
    """Return whether an unrelated seat with the same odds is very unlikely to match all this seat's returns.

    Games that paid all seats alike are left out, since a draw would pair any two seats.
    """
    telling = returns[np.ptp(returns, axis=1) > slack(returns), seat]
    counts = np.unique(telling, return_counts=True)[1]
    return bool(len(telling) and np.prod((counts / len(telling)) ** counts) < _CHANCE)


def _is_enough(spec: GameSpec, returns: Numbers, moves: int) -> bool:
    """Return whether random play can stop, because the guesses are settled or a limit is reached."""
    if "teams" in spec.inferred and len(spec.seats) > 2:
        if not all(_is_beyond_chance(returns, group[0]) for group in _paid_alike(returns)):
            return len(returns) >= _MOST_GAMES or moves >= _MOST_MOVES
    elif not _sum_is_constant(returns):
        return True
    return len(returns) >= _GAMES or moves >= _MOVES


def _random_returns(game: Game, is_enough: Callable[[Numbers, int], bool]) -> Numbers:
    """Return the returns of seeded random games, [games, seats].

    Every process gets the same returns, unless the game is so slow that the time runs out.
    """
    spec = game.spec
    random = np.random.default_rng(0)
    only = np.array([0])
    finished = np.zeros((0, len(spec.seats)))
    moves = 0
    with contextlib.closing(game.batch(1)) as batch:
        deadline = Deadline(_SECONDS, _LOAD)
        with deadline.enforced():
            while not is_enough(finished, moves):
                batch.reset(only, random.integers(2**31, size=1))
                returns = np.zeros(len(spec.seats))
                over = False
                while not over:
                    if deadline.has_passed() or moves >= (_MOST_MOVES if len(finished) else _MOVES):
                        return finished
                    masks = checks.next_turns(spec, batch, only)[2]
                    step = checks.step(spec, batch, only, random_action(spec, masks, random))
                    returns = returns + step.rewards[0]
                    moves = moves + 1
                    over = step.terminated[0] or step.truncated[0]
                finished = np.vstack([finished, returns])
    return finished
