"""The loop of a deterministic run. Each tick does one thing: a match, an update, or a move in every game.

Nothing that it does depends on real time, except when it saves, and a save changes nothing. A save holds all that is
in flight, so a run that is stopped or killed goes on to the same bits.
"""

import contextlib
import dataclasses
import json
import logging
import time
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, ConfigDict

from league.config.settings import Settings
from league.core.experience import ExperienceSpec
from league.policies.slots import Slots, SlotWeights, own_shape
from league.population.league import Changes, Dealing
from league.population.members import MAIN
from league.runtime.coordinator.keeper import Keeper
from league.runtime.coordinator.match_sizes import USUAL_GAMES
from league.runtime.coordinator.rounds import fixtures
from league.runtime.deterministic.play import Play
from league.runtime.deterministic.randomness import Randomness, repeatable_process
from league.runtime.messages import Updated
from league.runtime.roles import learner
from league.runtime.roles.actor import Output
from league.runtime.roles.evaluator import Evaluator
from league.runtime.supervision.watchdog import failing_if_hung
from league.store.metrics import Averages

_logger = logging.getLogger("league")
_UPDATES_BETWEEN_RATINGS = 25
_MOST_CLOSING_GAMES = 500
_LONGEST_TICK_SECONDS = 60.0  # A longer one was a suspension or a debugger, and is not running time.
_NO_CHANGES = Changes([], {})


