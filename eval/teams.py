"""Who plays together. A team is the seats that one player takes at once: in most games, one seat."""

import math

import numpy as np
from numpy.typing import ArrayLike

from league.games.protocol import GameSpec, Numbers


def teams_of(spec: GameSpec) -> list[list[int]]:
    """The seats of each team, in the order of their first seats."""
    return [spec.team_of(seat) for seat in range(len(spec.seats)) if spec.team_of(seat)[0] == seat]


def rotation(spec: GameSpec) -> list[int]:
    """The seats that a match gives a player in turn, each along with its team.

    In a zero-sum game each team comes up equally often, whatever its size, so that equal players score alike.
    """
    if not spec.zero_sum:
        return list(range(len(spec.seats)))
    teams = teams_of(spec)
    return [team[lap % len(team)] for lap in range(math.lcm(*map(len, teams))) for team in teams]


def team_returns(spec: GameSpec, returns: ArrayLike) -> Numbers:
    """For returns [..., seats], give each seat the mean of its team's."""
    shared = np.array(returns, np.float64)
    for team in teams_of(spec):
        shared[..., team] = shared[..., team].mean(-1, keepdims=True)
    return shared
