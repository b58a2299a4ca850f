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


class Dealer:
    def __init__(self, league: League, spec: GameSpec) -> None:
        self._league, self._spec, self._next_rating = league, spec, 0.0
        self._waiting: defaultdict[str, deque[tuple[bytes, int]]] = defaultdict(deque)  # by host: an actor, and games
        self._open: dict[int, tuple[bytes, int]] = {}  # by series, likewise

    @property
    def peers(self) -> set[bytes]:
        return {actor for each in (*self._waiting.values(), self._open.values()) for actor, _ in each}

    def finish(self, actor: bytes, results: Results) -> Series | None:
        """None unless that actor has this series to play, so none counts twice."""
        if self._open.get(results.series) != (actor, len(results.returns)):
            return None
        del self._open[results.series]
        return self._league.finish(results.series, results.returns)

    def forget(self, actor: bytes) -> None:
        """It has gone, and its games with it."""
        for host, waiting in self._waiting.items():
            self._waiting[host] = deque(each for each in waiting if each[0] != actor)
        for series in [series for series, (owner, _) in self._open.items() if owner == actor]:
            del self._open[series]
            self._league.abandon(series)

    def start_again(self, league: League, spec: GameSpec) -> None:
        """The series in play were dealt by other rules, so their results will not count."""
        self._league, self._spec = league, spec
        self._open.clear()

    def ask(self, actor: bytes, wanted: Wanted) -> None:
        self._waiting[wanted.host].append((actor, wanted.games))

    def orders(self, training: bool) -> Iterator[tuple[bytes, Matchups]]:
        if (now := time.monotonic()) >= self._next_rating:
            self._league.rate()
            self._next_rating = now + max(_RATING_SECONDS, (time.monotonic() - now) / _RATING_LOAD)
        while dealt := self._league.deal({host: each[0][1] for host, each in self._waiting.items() if each}, training):
            host, series = dealt
            learner = None if series.incarnation is None else series.member
            self._open[series.id] = (actor := self._waiting[host].popleft()[0]), series.games
            yield actor, Matchups(series.id, series.games, series.matchups(self._spec), learner)
