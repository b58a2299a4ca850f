"""The loop of the `league train` process itself. It runs the league, orders updates and writes the run directory."""

import dataclasses
import logging
import math
import signal
import time
from collections import Counter, deque
from collections.abc import Callable

from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.errors import Damaged, LeagueError
from league.policies.slots import own_shape
from league.population.league import Changes
from league.population.members import MAIN
from league.runtime.coordinator.dealer import Dealer
from league.runtime.coordinator.keeper import Keeper, PendingSave
from league.runtime.coordinator.match_sizes import MatchSizes
from league.runtime.coordinator.pace import Pace
from league.runtime.coordinator.rounds import Rounds
from league.runtime.messages import (
    Dropped,
    Evaluated,
    Fetch,
    Finish,
    Hello,
    Played,
    Results,
    Saved,
    SaveFailed,
    Update,
    Updated,
    Wanted,
    Weights,
)
from league.runtime.supervision.health import Health
from league.runtime.supervision.supervisor import Supervisor
from league.transport.sockets import Server

_logger = logging.getLogger("league")
_TURN_SECONDS = 0.05
_LONGEST_TURN_SECONDS = 5.0  # a longer gap was a suspension, and is not running time
_UPDATES_AHEAD = 2  # so that the learner never waits for an order
_ROLL_CALL_SECONDS = 1.0
_SLOW_SAVE_SECONDS = 2.0  # after which the user is told what the wait is for
_MOST_SETBACKS = 8  # to one save
_FAREWELL_SECONDS = 2.0
_LONGEST_CLOSING_SECONDS = 10.0
_LAST_EVALUATION_SECONDS, _LAST_EVALUATION_SHARE = 30.0, 0.1  # of the run. The longer of the two is the limit.


