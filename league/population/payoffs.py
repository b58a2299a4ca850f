"""What each member has earned against each other one, seat by seat."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from league.eval.amounts import ROUNDING, without_rounding
from league.games.protocol import Numbers

_SUMMED_ROUNDING = 4 * ROUNDING  # actors also add rewards up in float32


class Payoffs(BaseModel):
    """A team is the seats that one player takes together: in most games, one seat."""

    teams: int
    zero_sum: bool
    # By member, opponent and the member's team: the games, the sum of its returns, and the sum of the opponent's.
    tallies: dict[str, dict[str, list[list[float]]]] = Field({})
    squares: float = 0.0  # of the deviations that `stake` measures
    deviations: int = 0
    largest_return: float = 0.0  # in size, of those recorded. It tells a small lead from rounding
    return_bound: float | None = None  # the game's

    @property
    def stake(self) -> float:
        """The root mean square of a winner's lead, which is 1 where games pay ±1; or else of the luck in a return."""
        return math.sqrt(self.squares / self.deviations) if self.deviations else self.largest_return or 1.0

    def record(self, member: str, opponent: str, returns: Sequence[tuple[Numbers, Numbers]], decay: float) -> None:
        """For each of the member's teams, its returns and the opponent's, in games that took the teams in turn."""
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
        self.tallies.pop(name, None)
        for row in self.tallies.values() if as_opponent else ():
            row.pop(name, None)

    def scores(self, member: str, opponents: Sequence[str]) -> Numbers:
        """From 0 to 1, averaged over the teams, and a half where nothing has been played.

        Where winning has no meaning, 0 is the least that the member earns with any opponent, and 1 the most.
        """
        row = self.tallies.get(member)
        if not row:
            return np.full(len(opponents), 0.5)
        games, own, other = np.array(list(row.values())).T  # each [teams, played]
        if self.zero_sum:
            by_team = self.score((own - other) / 2 / games)
        else:
            earned = own / games
            middle, spread = (earned.max(1) + earned.min(1))[:, None] / 2, np.ptp(earned, axis=1)[:, None]
            spread = without_rounding(spread, np.abs(middle))
            by_team = 0.5 + (earned - middle) / np.where(spread > 0, spread, np.inf)
        played = dict(zip(row, by_team.mean(0).tolist(), strict=True))
        return np.array([played.get(name, 0.5) for name in opponents])

    def score(self, leads: Numbers) -> Numbers:
        """Where games are won, drawn or lost, a mean lead as a score is the share of wins, with draws as half."""
        return (0.5 + leads / (2 * self.stake)).clip(0, 1)

    def score_matrix(self, returns: Numbers) -> Numbers:
        """From the mean returns that `matrices` gives."""
        return self.score((returns - returns.T) / 2)

    def matrices(self, names: Sequence[str]) -> tuple[Numbers, Numbers]:
        """[N, N] each: the games between two members, and the row's mean return in them, or 0."""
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
