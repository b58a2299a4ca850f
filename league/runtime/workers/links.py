"""An actor's links to the coordinator, which deals it series, and to the learner, which takes its experience."""

import time

from league.runtime.assignment import Session
from league.runtime.messages import Delivery, Matchups, Played, Received, Wanted
from league.runtime.roles.actor import Output

_REPORT_SECONDS = 0.1
_SERIES_SECONDS = 0.1  # at least, so that dealing a series and loading its slots costs little beside playing it
_SPARE_SERIES = 2


class Links:
    def __init__(self, session: Session, venue: str, size: int) -> None:
        """`venue` is the scripted guest that this actor plays, if any. `size` is its games in flight."""
        self._coordinator, self._learner = session.connect("coordinator"), session.connect("learner")
        self._venue = venue
        self._fewest_games = size if venue else size // 2  # in a series
        self._series_games = max(1.0, size / 2)  # as many as are played in _SERIES_SECONDS
        self._moves = self._games = 0  # not yet reported
        self._reported_at = time.monotonic()
        # Credits: together, the actors get a little ahead of the learner and then wait.
        settings = session.settings
        self._credit = settings.actors.batches_ahead * settings.learner.batch_size / (settings.actors.count or 1)
        for _ in range(1 if venue else _SPARE_SERIES):
            self._ask_for_series()

    def next_series(self) -> Matchups:
        dealt = self._coordinator.expect(Matchups)
        self._ask_for_series()
        return dealt

    def report(self, output: Output) -> None:
        self._moves += output.moves
        self._games += output.games
        if (seconds := time.monotonic() - self._reported_at) > _REPORT_SECONDS:
            self._coordinator.send(Played(self._moves, self._games))
            self._series_games += 0.2 * (self._games / seconds * _SERIES_SECONDS - self._series_games)
            self._moves = self._games = 0
            self._reported_at = time.monotonic()
        for results in output.results:
            self._coordinator.send(results)

    def deliver(self, output: Output) -> None:
        """Send experience, and wait if the credit is spent. The learner returns credit whenever it lacks a batch."""
        for experience in output.experience:
            self._learner.send(Delivery(experience.packed()))
            self._credit -= len(experience)
        while self._credit <= 0:
            self._credit += self._learner.expect(Received).rows

    def _ask_for_series(self) -> None:
        self._coordinator.send(Wanted(self._venue, max(self._fewest_games, int(self._series_games))))