class Coordinator:
    def __init__(
        self,
        settings: Settings,
        experience: ExperienceSpec,
        keeper: Keeper,
        server: Server,
        supervisor: Supervisor,
        pace: Pace,
        ranked: bool,
        cpus: int,
    ) -> None:
        self._settings, self._experience = settings, experience
        self._keeper, self._league, self._progress = keeper, keeper.league, keeper.progress
        self._archive, self._reporter = keeper.archive, keeper.reporter
        self._server, self._supervisor, self._pace = server, supervisor, pace
        server.on_dropped = lambda _, why: self._reporter.dropped(1, why)
        self._dealer = Dealer(self._league)
        self._match_sizes = MatchSizes(settings.evaluation, self._archive.spec, cpus)
        self._rounds = Rounds(self._match_sizes, evaluated_step=self._progress.step)
        # If one of torchrun's learners dies, torchrun starts all the ranks again.
        self._health = Health(supervisor, irreplaceable=["learner"] if ranked else [])
        self._setbacks = Counter[int]()  # how often the learner has gone back to the save of each step
        self._nodes = set[bytes]()  # the other machines that have joined
        self._learner: bytes | None = None
        self._ordered_step = self._progress.step
        self._saves: deque[PendingSave] = deque()  # ordered, and not yet answered
        self._is_whole = True  # unless a save has failed halfway, so that the roster names what is not on disk
        self._training = True  # until the last save is ordered
        self._playing = False  # whether a move has been played since the learner started
        self._has_actors = True
        self._clock = self._next_review = self._next_roll_call = time.monotonic()

    def run(self, should_stop: Callable[[], bool]) -> None:
        """Return, with the run saved, once the budget is spent or `should_stop`. A failed run is saved too."""
        began_at = self._progress.elapsed_s
        try:
            try:
                while not should_stop() and (self._progress.share_used < 1 or self._learner is None):
                    self._look_after_workers()
                    self._hand_out_work()
                    self._reporter.tick(self._clock, self._supervisor.workers)
                    self._listen()
            finally:
                saved = self._save_at_last()
                if not saved:
                    self._go_back()
            if not saved:
                raise LeagueError(
                    f"The learner did not answer, so the run is saved only up to step {self._archive.step:,}."
                )
            self._close(self._settings.league.rating_share * (self._progress.elapsed_s - began_at), should_stop)
            self._dismiss_nodes()
        finally:
            self._reporter.finish(self._league.standings)

    def _look_after_workers(self) -> None:
        if any(worker.role == "learner" for worker in self._health.restart_failed()):
            self._go_back()
            self._setbacks[step := self._archive.step] += 1
            if self._setbacks[step] >= _MOST_SETBACKS:
                raise LeagueError(f"The learner has died {_MOST_SETBACKS} times since its save of step {step:,}.")
            _logger.warning(f"The learner goes back to its weights of step {step:,}, and so does the budget.")
        if self._clock >= self._next_roll_call:
            self._next_roll_call = self._clock + _ROLL_CALL_SECONDS
            for peer in self._dealer.peers | self._rounds.peers | self._nodes:
                if not self._server.has(peer):
                    self._dealer.forget(peer)
                    self._rounds.forget(peer)
                    self._count_nodes(self._nodes - {peer})
            if not self._has_actors and self._dealer.peers:
                self._health.updated()  # the wait for them was no stall
            self._has_actors = bool(self._settings.actors.count or self._dealer.peers)
        if not self._has_actors:
            self._health.check_progress(math.inf, "no actor has joined")
        else:
            cause = self._pace.why_no_update(self._health.seconds_without_update, self._playing)
            self._health.check_progress(self._settings.run.stall_seconds, cause)

    def _go_back(self) -> None:
        """Go back to the last save, since the learner is lost, and with it every later step."""
        self._archive.go_back()
        self._reporter.go_back()
        self._learner, self._ordered_step, self._playing = None, self._progress.step, False
        self._saves.clear()

    def _count_nodes(self, nodes: set[bytes]) -> None:
        if nodes != self._nodes:
            _logger.info(f"A machine has {'left' if nodes < self._nodes else 'joined'}, which makes {len(nodes)}.")
        self._nodes = nodes

    def _dismiss_nodes(self) -> None:
        """Tell the other machines to exit, if the budget is spent. Otherwise they wait for the run to resume."""
        deadline = time.monotonic() + _FAREWELL_SECONDS
        nodes = [peer for peer in self._nodes if self._progress.share_used >= 1 and self._server.send(peer, Finish())]
        while any(map(self._server.has, nodes)) and time.monotonic() < deadline:
            self._server.poll(_TURN_SECONDS)

    def _listen(self) -> None:
        arrived = self._server.poll(_TURN_SECONDS)
        now = time.monotonic()
        seconds = min(now - self._clock, _LONGEST_TURN_SECONDS)
        self._clock = now
        self._health.waited(seconds)
        if self._playing and self._training and self._has_actors:
            self._progress.elapsed_s += seconds
        if not arrived:
            return
        peer, message = arrived
        match message:
            case Hello("learner"):
                self._learner = peer
                self._server.send(peer, self._archive.first_order())
            case Hello("node"):
                self._count_nodes(self._nodes | {peer})
            case Dropped(count, reason):
                self._reporter.dropped(count, reason)
            case Hello("evaluator"):
                if not self._training:
                    self._server.send(peer, Finish())
                self._rounds.idle.append(peer)
            case Wanted():
                self._dealer.ask(peer, message)
            case Played(moves, games) if self._training and self._learner:
                self._playing = True
                self._pace.played(moves)
                self._progress.moves += moves
                self._progress.games += games
            case Results() if self._dealer.accepts(peer, message):
                if self._keeper.series_ended(message):
                    experience = dataclasses.replace(self._experience, game=self._archive.spec)
                    self._supervisor.reassign("evaluator", experience=experience)
            case Fetch(slot):
                self._server.send(peer, self._frozen_weights(slot))
            case Updated() if peer == self._learner:
                self._playing = True  # Updates on recorded games may come before any move is reported.
                self._health.updated()
                self._pace.updated()
                self._keeper.updated(message)
            case Saved() if peer == self._learner:
                self._store(message)
            case SaveFailed(errno, reason, file) if peer == self._learner:
                self._is_whole = False  # The learner may have made resets that the roster does not know of.
                raise OSError(errno, reason, file)
            case Evaluated() if fixture := self._rounds.finish(peer):
                self._match_sizes.played(fixture.opponent, message.metrics)
                self._reporter.evaluated(fixture, message)

    def _frozen_weights(self, slot: str) -> Weights:
        try:
            checkpoint, weights = self._archive.frozen(slot)
        except Damaged:
            if slot in self._league.roster.frozen.keys() - self._league.scripted:
                raise
            return Weights(slot, -1, {})  # it has been pruned, and whoever asked for it has most likely gone too
        return Weights(slot, checkpoint.step, weights, own_shape(checkpoint.network))

    def _hand_out_work(self) -> None:
        if self._learner is None:
            return
        if not self._saves and self._clock >= self._next_review:
            self._next_review = self._clock + _TURN_SECONDS
            if (changes := self._league.changes_due()).snapshots or self._archive.save_is_due():
                self._order_save(self._learner, changes)
        if not self._league.roster.snapshots(MAIN):  # play starts once the first weights are a snapshot
            return
        last_step = min(self._progress.step + _UPDATES_AHEAD, self._progress.budget.steps or 2**63)
        while self._ordered_step < last_step:
            self._ordered_step += 1
            self._server.send(
                self._learner, Update(list(dataclasses.astuple(self._progress.point(self._ordered_step))))
            )
        self._deal(training=True)
        self._order_matches()

    def _order_matches(self) -> None:
        run_seconds = self._progress.elapsed_s / max(self._progress.share_used, 1e-9)
        for evaluator, order in self._rounds.orders(self._archive.steps, run_seconds):
            self._server.send(evaluator, order)

    def _deal(self, training: bool) -> None:
        for actor, matchups in self._dealer.orders(self._archive.spec, training):
            self._server.send(actor, matchups)

    def _order_save(self, learner: bytes, changes: Changes) -> None:
        self._saves.append(self._keeper.plan_save(changes))
        self._server.send(learner, self._saves[-1].order)

    def _store(self, saved: Saved) -> None:
        save = self._saves.popleft()
        self._is_whole = False
        self._keeper.store_checkpoints(save, saved)
        self._archive.store_state(save.learner_file, self._rounds.in_play())
        self._is_whole = True
        self._reporter.saved()
        if save.changes.snapshots and self._training:
            self._reporter.rated(self._league.standings)

    def _save_at_last(self) -> bool:
        """Wait for the learner to end its update and write its state. Return whether every step is on disk."""
        self._training = False
        if self._learner is None or not self._is_whole:
            return self._progress.step == self._archive.step
        self._server.send(self._learner, Finish())
        self._order_save(self._learner, Changes(list(self._league.roster.live), {}))
        process = next(worker.process for worker in self._supervisor.workers if worker.role == "learner")
        process.send_signal(signal.SIGCONT)  # a suspended one still has its weights
        began, has_told = time.monotonic(), False
        while self._saves and (waited := time.monotonic() - began) < self._settings.run.stall_seconds:
            if process.poll() is not None and not self._server.socket.poll(0):
                break
            if waited > _SLOW_SAVE_SECONDS and not has_told:
                has_told = True
                _logger.info("Waiting for the learner to finish its update, so that nothing is lost.")
            self._deal(training=True)  # a later rank may still lack its batch for that update
            self._listen()
        return not self._saves or self._progress.step == self._archive.step

    def _close(self, seconds: float, should_stop: Callable[[], bool]) -> None:
        """The last snapshots have played nobody yet, so rating games go on for a moment, and evaluators play them."""
        began, has_told, step = time.monotonic(), False, self._archive.step
        has_evaluators = bool(self._settings.evaluation.count or self._rounds.peers)
        patience = max(_LAST_EVALUATION_SECONDS, _LAST_EVALUATION_SHARE * self._progress.elapsed_s) * has_evaluators
        self._rounds.skip_to(step)
        for evaluator in self._rounds.peers:
            self._server.send(evaluator, Finish())
        while not should_stop() and not self._supervisor.dead():
            waited = time.monotonic() - began
            is_rating = waited < min(seconds, _LONGEST_CLOSING_SECONDS)
            if not is_rating and (waited >= patience or self._rounds.has_covered(step)):
                break
            if waited > _SLOW_SAVE_SECONDS and not has_told:
                has_told = True
                _logger.info("Rating the last snapshots and evaluating them. The run is saved, and Ctrl-C skips this.")
            if is_rating:
                self._deal(training=False)
            self._order_matches()
            self._listen()
        if has_evaluators and not should_stop() and not self._rounds.has_covered(step):
            _logger.warning("The last weights did not finish their evaluation in time. `league eval` plays them.")
        self._league.close()
        self._archive.store_last_state()
