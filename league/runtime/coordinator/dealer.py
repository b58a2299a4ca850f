"""The coordinator's side of play: the league's series go to the actors that have asked for one."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator

from league.games.protocol import GameSpec
from league.population.league import League
from league.population.series import Series
from league.runtime.messages import Matchups, Results, Wanted

_RATING_SECONDS = 0.2  # at least, between two fits of the ratings that guide the rating games
_RATING_LOAD = 0.02  # at most, the share of the time that goes into those fits


def matchups_of(series: Series, spec: GameSpec) -> Matchups:
    trained = None if series.incarnation is None else series.member
    return Matchups(series.id, series.games, series.matchups(spec), trained)


class Dealer:
    def __init__(self, league: League) -> None:
        self._league, self._next_rating = league, 0.0
        self._waiting: defaultdict[str, deque[tuple[bytes, int]]] = defaultdict(deque)  # by venue: an actor, and games
        self._open: dict[int, tuple[bytes, int]] = {}  # by series: its actor, and its games

    @property
    def peers(self) -> set[bytes]:
        return {actor for each in (*self._waiting.values(), self._open.values()) for actor, _ in each}

    def accepts(self, actor: bytes, results: Results) -> bool:
        """Close a series, if this actor had it to play. So no series counts twice."""
        if self._open.get(results.series) != (actor, len(results.returns)):
            return False
        del self._open[results.series]
        return True

    def forget(self, actor: bytes) -> None:
        """Drop the requests and the series of an actor that has gone."""
        for venue, waiting in self._waiting.items():
            self._waiting[venue] = deque(each for each in waiting if each[0] != actor)
        for series in [series for series, (owner, _) in self._open.items() if owner == actor]:
            del self._open[series]
            self._league.abandon(series)

    def ask(self, actor: bytes, wanted: Wanted) -> None:
        self._waiting[wanted.venue].append((actor, wanted.games))

    def orders(self, spec: GameSpec, training: bool) -> Iterator[tuple[bytes, Matchups]]:
        if (now := time.monotonic()) >= self._next_rating:
            self._league.rate()
            self._next_rating = now + max(_RATING_SECONDS, (time.monotonic() - now) / _RATING_LOAD)
        while dealt := self._league.deal(self._venues(), training):
            venue, series = dealt
            actor = self._waiting[venue].popleft()[0]
            self._open[series.id] = actor, series.games
            yield actor, matchups_of(series, spec)

    def _venues(self) -> dict[str, int]:
        """Return the number of games that the longest-waiting actor of each venue wants."""
        return {venue: waiting[0][1] for venue, waiting in self._waiting.items() if waiting}
