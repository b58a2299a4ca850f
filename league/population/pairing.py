"""Chooses which two frozen members play next, so that few games tell the most about the standings."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from league.population.ratings import expected_scores
from league.population.standings import Standings

_FEW_GAMES = 8


class Pairing:
    """Schedules the rating games.

    It favours members and pairs with few games, close matches, the Nash support and each live member's newest snapshot.
    With `alone`, for a game with one team, each member is paired with itself.
    """

    def __init__(self, standings: Standings, alone: bool) -> None:
        members = standings.members
        count = len(standings.names)
        self._names = standings.names
        self._games = standings.games.copy()
        self._index = {name: number for number, name in enumerate(self._names)}
        weights = 1 / max(1, count) + standings.nash
        weights[list({each.of: number for number, each in enumerate(members) if each.of}.values())] += 0.1
        scripted = np.array([each.scripted for each in members], np.bool_)
        rated = np.isfinite(standings.strengths)
        allowed = np.eye(count) if alone else np.tril(~(scripted[:, None] & scripted), -1)
        self._worth = allowed * np.sqrt(weights[:, None] * weights)
        if standings.zero_sum:
            guesses = np.nan_to_num(standings.strengths)
            for number, member in enumerate(members):
                if not rated[number] and member.parent:
                    guesses[number] = guesses[self._index[member.parent]]
            expected = expected_scores(guesses)
            self._worth *= (expected * expected.T + 0.005) * np.where(rated[:, None] | rated, 1, 1e-3)

    def next(self, away: Collection[str]) -> tuple[str, str] | None:
        """Return the most informative pair without the members that are `away`, or None if there is no such pair."""
        need = 1 / (self._games.sum(1) + _FEW_GAMES)
        priorities = self._worth * (need[:, None] + need) / (self._games + _FEW_GAMES)
        for number in (self._index[name] for name in away):
            priorities[number] = priorities[:, number] = 0
        if not priorities.any():
            return None
        row, column = divmod(int(priorities.argmax()), len(priorities))
        return self._names[row], self._names[column]

    def count(self, first: str, second: str, games: int) -> None:
        """Count games that have been dealt but are not in the standings yet."""
        self._games[[self._index[first], self._index[second]], [self._index[second], self._index[first]]] += games

    def state(self) -> dict[str, Any]:
        """Return what was fitted and counted, as plain values. It belongs to these members in this order."""
        return {"games": self._games.tolist(), "worth": self._worth.tolist()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._games[:], self._worth[:] = state["games"], state["worth"]
