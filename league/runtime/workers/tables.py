"""An actor's games in play: the series that each belongs to, and what is sent back as they end."""

import numbers
import time
from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from league.core.experience import Trajectories
from league.core.recorder import NOBODY, Decisions, Recorder
from league.games.protocol import Floats, Game, Integers
from league.population.members import live_members
from league.runtime.assignment import Session
from league.runtime.messages import Delivery, Matchups, Played, Received, Results, Wanted

_REPORT_SECONDS = 0.1
_SERIES_SECONDS = 0.1  # at least, so that dealing one and loading its slots costs little beside playing it
_SPARE_SERIES = 2


@dataclass(slots=True)
class _Series:
    slots: NDArray[np.object_]  # [games, seats]
    members: Integers  # [games, seats], as the recorder takes them
    results: Results
    begun: int = 0
    ended: int = 0


class Tables:
    def __init__(self, session: Session, game: Game, size: int, host: str) -> None:
        settings, seats = session.settings, len(session.spec.seats)
        self.batch, self._host = game.batch(size), host
        session.callback(self.batch.close)
        self.recorder = Recorder(session.spec, self.batch, size, settings.learner, settings.network.memory)
        self.slots = np.full((size, seats), "", object)
        self._seeds = session.seeds
        endings = ["", *(f"/{seat}" for seat in session.spec.seats)]
        self._info_keys = [key + ending for key in settings.run.log_info for ending in endings]
        self._numbers = {each.name: number for number, each in enumerate(live_members(settings))}
        self._coordinator, self._learner = session.connect("coordinator"), session.connect("learner")

        self._series: dict[int, _Series] = {}
        self._waiting: deque[_Series] = deque()  # those with games yet to begin
        self._series_of, self._places, self._lengths, self._trains = np.zeros((4, size), np.int64)
        self._is_self_play = np.zeros(size, np.bool_)
        self._returns = np.zeros((size, seats), np.float32)
        self._moves = self._games = 0  # not yet reported
        self._reported_at, self._series_games = time.monotonic(), max(1.0, size / 2)
        # Together, the actors get a little ahead of the learner and then wait.
        self._unreceived_rows = 0
        self._window = settings.actors.batches_ahead * settings.learner.batch_size / (settings.actors.count or 1)
        for _ in range(1 if host else _SPARE_SERIES):
            self._ask_for_series()

    def games_waiting(self) -> int:
        """In the next series, once there is one."""
        if not self._waiting:
            dealt = self._coordinator.expect(Matchups)
            self._ask_for_series()
            slots = np.resize(np.array(dealt.slots, object), (dealt.games, self.slots.shape[1]))
            members = np.where(slots == dealt.learner, self._numbers.get(dealt.learner or "", NOBODY), NOBODY)
            results = Results(dealt.series, np.zeros(slots.shape, np.float32), np.zeros(len(slots), np.int64), {})
            self._series[dealt.series] = _Series(slots, members, results)
            self._waiting.append(self._series[dealt.series])
        return len(self._waiting[0].slots) - self._waiting[0].begun

    def begin(self, games: Integers) -> None:
        while len(games):
            now, games = np.split(games, [self.games_waiting()])
            series = self._waiting[0]
            places = series.begun + np.arange(len(now))
            series.begun += len(now)
            if series.begun == len(series.slots):
                self._waiting.popleft()
            self._series_of[now], self._places[now], self.slots[now] = (
                series.results.series,
                places,
                series.slots[places],
            )
            self._returns[now], self._lengths[now], self._trains[now] = 0, 0, series.members.max() != NOBODY
            self._is_self_play[now] = series.members.min() != NOBODY
            self.recorder.begin(now, self._seeds.integers(2**31, size=len(now)), series.members[places])

    def play(self, decisions: Decisions) -> tuple[Integers, list[Trajectories]]:
        """Returns the games that this ended, and the trajectories to deliver."""
        step, trajectories = self.recorder.play(decisions)
        games = decisions.games
        self._returns[games] += step.rewards
        self._lengths[games] += 1
        self._moves += int(self._trains[games].sum())
        # Nobody needs the result of self-play. One that might have been left early is no fair sample of it either.
        optional = self._is_self_play[games] & ~self.recorder.to_the_end[games]
        is_over = step.terminated | step.truncated | (optional & self.recorder.has_enough(games))
        self._lengths[games[is_over & optional]] = 0
        self.end(over := games[is_over], self._returns[over])
        return over, trajectories

    def end(self, games: Integers, returns: Floats) -> None:
        self._games += int(self._trains[games].sum())
        if (seconds := time.monotonic() - self._reported_at) > _REPORT_SECONDS:
            self._coordinator.send(Played(self._moves, self._games))
            self._series_games += 0.2 * (self._games / seconds * _SERIES_SECONDS - self._series_games)
            self._moves, self._games, self._reported_at = 0, 0, time.monotonic()
        for number in set(self._series_of[games].tolist()):
            series, own = self._series[number], self._series_of[games] == number
            results, ended = series.results, games[own]
            results.returns[self._places[ended]], results.lengths[self._places[ended]] = (
                returns[own],
                self._lengths[ended],
            )
            for info in map(self.batch.info, ended.tolist() if self._info_keys else []):
                for key in self._info_keys:
                    if isinstance(info.get(key), numbers.Real | np.bool_):
                        results.info.setdefault(key, []).append(float(info[key]))
            series.ended += len(ended)
            if series.ended == len(series.slots):
                self._coordinator.send(self._series.pop(number).results)

    def deliver(self, parts: list[Trajectories]) -> None:
        """The learner takes rows in whenever it lacks a batch, so this waits only while it has one to train on."""
        for trajectories in parts:
            self._learner.send(Delivery(vars(trajectories)))
            self._unreceived_rows += len(trajectories)
        while self._unreceived_rows >= self._window:
            self._unreceived_rows -= self._learner.expect(Received).rows

    def _ask_for_series(self) -> None:
        least = len(self.slots) if self._host else len(self.slots) // 2
        self._coordinator.send(Wanted(self._host, max(least, int(self._series_games))))
