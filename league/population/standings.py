"""Rates the frozen members by their games against each other."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.eval.results import Z, wilson_interval
from league.games.protocol import Integers, Numbers
from league.population import ratings
from league.population.payoffs import Payoffs
from league.population.roster import Roster

ENOUGH_GAMES = 16  # for `best` and the Nash mixture. A short run gives most members only one series of so many.
_PRIOR_GAMES = 8  # for the Nash mixture, the ratings' forecast of a payoff counts as this many games


class Standings:
    """The frozen members' ratings, Nash mixture and best member, computed once from the payoffs.

    Elo and cyclicity need a zero-sum game, and the Nash mixture also needs two teams. Guests are rated, but are never
    `best` or in the mixture.
    """

    def __init__(self, roster: Roster, payoffs: Payoffs) -> None:
        self.members = [each.model_copy() for each in roster.frozen.values()]
        self.names = [each.name for each in self.members]
        self.games, returns = payoffs.matrices(self.names)
        self.returns = returns
        self.stake = payoffs.stake
        self._bound = math.inf if payoffs.zero_sum else payoffs.return_bound or math.inf  # Elo is unbounded
        self.zero_sum = payoffs.zero_sum
        self.solvable = payoffs.zero_sum and payoffs.teams == 2
        self.anchor = next((each.name for each in roster.snapshots()), None)
        self.nash = np.zeros(len(self.names))
        self.cyclicity = None
        counts = self.games.sum(1)
        if self.zero_sum and self.anchor:
            self.payoff = payoffs.score_matrix(returns)
            elo = ratings.fit_elo(self.games, self.payoff, self.names.index(self.anchor))
            self.strengths = elo.ratings
            self.errors = elo.errors
            own_errors = elo.own_errors
            self.cyclicity = ratings.cyclicity(self.games, self.payoff, self.strengths)
        else:
            self.payoff = returns
            self.strengths = ratings.adjusted_returns(self.games, returns)
            self.errors = own_errors = payoffs.stake / np.sqrt(np.maximum(counts, 1))
        ours = np.array([each.role != "guest" for each in self.members], np.bool_)
        at_least = self.strengths - Z * own_errors
        candidates = self._candidates(ours & np.isfinite(self.strengths), at_least, ours.sum())
        self.best = self.names[_highest(candidates, at_least)] if len(candidates) else None
        if self.solvable and len(candidates):
            forecast = ratings.expected_scores(self.strengths)
            likely = (self.games * self.payoff + _PRIOR_GAMES * forecast) / (self.games + _PRIOR_GAMES)
            self.nash[candidates] = ratings.nash_mixture(likely[np.ix_(candidates, candidates)])

    def _candidates(self, rated: NDArray[np.bool_], at_least: Numbers, snapshots: int) -> Integers:
        """Return those that may be `best` or in the mixture: the snapshots with enough games.

        In a short run, the later snapshots each have a few games, all against the last one that had enough. If together
        they clearly beat it, the later snapshots are the candidates.
        """
        has_enough = self.games.sum(1) >= ENOUGH_GAMES
        proven = np.flatnonzero(rated & has_enough)
        if len(proven) < max(1, min(2, snapshots)):  # The first has the most games, and alone it would always win.
            return proven[:0]
        leader = _highest(proven, at_least)
        later = rated & (np.arange(len(rated)) > leader)
        games = self.games[leader] * (later & ~has_enough)
        if self.zero_sum and games.sum() >= ENOUGH_GAMES:
            score = np.average(self.payoff[leader], weights=games)
            if wilson_interval(float(score), float(games.sum()))[1] < 0.5:
                return np.flatnonzero(later)
        return proven

    @property
    def mixture(self) -> dict[str, float]:
        """The non-zero Nash weights, by member."""
        return {name: weight for name, weight in zip(self.names, self.nash.tolist(), strict=True) if weight}

    def report(self) -> dict[str, Any]:
        """Return what `league standings --json` prints."""
        members = []
        for number, member in enumerate(self.members):
            figures = dict.fromkeys(["elo", "elo_interval", "mean_return", "return_interval"])
            if estimate := self._estimate(number):
                keys = ("elo", "elo_interval") if self.zero_sum else ("mean_return", "return_interval")
                figures |= {keys[0]: estimate[0], keys[1]: list(estimate[1:])}
            described = member.model_dump(include={"name", "role", "step", "parent"})
            members.append(described | figures | {"games": int(self.games[number].sum())})
        return {
            "members": members,
            "payoff": _with_nulls(np.where(self.games > 0, self.payoff, np.nan)),
            "returns": _with_nulls(np.where(self.games > 0, self.returns, np.nan)),
            "games": self.games.astype(int).tolist(),
            "par": 0.5 if self.zero_sum else None,
            "stake": self.stake if self.zero_sum else None,
            "nash": self.nash.tolist() if self.nash.any() else None,
            "cyclicity": self.cyclicity,
            "best": self.best,
            "anchor": self.anchor if self.zero_sum else None,
        }

    def metrics(self) -> dict[str, float]:
        """Return the `league/` metrics. A live member is represented by its newest rated snapshot."""
        metrics = {"league/members": float(len(self.names))}
        key = "elo" if self.zero_sum else "return"
        for number, member in enumerate(self.members):
            prefix = f"league/{member.of or member.name}"
            if (estimate := self._estimate(number)) and self.games[number].sum() >= ENOUGH_GAMES:
                metrics |= dict(zip((f"{prefix}/{key}{end}" for end in ("", "_low", "_high")), estimate, strict=True))
                metrics[f"{prefix}/step"] = member.step
            if member.of and self.nash.any():
                metrics[f"{prefix}/nash_weight"] = metrics.get(f"{prefix}/nash_weight", 0) + float(self.nash[number])
        return metrics | ({} if self.cyclicity is None else {"league/cyclicity": self.cyclicity})

    def _estimate(self, number: int) -> tuple[float, float, float] | None:
        """Return a member's strength and the ends of its 95% interval, or None if the member is unrated."""
        value = float(self.strengths[number])
        margin = Z * float(self.errors[number])
        if not math.isfinite(value):
            return None
        value, low, high = np.clip([value, value - margin, value + margin], -self._bound, self._bound).tolist()
        return value, low, high


def _highest(numbers: Integers, figures: Numbers) -> int:
    """Return the member with the highest figure, and the newest of equals."""
    return int(max(numbers[::-1], key=figures.__getitem__))


def _with_nulls(matrix: Numbers) -> list[list[float | None]]:
    return [[None if math.isnan(value) else value for value in row] for row in matrix.tolist()]
