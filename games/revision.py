"""Withdraws a guess about a game when finished games contradict the guess."""

import dataclasses
import itertools

import numpy as np
from numpy.typing import ArrayLike

from league.games.guesses import differ, namesakes, opposed, slack
from league.games.protocol import Flags, GameSpec, Numbers


def revised(spec: GameSpec, returns: ArrayLike) -> tuple[GameSpec, str] | None:
    """Return a corrected spec and a notice if the returns rule out an inferred zero sum or inferred teams.

    `returns` is [games, seats], from games that ended by the rules. The result is None if the returns agree with the
    spec.
    """
    paid = np.asarray(returns, np.float64).reshape(-1, len(spec.seats))
    if spec.zero_sum and "zero_sum" in spec.inferred:
        odd = paid[np.abs(paid.sum(1) - spec.return_sum) > slack(paid) * len(spec.seats)]
        if len(odd):
            notice = (
                f"{spec.name} was taken to be zero-sum, but a game has paid {odd[0].tolist()}. "
                "It is measured by its returns from here on."
            )
            return dataclasses.replace(spec, zero_sum=False, return_sum=0.0), notice
    if "teams" in spec.inferred:
        odd = paid[_against_the_teams(spec, paid)]
        if len(odd):
            notice = (
                f"Some seats of {spec.name} were taken to be partners, but a game has paid {odd[0].tolist()}. "
                "Each seat plays for itself from here on."
            )
            return dataclasses.replace(spec, teams=tuple(range(len(spec.seats)))), notice
    return None


def _against_the_teams(spec: GameSpec, paid: Numbers) -> Flags:
    """Return, for each game, whether its returns contradict the inferred teams.

    Seats that are partners by name may have different rewards, as long as one does not win while the other loses.
    """
    named = namesakes(spec)
    against = np.zeros(len(paid), np.bool_)
    for team in {tuple(spec.team_of(seat)) for seat in range(len(spec.seats))}:
        for one, other in itertools.combinations(team, 2):
            if named[one] == named[other]:
                against |= opposed(paid, one, other) & spec.zero_sum
            else:
                against |= differ(paid, one, other)
    return against
