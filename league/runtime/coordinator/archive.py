"""The coordinator's memory: the progress, league and learner state that outlast a start of the run."""

import contextlib
import logging
import shutil
from collections.abc import Collection

from league.config.settings import Settings
from league.core.progress import Progress
from league.errors import Damaged, InputError
from league.games.protocol import GameSpec
from league.population.league import State
from league.population.members import (
    Frozen,
    guest_name,
    is_snapshot,
    learner_settings,
    live_members,
    snapshot_name,
    snapshot_steps,
)
from league.population.payoffs import Payoffs
from league.population.roster import Roster
from league.population.series import teams_of
from league.runtime.coordinator.outsiders import Outsiders
from league.store import checkpoints, lookup
from league.store.checkpoints import Arrays, Checkpoint
from league.store.directory import RunDirectory

_logger = logging.getLogger("league")
_FIRST_SAVE_SECONDS = 10.0  # for a new learner: evaluation waits for a checkpoint, and it may not last a minute


class Archive:
    """On disk are the frozen members, and the main agent's latest checkpoint, which need not be one of them."""

    def __init__(self, run: RunDirectory, settings: Settings, spec: GameSpec, outsiders: Outsiders) -> None:
        """Read what the run has stored, if anything."""
        self._run, self._settings, self.spec = run, settings, spec
        self.first_weights, self.learner_state = outsiders.first_weights, Arrays()
        self._damaged = set(filter(self._is_damaged, filter(is_snapshot, run.checkpoint_names())))
        stored = set(run.checkpoint_names()) - self._damaged
        self._source = run.state
        if run.state.exists() or run.previous_state.exists():
            self.state, self.learner_state, self._source = lookup.state(run)
            self.state.progress.set_budget(settings.budget)
        elif any(snapshot_steps(stored)):
            raise InputError(f"{run.state} is missing, so this run cannot be resumed. Its checkpoints still play.")
        else:
            self.state = State(
                progress=Progress(budget=settings.budget),
                roster=Roster(live={each.name: each for each in live_members(settings)}),
                payoffs=Payoffs(teams=len(teams_of(spec)), zero_sum=spec.zero_sum),
            )
        roster, guests = self.state.roster, [guest_name(source) for source in settings.league.guests]
        for name, member in list(roster.frozen.items()):
            if name not in (guests if member.role == "guest" else stored):  # a user may have deleted some
                roster.remove(name)
                self.state.payoffs.forget(name)
            elif not member.scripted:
                checkpoints.load(Checkpoint, run.checkpoint(name))[0].check_plays(spec, name)
        for name in guests:
            roster.frozen.setdefault(name, Frozen(name=name, role="guest", scripted=name in outsiders.scripted))
        self._visitors = outsiders.checkpoints
        self._saved, self._is_unproven = self.state.progress.model_copy(), True
        self.steps: list[int] = []  # of the main agent's checkpoints

    def open(self) -> None:
        """Copy the new guests in. A kill in the middle of a save may have left checkpoints that the state lacks."""
        if self._source != self._run.state:
            with contextlib.suppress(FileNotFoundError):
                self._run.state.replace(self._run.state.with_suffix(".damaged"))
            self._source.replace(self._run.state)
        for path in map(self._run.checkpoint, self._damaged):
            path.replace(path.with_suffix(".damaged"))
        for name, found in self._visitors.items():
            checkpoints.save(self._run.checkpoint(name), found.checkpoint, found.weights)
        self._sweep(in_play=())

    @property
    def step(self) -> int:
        """The step that is safely on disk."""
        return self._saved.step

    def save_is_due(self) -> bool:
        now, saved, seconds = self.state.progress, self._saved, self._settings.run.checkpoint_seconds
        seconds = min(seconds, _FIRST_SAVE_SECONDS) if self._is_unproven else seconds
        return now.step > saved.step and now.elapsed_s - saved.elapsed_s >= seconds

    def go_back(self) -> None:
        """Take the progress back to the last save, as the learner's weights have gone."""
        self.state.progress.go_back_to(self._saved)
        self._is_unproven = True

    def store_checkpoint(self, member: str, step: int, weights: Arrays, return_scale: float) -> None:
        checkpoint = Checkpoint(
            game=self.spec,
            network=self._settings.network,
            step=step,
            return_scale=return_scale,
            discount=learner_settings(self._settings)[member].discount,
        )
        checkpoints.save(self._run.checkpoint(snapshot_name(step, member)), checkpoint, weights)

    def store_state(self, in_play: Collection[str]) -> None:
        """After the checkpoints, so that whenever this is killed, every member that the state names is on disk."""
        if self._run.state.exists():
            self._run.previous_state.unlink(missing_ok=True)
            try:
                self._run.previous_state.hardlink_to(self._run.state)
            except OSError:  # not every file system has links
                shutil.copyfile(self._run.state, self._run.previous_state)
        checkpoints.save(self._run.state, self.state, self.learner_state)
        self._is_unproven &= self.state.progress.step == self._saved.step
        self._saved = self.state.progress.model_copy()
        self._sweep(in_play)

    def frozen(self, name: str) -> tuple[Checkpoint, Arrays]:
        return checkpoints.load(Checkpoint, self._run.checkpoint(name))

    def _is_damaged(self, name: str) -> bool:
        try:
            self.frozen(name)
        except Damaged as error:
            _logger.warning(f"{error} The league goes on without it.")
            return True
        return False

    def _sweep(self, in_play: Collection[str]) -> None:
        stored = set(filter(is_snapshot, self._run.checkpoint_names()))
        kept = {*self.state.roster.frozen, snapshot_name(self.step)} if self.learner_state else set()
        self._run.delete_checkpoints(stored.difference(kept, in_play))
        self.steps = snapshot_steps(stored & kept)
