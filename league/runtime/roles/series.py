"""The series that an actor has been dealt: which game belongs to which, and their results as they come in."""

import numbers
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.games.protocol import Flags, Integers, Numbers
from league.policies.strangers import STRANGER
from league.runtime.messages import Matchups, Results


@dataclass(slots=True)
class _Open:
    dealt: Matchups
    returns: Numbers  # [games, seats]
    lengths: Integers  # [games]
    info: dict[str, list[float]] = field(default_factory=dict)
    begun: int = 0
    ended: int = 0

    def matchups(self, places: Integers) -> tuple[NDArray[np.object_], Flags]:
        """Return the slot of each seat, [G, seats], for the games at these places, and which seats are strangers'."""
        members, rows = np.array(self.dealt.members, object), places % len(self.dealt.members)
        is_strangers = members == STRANGER
        members[is_strangers] = self.dealt.trained
        return members[rows], is_strangers[rows]


class OpenSeries:
    def __init__(self, size: int, seats: int, info_keys: Sequence[str]) -> None:
        """`info_keys` are the numbers to collect from each finished game's info."""
        self._seats, self._info_keys = seats, info_keys
        self._open: dict[int, _Open] = {}
        self._waiting: deque[_Open] = deque()  # the series with games yet to begin
        self._series_of = np.zeros(size, np.int64)  # by game in the batch
        self._places = np.zeros(size, np.int64)  # in its series
        self.games_waiting = 0

    def add(self, dealt: Matchups) -> None:
        series = _Open(dealt, np.zeros((dealt.games, self._seats)), np.zeros(dealt.games, np.int64))
        self._open[dealt.series] = series
        self._waiting.append(series)
        self.games_waiting += dealt.games

    def begin(self, games: Integers) -> tuple[NDArray[np.object_], str | None, Flags]:
        """Give the leading games to the oldest waiting series, as many as it has left.

        Return their matchups, [G, seats], the live member that trains on them, and the seats of strangers.
        """
        series = self._waiting[0]
        games = games[: series.dealt.games - series.begun]
        self._series_of[games] = series.dealt.series
        self._places[games] = series.begun + np.arange(len(games))
        series.begun += len(games)
        self.games_waiting -= len(games)
        if series.begun == series.dealt.games:
            self._waiting.popleft()
        matchups, is_strangers = series.matchups(self._places[games])
        return matchups, series.dealt.trained, is_strangers

    def end(
        self, games: Integers, returns: Numbers, lengths: Integers, info_of: Callable[[int], Mapping[str, Any]]
    ) -> list[Results]:
        """Note finished games, and return the results of each series that they complete."""
        complete = []
        for number in sorted(set(self._series_of[games].tolist())):
            series, own = self._open[number], self._series_of[games] == number
            places = self._places[games[own]]
            series.returns[places], series.lengths[places] = returns[own], lengths[own]
            for info in map(info_of, games[own].tolist() if self._info_keys else []):
                for key in self._info_keys:
                    if isinstance(info.get(key), numbers.Real | np.bool_):
                        series.info.setdefault(key, []).append(float(info[key]))
            series.ended += len(places)
            if series.ended == series.dealt.games:
                del self._open[number]
                complete.append(Results(number, series.returns.astype(np.float32), series.lengths, series.info))
        return complete

    def matchups(self, games: Integers) -> NDArray[np.object_]:
        """Return the member in each seat, [G, seats], of games in play."""
        return np.array([self._open[self._series_of[game]].matchups(self._places[game])[0] for game in games])

    def state(self) -> dict[str, Any]:
        """Return plain values, fit for JSON."""
        series = [
            [vars(each.dealt), each.returns.tolist(), each.lengths.tolist(), each.info, each.begun, each.ended]
            for each in self._open.values()
        ]
        return {"open": series, "series_of": self._series_of.tolist(), "places": self._places.tolist()}

    def restore(self, state: Mapping[str, Any]) -> None:
        for dealt, returns, lengths, info, begun, ended in state["open"]:
            series = _Open(Matchups(**dealt), np.array(returns), np.array(lengths), info, begun, ended)
            self._open[series.dealt.series] = series
        self._waiting.extend(each for each in self._open.values() if each.begun < each.dealt.games)
        self.games_waiting = sum(each.dealt.games - each.begun for each in self._waiting)
        self._series_of[:], self._places[:] = state["series_of"], state["places"]
