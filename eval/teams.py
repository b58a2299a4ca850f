"""Teams in a match. A team is the seats that one player controls together, which in most games is one seat."""

import math

import numpy as np
from numpy.typing import ArrayLike

from league.games.protocol import GameSpec, Numbers


def teams_of(spec: GameSpec) -> list[list[int]]:
    """Return the seats of each team, with the teams ordered by their first seats."""
    return [spec.team_of(seat) for seat in range(len(spec.seats)) if spec.team_of(seat)[0] == seat]


def rotation(spec: GameSpec) -> list[int]:
    """Return the seats that a match gives a player in turn. The player also controls the rest of each seat's team.

    In a zero-sum game each team comes up equally often, whatever its size, so that equal players score alike.
    """
    if not spec.zero_sum:
        return list(range(len(spec.seats)))
    teams = teams_of(spec)
    return [team[lap % len(team)] for lap in range(math.lcm(*map(len, teams))) for team in teams]


def team_returns(spec: GameSpec, returns: ArrayLike) -> Numbers:
    """Replace each seat's return in [..., seats] with the mean return of the seat's team."""
    shared = np.array(returns, np.float64)
    for team in teams_of(spec):
        shared[..., team] = shared[..., team].mean(-1, keepdims=True)
    return shared
