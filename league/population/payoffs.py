"""The returns that each member has earned against each other member, team by team."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from league.eval.amounts import ROUNDING, without_rounding
from league.games.protocol import Numbers

_SUMMED_ROUNDING = 4 * ROUNDING  # actors also add rewards up in float32


class Payoffs(BaseModel):
    """Running totals of the results between members.

    A team is the seats that one player controls together, which in most games is one seat.
    """

    teams: int
    zero_sum: bool
    # By member, opponent and the member's team: the games, the sum of its returns, and the sum of the opponent's.
    tallies: dict[str, dict[str, list[list[float]]]] = Field({})
    squares: float = 0.0  # the sum of the squared deviations that `stake` measures
    deviations: int = 0  # their degrees of freedom
    largest_return: float = 0.0  # the largest absolute return recorded, to tell a small lead from rounding
    return_bound: float | None = None  # from the game's spec

    @property
    def stake(self) -> float:
        """The scale of the game's returns.

        In a zero-sum game this is the root mean square of the winner's lead, which is 1 if games pay ±1. In other games
        it is the standard deviation of a return within a pairing.
        """
        return math.sqrt(self.squares / self.deviations) if self.deviations else self.largest_return or 1.0

    def record(self, member: str, opponent: str, returns: Sequence[tuple[Numbers, Numbers]], decay: float) -> None:
        """Add a series of games, in which the member took the teams in turn.

        `returns` holds the member's and the opponent's returns for each of the member's teams. Earlier results are
        weighted down by `decay` for each new game.
        """
        tally = self.tallies.setdefault(member, {}).setdefault(opponent, [[0.0] * 3 for _ in range(self.teams)])
        games = sum(len(own) for own, _ in returns)
        for team, (own, other) in enumerate(returns):
            weights = decay ** (games - 1.0 - np.arange(team, games, self.teams))
            added = weights.sum(), weights @ own, weights @ other
            tally[team] = [old * decay**games + float(new) for old, new in zip(tally[team], added, strict=True)]
            self._measure_stake(own, other)

    def _measure_stake(self, own: Numbers, other: Numbers) -> None:
        self.largest_return = max(self.largest_return, float(np.abs([own, other]).max()))
        if not self.zero_sum:
            self.squares += float(np.square(own - own.mean()).sum())
            self.deviations += len(own) - 1
            return
        leads = np.abs(own - other) / 2
        leads = leads[leads > _SUMMED_ROUNDING * self.largest_return]
        self.squares += float(leads @ leads)
        self.deviations += len(leads)

    def forget(self, name: str, as_opponent: bool = True) -> None:
        """Drop a member's results, and with `as_opponent` also other members' results against it."""
        self.tallies.pop(name, None)
        if as_opponent:
            for row in self.tallies.values():
                row.pop(name, None)

    def scores(self, member: str, opponents: Sequence[str]) -> Numbers:
        """Return a member's score against each opponent, from 0 to 1, averaged over the teams.

        An opponent not yet played gets a half. If the game is not zero-sum, 0 is the least that the member earns with
        any opponent, and 1 is the most.
        """
        row = self.tallies.get(member)
        if not row:
            return np.full(len(opponents), 0.5)
        games, own, other = np.array(list(row.values())).T  # each [teams, played]
        if self.zero_sum:
            by_team = self.score((own - other) / 2 / games)
        else:
            earned = own / games
            middle = (earned.max(1) + earned.min(1))[:, None] / 2
            spread = np.ptp(earned, axis=1)[:, None]
            spread = without_rounding(spread, np.abs(middle))
            by_team = 0.5 + (earned - middle) / np.where(spread > 0, spread, np.inf)
        played = dict(zip(row, by_team.mean(0).tolist(), strict=True))
        return np.array([played.get(name, 0.5) for name in opponents])

    def score(self, leads: Numbers) -> Numbers:
        """Convert mean leads to scores from 0 to 1. If all wins pay alike, this is the win rate with draws as half."""
        return (0.5 + leads / (2 * self.stake)).clip(0, 1)

    def score_matrix(self, returns: Numbers) -> Numbers:
        """Return the scores, [N, N], for the mean returns that `matrices` gives."""
        return self.score((returns - returns.T) / 2)

    def matrices(self, names: Sequence[str]) -> tuple[Numbers, Numbers]:
        """Return two [N, N] matrices: the games between each pair, and the row member's mean return in them, or 0."""
        index = {name: number for number, name in enumerate(names)}
        games, sums = np.zeros((2, len(names), len(names)))
        for member, row in index.items():
            for opponent, tally in self.tallies.get(member, {}).items():
                if (column := index.get(opponent)) is not None:
                    count, own, other = map(sum, zip(*tally, strict=True))
                    games[row, column] += count
                    sums[row, column] += own
                    if row != column:
                        games[column, row] += count
                        sums[column, row] += other
        return games, sums / np.maximum(games, 1)
