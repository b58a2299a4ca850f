"""An actor plays a batch of games, asking each seat's slot for its moves, and streams trajectories to the learner."""

import time
from collections import deque

import numpy as np

from league.games.protocol import Flags, Integers, Observations
from league.games.registry import make_game
from league.learning.trajectories import Decisions, Recorder, Trajectory
from league.population.roster import MAIN
from league.transport.messages import Actions, Hello, Matchups, Observed, Received, Results, Trajectories
from league.transport.sockets import Client
from league.workers.assignment import Assignment

_REPORT_SECONDS = 0.2


class Actor:
    def __init__(self, assignment: Assignment) -> None:
        settings, spec = assignment.settings, assignment.spec
        self._size = size = settings.actors.games
        self._batch = make_game(settings.game).batch(size)
        self._recorder = Recorder(spec, self._batch, size, settings.learner.unroll_length)
        self._coordinator = Client(assignment.address("coordinator"))
        self._inference = Client(assignment.address("inference"))
        self._learner = Client(assignment.address("learner"))

        self._spare_matchups: deque[tuple[int, list[str]]] = deque()
        self._matchups: dict[int, tuple[int, list[str]]] = {}  # by game: its id, and its slots by seat
        self._returns = np.zeros((size, len(spec.seats)))
        self._lengths = np.zeros(size, np.int64)
        self._asked: dict[int, tuple[Integers, Integers, Observations, Flags]] = {}  # by request
        self._requests = 0
        self._unreported_moves, self._reported_at = 0, 0.0
        # Together, the actors get one batch ahead of the learner and then wait.
        self._unreceived_rows, self._window = 0, settings.learner.batch_size / settings.actors.count

    def run(self) -> None:
        self._coordinator.send(Hello("actor"))
        for game in range(self._size):
            self._begin(game)
        for half in np.array_split(np.arange(self._size), min(2, self._size)):  # one is stepped while one is answered
            self._ask(half)
        while True:
            answer = self._inference.expect(Actions)
            decisions = Decisions(*self._asked.pop(answer.request), answer.actions, answer.log_probs, answer.versions)
            step, trajectories = self._recorder.play(decisions)
            games = decisions.games
            self._returns[games] += step.rewards
            self._lengths[games] += 1
            self._unreported_moves += len(games)
            finished = games[step.terminated | step.truncated]
            self._report(finished)
            for game in finished.tolist():
                self._begin(game)
            self._ask(games)
            self._deliver(trajectories)

    def _begin(self, game: int) -> None:
        while not self._spare_matchups:
            dealt = self._coordinator.expect(Matchups)
            self._spare_matchups.extend(zip(dealt.ids, dealt.slots, strict=True))
        _, slots = self._matchups[game] = self._spare_matchups.popleft()
        self._returns[game] = self._lengths[game] = 0
        self._recorder.begin(game, learns=[slot == MAIN for slot in slots])

    def _ask(self, games: Integers) -> None:
        seats = self._batch.to_move(games)
        observations, masks = self._batch.observe(games, seats)
        slots = [self._matchups[game][1][seat] for game, seat in zip(games.tolist(), seats.tolist(), strict=True)]
        self._requests += 1
        self._asked[self._requests] = games, seats, observations, masks
        self._inference.send(Observed(self._requests, slots, observations, masks, temperature=1.0))

    def _report(self, finished: Integers) -> None:
        if len(finished) or time.monotonic() > self._reported_at + _REPORT_SECONDS:
            ids = [self._matchups[game][0] for game in finished.tolist()]
            returns, lengths = self._returns[finished].tolist(), self._lengths[finished].tolist()
            self._coordinator.send(Results(self._unreported_moves, ids, returns, lengths))
            self._unreported_moves, self._reported_at = 0, time.monotonic()

    def _deliver(self, trajectories: list[Trajectory]) -> None:
        """The learner takes rows in whenever it lacks a batch, so this waits only while it has one to train on."""
        if trajectories:
            self._learner.send(Trajectories([vars(trajectory) for trajectory in trajectories]))
            self._unreceived_rows += sum(map(len, trajectories))
            while self._unreceived_rows >= self._window:
                self._unreceived_rows -= self._learner.expect(Received).rows


if __name__ == "__main__":
    Actor(Assignment.read()).run()
