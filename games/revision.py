"""Taking back a guess about a game once finished games contradict it."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from league.games.protocol import GameSpec

_ROUNDING = 1e-4  # of a game's largest return, since rewards are summed in float32


def revised(spec: GameSpec, returns: ArrayLike) -> tuple[GameSpec, str] | None:
    """Return the spec without an inferred zero sum or inferred teams that these returns rule out, and a notice.

    `returns` is [games, seats], of games that were played to their end by the rules. None means that they agree.
    """
    paid = np.asarray(returns, np.float64).reshape(-1, len(spec.seats))
    slack = _ROUNDING * np.abs(paid).max(1, initial=0)
    if spec.zero_sum and "zero_sum" in spec.inferred:
        odd = paid[np.abs(paid.sum(1) - spec.return_sum) > slack * len(spec.seats)]
        if len(odd):
            notice = (
                f"{spec.name} was taken to be zero-sum, but a game has paid {odd[0].tolist()}. "
                "It is measured by its returns from here on."
            )
            return dataclasses.replace(spec, zero_sum=False, return_sum=0.0), notice
    if "teams" in spec.inferred and not spec.sides:
        captains = [spec.team_of(seat)[0] for seat in range(len(spec.seats))]
        odd = paid[np.abs(paid - paid[:, captains]).max(1, initial=0) > slack]
        if len(odd):
            notice = (
                f"Some seats of {spec.name} were taken to be partners, but a game has paid {odd[0].tolist()}. "
                "Each seat plays for itself from here on."
            )
            return dataclasses.replace(spec, teams=tuple(range(len(spec.seats)))), notice
    return None
