"""Whom each live member trains against, and when it has done enough. The rules are AlphaStar's."""

import random
from collections.abc import Callable, Collection, Sequence

import numpy as np

from league.config.settings import LeagueSettings
from league.games.protocol import Numbers
from league.population.members import Live
from league.population.payoffs import Payoffs
from league.population.roster import Roster

_SHORTEST_PERIOD = 0.25  # of the longest


def hard(scores: Numbers) -> Numbers:
    return (1 - scores) ** 2


def even(scores: Numbers) -> Numbers:
    return scores * (1 - scores)


def capped(scores: Numbers) -> Numbers:
    return np.minimum(0.5, 1 - scores)


class Matchmaker:
    def __init__(self, roster: Roster, payoffs: Payoffs, settings: LeagueSettings, seed: int) -> None:
        self._roster, self._payoffs, self._settings, self._random = roster, payoffs, settings, random.Random(seed)

    def opponent(self, live: Live, away: Collection[str] = ()) -> str | None:
        """Its own name stands for self-play. None if all whom it may play are `away`."""
        settings = self._settings
        if settings.mode == "selfplay":
            return live.name
        if settings.mode == "exploit":
            guests = [each.name for each in self._roster.frozen.values() if each.role == "guest"]
            return self._draw(live, [name for name in guests if name not in away], hard)
        frozen = [name for name in self._roster.frozen if name not in away]
        main, luck = self._random.choice(self._mains()), self._random.random()
        if live.role == "league_exploiter":
            return self._draw(live, frozen, capped)
        if live.role == "main_exploiter":
            return self._unless_hopeless(live, main)
        if luck < settings.snapshot_share:
            return self._draw(live, frozen, hard)
        if luck < settings.snapshot_share + settings.weakness_share and (weakness := self._weakness(live)):
            return weakness
        return main if main == live.name else self._unless_hopeless(live, main)

    def snapshot_is_due(self, live: Live, share_used: float) -> bool:
        settings = self._settings
        age = (share_used - live.began) / (settings.main_period if live.role == "main" else settings.exploiter_period)
        if not live.trained or age < _SHORTEST_PERIOD:
            return False
        targets = self._mains() if live.role == "main_exploiter" else list(self._roster.frozen)
        return age >= 1 or bool(self._payoffs.scores(live.name, targets).min() > settings.winning_score)

    def resets(self, live: Live) -> bool:
        """After its snapshot."""
        chances = {"main_exploiter": 1.0, "league_exploiter": self._settings.league_exploiter_resets}
        return self._random.random() < chances.get(live.role, 0.0)

    def _mains(self) -> list[str]:
        return [each.name for each in self._roster.live.values() if each.role == "main"]

    def _past(self, name: str) -> list[str]:
        return [each.name for each in self._roster.snapshots(name)]

    def _unless_hopeless(self, live: Live, main: str) -> str:
        if self._payoffs.scores(live.name, [main])[0] > self._settings.hopeless_score:
            return main
        return self._draw(live, self._past(main), even) or main

    def _weakness(self, live: Live) -> str | None:
        def under(score: float, names: list[str]) -> list[str]:
            return [name for name, x in zip(names, self._payoffs.scores(live.name, names), strict=True) if x < score]

        exploiters = [each.name for each in self._roster.snapshots() if each.role != "main"]
        exploited_by = self._draw(live, under(self._settings.exploited_score, exploiters), hard)
        return exploited_by or self._draw(live, under(self._settings.winning_score, self._past(live.name)), even)

    def _draw(self, live: Live, candidates: Sequence[str], weighting: Callable[[Numbers], Numbers]) -> str | None:
        if not candidates:
            return None
        weights = weighting(self._payoffs.scores(live.name, candidates))
        return self._random.choices(candidates, weights.tolist() if weights.sum() > 1e-9 else None)[0]
