"""The loop of the `league train` process itself. It deals matchups, orders updates and writes the run directory."""

import logging
import time
from collections.abc import Callable

from league.errors import LeagueError
from league.population.matchmaking import Matchmaker
from league.run.settings import Settings
from league.transport.messages import (
    Begin,
    Evaluated,
    Fetch,
    Hello,
    Matchups,
    Results,
    Save,
    Saved,
    Update,
    Updated,
    Weights,
)
from league.transport.sockets import Server
from league.workers.archive import Archive
from league.workers.reporter import Reporter
from league.workers.rounds import Rounds
from league.workers.supervisor import Supervisor

_logger = logging.getLogger("league")
_TURN_SECONDS = 0.05
_LONGEST_TURN_SECONDS = 5.0  # a longer gap was a suspension, and is not running time
_UPDATES_AHEAD = 2  # so that the learner never waits for an order
_LAST_SAVE_SECONDS = 4.0
_STALL_WARNING_SECONDS = 20.0


class Coordinator:
    def __init__(
        self,
        settings: Settings,
        archive: Archive,
        server: Server,
        supervisor: Supervisor,
        reporter: Reporter,
        seed: int,
    ) -> None:
        self._settings, self._archive, self._progress = settings, archive, archive.progress
        self._server, self._supervisor, self._reporter = server, supervisor, reporter
        self._matchmaker = Matchmaker(archive.roster, len(archive.spec.seats), settings.league.snapshot_share, seed)
        self._rounds = Rounds(archive.roster, settings.evaluation.opponents, evaluated_step=self._progress.step)
        self._learner: bytes | None = None
        self._ordered_step = self._progress.step
        self._saves_pending = 0
        self._matchups_owed: dict[bytes, int] = {}  # by actor
        self._playing = False
        self._clock = time.monotonic()
        self._seconds_without_update, self._next_warning = 0.0, _STALL_WARNING_SECONDS

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Return, with the run saved, once the budget is spent or `should_stop`. A failed run is saved too."""
        try:
            while not should_stop() and self._progress.share_used < 1:
                self._check_health()
                self._hand_out_work()
                self._reporter.tick(self._clock, self._supervisor.workers)
                self._listen()
        finally:
            saved = self._save_at_last()
            self._reporter.finish()
        if not saved:
            raise LeagueError(f"The learner did not answer, so the run is saved only up to step {self._archive.step}.")

    def _listen(self) -> None:
        arrived = self._server.ready(_TURN_SECONDS)
        now = time.monotonic()
        seconds, self._clock = min(now - self._clock, _LONGEST_TURN_SECONDS), now
        self._seconds_without_update += seconds
        self._progress.elapsed_s += seconds * self._playing
        if not arrived:
            return
        peer, message = self._server.receive()
        match message:
            case Hello("learner"):
                self._learner = peer
                self._server.send(peer, Begin(self._progress.step, self._archive.learner_state))
            case Hello("actor"):
                self._matchups_owed[peer] = 2 * self._settings.actors.games  # a spare for each game in flight
            case Hello("evaluator"):
                self._rounds.idle.append(peer)
            case Results(moves, ids):
                self._playing = True
                self._progress.moves += moves
                self._progress.games += len(ids)
                self._matchups_owed[peer] += len(ids)
                self._reporter.games_played([self._matchmaker.finish(each) for each in ids.tolist()], message)
            case Fetch(slot):
                self._server.send(peer, Weights(slot, *self._archive.snapshot(slot)))
            case Updated(step):
                self._progress.step = step
                self._seconds_without_update, self._next_warning = 0.0, _STALL_WARNING_SECONDS
                self._reporter.updated(message)
            case Saved():
                self._saves_pending -= 1
                self._archive.store(message, in_play=self._matchmaker.in_play() | self._rounds.in_play())
            case Evaluated():
                self._reporter.evaluated(self._rounds.finish(peer), message)

    def _hand_out_work(self) -> None:
        if self._learner is None:
            return
        if not self._saves_pending and self._archive.save_is_due():
            self._order_save(self._learner)
        if not self._archive.roster.steps:  # play starts once the first weights are a snapshot
            return
        last_step = min(self._progress.step + _UPDATES_AHEAD, self._progress.budget.steps or 2**63)
        while self._ordered_step < last_step:
            self._ordered_step += 1
            progress, settings = self._progress, self._settings.learner
            update = Update(progress.rate_scale(self._ordered_step, settings), progress.entropy_scale(settings))
            self._server.send(self._learner, update)
        for actor, owed in self._matchups_owed.items():
            if dealt := [self._matchmaker.next() for _ in range(owed)]:
                self._server.send(actor, Matchups([each.id for each in dealt], [list(each.slots) for each in dealt]))
                self._matchups_owed[actor] = 0
        for evaluator, order in self._rounds.orders():
            self._server.send(evaluator, order)

    def _check_health(self) -> None:
        if dead := self._supervisor.dead():
            raise LeagueError(dead[0].obituary())
        stalled, limit = self._seconds_without_update, self._settings.run.stall_seconds
        if stalled >= min(limit, self._next_warning):
            self._next_warning += 3 * _STALL_WARNING_SECONDS
            frozen = [f"{each.name} (pid {each.process.pid})" for each in self._supervisor.workers if each.is_frozen()]
            cause = (
                "the workers are still starting" if not self._playing else "the workers are alive, but slow or stuck"
            )
            cause = f"{' and '.join(frozen)} is suspended" if frozen else cause
            if stalled >= limit:
                raise LeagueError(f"No update for {stalled:.0f} s, the limit in run.stall_seconds: {cause}.")
            _logger.warning(f"No update for {stalled:.0f} s: {cause}.")

    def _order_save(self, learner: bytes) -> None:
        self._saves_pending += 1
        self._server.send(learner, Save())

    def _save_at_last(self) -> bool:
        if self._learner is None:
            return True  # nothing has changed
        self._order_save(self._learner)
        deadline = time.monotonic() + _LAST_SAVE_SECONDS
        while self._saves_pending and time.monotonic() < deadline:
            if any(worker.role == "learner" for worker in self._supervisor.dead()):
                break
            self._listen()
        return not self._saves_pending