class _InFlight(BaseModel):
    """The part of a save that only a deterministic run has. The games' arrays are stored beside it."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    shape: str  # what the games in flight depend on, which a resumed run may have changed
    tick: int
    evaluated_share: float  # of the budget, at the last round of evaluation
    averages: Averages
    dealing: Dealing
    pairing: dict[str, Any]
    play: dict[str, Any]


class _Stopped(Exception):
    """Ends a match that a stop has cut short."""


def run_deterministically(
    settings: Settings, spec: ExperienceSpec, keeper: Keeper, should_stop: Callable[[], bool]
) -> None:
    """Return, with the run saved, once the budget is spent or `should_stop`. A failure goes back to the last save."""
    try:
        with (
            repeatable_process(),
            failing_if_hung(settings.run.stall_seconds),
            contextlib.closing(_Loop(settings, spec, keeper, should_stop)) as loop,
        ):
            loop.run()
    except BaseException:
        keeper.archive.go_back()
        keeper.reporter.go_back()
        raise
    finally:
        keeper.reporter.finish(keeper.league.standings)


class _Loop:
    def __init__(
        self, settings: Settings, spec: ExperienceSpec, keeper: Keeper, should_stop: Callable[[], bool]
    ) -> None:
        self._settings, self._spec, self._should_stop = settings, spec, should_stop
        self._keeper, self._league, self._progress = keeper, keeper.league, keeper.progress
        self._archive, self._reporter = keeper.archive, keeper.reporter
        self._randomness = Randomness(settings.seed, self._league.random)
        self._tick = self._progress.moves + self._progress.step  # so that a run that starts afresh plays new games
        self._randomness.seed_tick(self._tick)
        self._evaluated_share = self._progress.share_used

        algorithms = learner.make_algorithms(settings, spec.game)
        self._members = learner.make_members(algorithms, settings, "cpu")
        learner.begin(self._members, self._archive.first_order())
        self._slots = Slots(algorithms[MAIN], self._fetch, self._randomness.generator)
        self._publish(*self._members)
        self._play = self._new_play()
        if stored := self._archive.state.in_flight:
            self._restore(_InFlight.model_validate_json(stored))

    def run(self) -> None:
        if not self._league.roster.snapshots(MAIN):  # Play starts once the first weights are a snapshot.
            self._save(self._league.changes_due())
        clock = time.monotonic()
        with contextlib.suppress(_Stopped):
            while self._progress.share_used < 1 and not self._should_stop():
                self._do_one_thing()
                before, clock = clock, time.monotonic()
                self._progress.elapsed_s += min(clock - before, _LONGEST_TICK_SECONDS)
                self._reporter.tick(clock, workers=[])
                if self._archive.save_is_due():
                    self._save()
        if self._progress.share_used < 1:
            self._save()
        else:
            with contextlib.suppress(_Stopped):
                self._finish()

    def close(self) -> None:
        self._play.close()

    def _do_one_thing(self) -> None:
        self._randomness.seed_tick(self._tick)
        changes, rounds = _NO_CHANGES, self._settings.evaluation.rounds
        if int(self._progress.share_used * rounds + 1e-9) > int(self._evaluated_share * rounds + 1e-9):
            self._evaluate()
        elif member := self._members.ready():
            self._update(member)
            changes = self._league.changes_due()
        else:
            self._play.train()
        self._tick += 1
        if changes.snapshots:
            self._save(changes)

    def _on_step(self, output: Output) -> None:
        if self._progress.share_used < 1:
            self._progress.moves += output.moves
            self._progress.games += output.games
            for experience in output.experience:
                self._members.add(experience)
        for results in output.results:
            self._keeper.series_ended(results)

    def _update(self, name: str) -> None:
        step = self._progress.step + 1
        rows, metrics = self._members[name].update(self._progress.point(step))
        self._publish(name)
        self._keeper.updated(Updated(step, name, rows, metrics))
        if step % _UPDATES_BETWEEN_RATINGS == 0:
            self._league.rate()

    def _evaluate(self) -> None:
        """Play one round. If a stop cuts it short, the resumed run plays it again from the same seed."""
        opponents = self._settings.evaluation.opponents
        games = dict.fromkeys(opponents, self._settings.evaluation.games or USUAL_GAMES)
        if self._settings.evaluation.count:
            self._save()  # The checkpoint that plays is read from disk.
            steps = [each.step for each in self._league.roster.snapshots(MAIN)]
            with contextlib.closing(Evaluator(self._settings, self._archive.spec, self._slots)) as evaluator:
                for fixture in fixtures(games, self._progress.step, steps):
                    seed = int(self._randomness.generator.integers(2**31))
                    result = evaluator.play(fixture.order(opponents), seed, lambda _: self._check_for_stop())
                    self._reporter.evaluated(fixture, result)
        self._evaluated_share = self._progress.share_used

    def _finish(self) -> None:
        """Freeze the last weights, evaluate them, and play some rating games so that they have a rating.

        If a stop cuts this short, the run is not finished, and does all of it again when it is resumed.
        """
        self._randomness.seed_tick(self._tick)
        self._save(Changes(list(self._members), {}))
        self._evaluate()
        games = min(_MOST_CLOSING_GAMES, int(self._settings.league.rating_share * self._progress.games))
        if games:
            self._start_afresh()
            self._play.rate(games, self._check_for_stop)
        self._league.close()
        self._archive.store_last_state()

    def _check_for_stop(self) -> None:
        if self._should_stop():
            raise _Stopped

    def _save(self, changes: Changes = _NO_CHANGES) -> None:
        if changes.snapshots:
            self._league.rate()  # Pruning goes by the ratings, and a resumed run does not have the last fit.
        save = self._keeper.plan_save(changes)
        saved = learner.save(self._members, save.order, self._progress.step, with_replay=True)
        self._publish(*changes.resets)
        self._keeper.store_checkpoints(save, saved)
        if changes.snapshots:
            self._reporter.rated(self._league.standings)
        play, arrays = self._play.state()
        in_flight = _InFlight(
            shape=self._shape(),
            tick=self._tick,
            evaluated_share=self._evaluated_share,
            averages=self._reporter.averages,
            dealing=self._league.dealing,
            pairing=self._league.pairing.state(),
            play=play,
        )
        self._archive.store_state(save.learner_file, (), (in_flight.model_dump_json(), arrays))
        self._reporter.saved()

    def _restore(self, stored: _InFlight) -> None:
        self._tick, self._reporter.averages = stored.tick, stored.averages
        self._evaluated_share = min(stored.evaluated_share, self._progress.share_used)
        if stored.shape != self._shape():
            _logger.warning("The run's settings or members have changed, so the games in flight are dropped.")
        elif self._play.restore(stored.play, self._archive.in_flight_arrays):
            self._league.dealing = stored.dealing
            self._league.pairing.restore(stored.pairing)
        else:
            _logger.warning(
                "The games in flight did not repeat from their seeds, so they are dropped, and this run will differ "
                "from one that never stopped. A game should draw only from a generator that its reset seeds."
            )
            self._start_afresh()

    def _start_afresh(self) -> None:
        """Drop the games in flight."""
        self._play.close()
        self._play = self._new_play()
        self._league.dealing.open.clear()
        self._league.rate()

    def _shape(self) -> str:
        recorded = dataclasses.asdict(self._spec) | {"game": self._spec.game.observation_shape}
        for key in ("with_last_masks", "with_states", "follows_game", "discount", "acting"):
            del recorded[key]  # The network and the algorithm fix the first three, and no array depends on the rest.
        return json.dumps([recorded, self._settings.actors.games, list(self._league.roster.frozen)])

    def _new_play(self) -> Play:
        return Play(self._settings, self._spec, self._keeper, self._slots, self._randomness.generator, self._on_step)

    def _publish(self, *names: str) -> None:
        for name in names:
            self._slots.publish(name, self._members[name].version, self._members[name].learner.weights())

    def _fetch(self, name: str) -> SlotWeights:
        checkpoint, weights = self._archive.frozen(name)
        return SlotWeights(checkpoint.step, weights, own_shape(checkpoint.network))
