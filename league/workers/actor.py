"""An actor plays a batch of games, asking each seat's slot for its moves, and streams trajectories to the learner."""

import numbers
import time
from collections import deque

import numpy as np

from league.games import checks
from league.games.protocol import Flags, Integers, Observations
from league.games.registry import make_game
from league.learning.recorder import Decisions, Recorder
from league.learning.trajectories import Trajectories
from league.population.roster import MAIN
from league.transport.messages import Actions, Delivery, Hello, Matchups, Observed, Received, Results
from league.transport.sockets import Client
from league.workers.assignment import Assignment

_REPORT_SECONDS = 0.2


class Actor:
    def __init__(self, assignment: Assignment) -> None:
        settings, self._spec = assignment.settings, assignment.spec
        self._size = size = settings.actors.games
        self._batch = make_game(settings.game).batch(size)
        self._recorder = Recorder(
            self._spec, self._batch, size, settings.learner.unroll_length, settings.network.memory
        )
        self._seeds, self._info_keys = np.random.default_rng(assignment.seed), settings.run.log_info
        self._coordinator = Client(assignment.address("coordinator"))
        self._inference = Client(assignment.address("inference"))
        self._learner = Client(assignment.address("learner"))

        self._spare_matchups: deque[tuple[int, list[str]]] = deque()
        self._matchup_ids = np.zeros(size, np.int64)
        self._slots = np.full((size, len(self._spec.seats)), MAIN, object)
        self._returns = np.zeros(self._slots.shape)
        self._lengths = np.zeros(size, np.int64)
        self._asked: dict[int, tuple[Integers, Integers, Observations, Flags]] = {}  # by request
        self._requests = 0
        self._unreported_moves, self._reported_at = 0, 0.0
        # Together, the actors get one batch ahead of the learner and then wait.
        self._unreceived_rows, self._window = 0, settings.learner.batch_size / settings.actors.count

    def run(self) -> None:
        self._coordinator.send(Hello("actor"))
        self._begin(np.arange(self._size))
        for half in np.array_split(np.arange(self._size), min(2, self._size)):  # one is stepped while one is answered
            self._ask(half)
        while True:
            answer = self._inference.expect(Actions)
            chosen = answer.actions, answer.log_probs, answer.versions, answer.memories
            decisions = Decisions(*self._asked.pop(answer.request), *chosen)
            step, trajectories = self._recorder.play(decisions)
            games = decisions.games
            self._returns[games] += step.rewards
            self._lengths[games] += 1
            self._unreported_moves += len(games)
            finished = games[step.terminated | step.truncated]
            self._report(finished)
            if len(finished):
                self._begin(finished)
            self._ask(games)
            self._deliver(trajectories)

    def _begin(self, games: Integers) -> None:
        while len(self._spare_matchups) < len(games):
            dealt = self._coordinator.expect(Matchups)
            self._spare_matchups.extend(zip(dealt.ids, dealt.slots, strict=True))
        self._matchup_ids[games], self._slots[games] = zip(
            *(self._spare_matchups.popleft() for _ in games), strict=True
        )
        self._returns[games] = self._lengths[games] = 0
        self._recorder.begin(games, self._seeds.integers(2**31, size=len(games)), learns=self._slots[games] == MAIN)

    def _ask(self, games: Integers) -> None:
        seats, observations, masks = checks.next_turns(self._spec, self._batch, games)
        self._requests += 1
        self._asked[self._requests] = games, seats, observations, masks
        slots, memories = self._slots[games, seats].tolist(), self._recorder.memories[games, seats]
        self._inference.send(Observed(self._requests, slots, observations, masks, memories, temperature=1.0))

    def _report(self, finished: Integers) -> None:
        if len(finished) or time.monotonic() > self._reported_at + _REPORT_SECONDS:
            infos = [self._batch.info(game) for game in finished.tolist()] if self._info_keys else []
            values = {key: [float(info[key]) for info in infos if _is_number(info.get(key))] for key in self._info_keys}
            ended = self._matchup_ids[finished], self._returns[finished].astype(np.float32), self._lengths[finished]
            self._coordinator.send(Results(self._unreported_moves, *ended, values))
            self._unreported_moves, self._reported_at = 0, time.monotonic()

    def _deliver(self, parts: list[Trajectories]) -> None:
        """The learner takes rows in whenever it lacks a batch, so this waits only while it has one to train on."""
        for trajectories in parts:
            self._learner.send(Delivery(vars(trajectories)))
            self._unreceived_rows += len(trajectories)
        while self._unreceived_rows >= self._window:
            self._unreceived_rows -= self._learner.expect(Received).rows


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real | np.bool_)


if __name__ == "__main__":
    Actor(Assignment.read()).run()
