"""The coordinator's side of play: the league's series go to the actors that have asked for one."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator

from league.games.protocol import GameSpec
from league.population.league import League
from league.transport.messages import Matchups, Wanted

_RATING_SECONDS = 0.2  # at least, between two fits of the ratings that guide the rating games
_RATING_LOAD = 0.02  # at most, the share of the time that goes into those fits


class Dealer:
    def __init__(self, league: League, spec: GameSpec) -> None:
        self._league, self._spec, self._next_rating = league, spec, 0.0
        self._waiting: defaultdict[str, deque[tuple[bytes, int]]] = defaultdict(deque)  # by host: an actor, and games

    def ask(self, actor: bytes, wanted: Wanted) -> None:
        self._waiting[wanted.host].append((actor, wanted.games))

    def orders(self, training: bool) -> Iterator[tuple[bytes, Matchups]]:
        if (now := time.monotonic()) >= self._next_rating:
            self._league.rate()
            self._next_rating = now + max(_RATING_SECONDS, (time.monotonic() - now) / _RATING_LOAD)
        while dealt := self._league.deal({host: each[0][1] for host, each in self._waiting.items() if each}, training):
            host, series = dealt
            learner = None if series.incarnation is None else series.member
            yield (
                self._waiting[host].popleft()[0],
                Matchups(series.id, series.games, series.matchups(self._spec), learner),
            )
