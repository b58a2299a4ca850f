"""What each member has earned against each other one, seat by seat."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from league.games.protocol import Numbers


class Payoffs(BaseModel):
    """A team is the seats that one player takes together: in most games, one seat."""

    teams: int
    zero_sum: bool
    # By member, opponent and the member's team: the games, the sum of its returns, and the sum of the opponent's.
    tallies: dict[str, dict[str, list[list[float]]]] = Field({})
    squares: float = 0.0  # of the deviations that `stake` measures
    deviations: int = 0

    @property
    def stake(self) -> float:
        """The root mean square of a winner's lead, which is 1 where games pay ±1; or else of the luck in a return."""
        return math.sqrt(self.squares / self.deviations) if self.squares else 1.0

    def record(self, member: str, opponent: str, returns: Sequence[tuple[Numbers, Numbers]], decay: float) -> None:
        """For each of the member's teams, its returns and the opponent's, in games that took the teams in turn."""
        tally = self.tallies.setdefault(member, {}).setdefault(opponent, [[0.0] * 3 for _ in range(self.teams)])
        games = sum(len(own) for own, _ in returns)
        for team, (own, other) in enumerate(returns):
            weights = decay ** (games - 1.0 - np.arange(team, games, self.teams))
            added = weights.sum(), weights @ own, weights @ other
            tally[team] = [old * decay**games + float(new) for old, new in zip(tally[team], added, strict=True)]
            off = (own - other) / 2 if self.zero_sum else own - own.mean()
            self.squares += float(off @ off)
            self.deviations += int(np.count_nonzero(np.abs(off) > 1e-6)) if self.zero_sum else len(off) - 1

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
            by_team = 0.5 + (earned - middle) / np.maximum(spread, 1e-9)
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
