"""What the coordinator keeps on disk: the checkpoints, and the state that outlasts a start of the run."""

import contextlib
import itertools
import logging
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

from league.config.settings import Settings
from league.core.progress import Progress
from league.errors import Damaged, InputError
from league.eval.teams import teams_of
from league.games.protocol import Arrays, GameSpec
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
from league.runtime.coordinator.outsiders import Outsiders
from league.runtime.messages import Begin
from league.store import checkpoints
from league.store.checkpoints import Checkpoint
from league.store.directory import RunDirectory
from league.store.files import write_atomically
from league.store.state import State, load_state, save_learner_file

_logger = logging.getLogger("league")
_FIRST_SAVE_SECONDS = 10.0  # A new learner is saved early: evaluation waits for that, and it may crash within a minute.
InFlight: TypeAlias = tuple[str, Arrays]  # what a deterministic run has in flight, as JSON and as arrays


class Archive:
    """On disk are the frozen members, and the main agent's latest checkpoint, which need not be one of them."""

    def __init__(self, run: RunDirectory, settings: Settings, spec: GameSpec, outsiders: Outsiders) -> None:
        """Read what the run has stored, if anything."""
        self._run, self._settings, self.spec = run, settings, spec
        self._first_weights = outsiders.first_weights
        self._unfiled: Arrays = {}  # the learner's state, if an earlier format kept it in the state's own file
        self.in_flight_arrays: Arrays = {}
        self._damaged = set(filter(self._is_damaged, filter(is_snapshot, run.checkpoint_names())))
        stored = set(run.checkpoint_names()) - self._damaged
        self._source = run.state
        if run.state.exists() or run.previous_state.exists():
            loaded = load_state(run)
            self.state, self._source, self.in_flight_arrays = loaded.state, loaded.path, loaded.in_flight
            self._unfiled = loaded.learner if loaded.state.learner_file is None else {}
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
        self._new_guests = outsiders.checkpoints
        self._saved, self._is_unproven = self.state.progress.model_copy(), True
        self.steps: list[int] = []  # of the main agent's checkpoints

    def open(self) -> None:
        """Set damaged files aside, copy new guests in, and sweep. A kill in mid-save leaves stray checkpoints."""
        if self._source != self._run.state:
            with contextlib.suppress(FileNotFoundError):
                self._run.state.replace(self._run.state.with_suffix(".damaged"))
            self._source.replace(self._run.state)
        for path in map(self._run.checkpoint, self._damaged):
            path.replace(path.with_suffix(".damaged"))
        for name, found in self._new_guests.items():
            checkpoints.save(self._run.checkpoint(name), found.checkpoint, found.weights)
        self._file_numbers = itertools.count(1 + max(self._run.learner_file_numbers(), default=0))
        if self._unfiled:
            self.state.learner_file, path = self.new_learner_file()
            save_learner_file(path, self._unfiled)
            self._unfiled = {}
        self._sweep(in_play=())

    def new_learner_file(self) -> tuple[int, Path]:
        number = next(self._file_numbers)
        return number, self._run.learner_file(number).absolute()

    def first_order(self) -> Begin:
        """Return what a learner starts from: the last save, or else the run's first weights."""
        if self.state.learner_file is None:
            return Begin(self.state.progress.step, None, self._first_weights)
        return Begin(self.state.progress.step, str(self._run.learner_file(self.state.learner_file).absolute()), {})

    @property
    def step(self) -> int:
        """The step that is safely on disk."""
        return self._saved.step

    @property
    def is_finished(self) -> bool:
        """Whether the budget is spent. A deterministic run must also have played its closing matches."""
        is_closing = self._settings.run.deterministic and self.state.in_flight is not None
        return self.state.progress.share_used >= 1 and not is_closing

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

    def store_state(self, learner_file: int, in_play: Collection[str], in_flight: InFlight | None = None) -> None:
        """Commit a save. It comes after the checkpoints, so that every member that the state names is on disk.

        The state so far becomes the previous one, and the learner's files from before that are deleted.
        """
        if self._run.state.exists():
            write_atomically(self._run.previous_state, self._run.state.read_bytes())
        text, arrays = in_flight or (None, {})
        changes = {"learner_file": learner_file, "in_flight": text}
        checkpoints.save(self._run.state, self.state.model_copy(update=changes), arrays)
        for number in self._run.learner_file_numbers() - {self.state.learner_file}:
            if number < learner_file:
                self._run.delete_learner_file(number)
        self.state.learner_file, self.state.in_flight = learner_file, text
        self._is_unproven &= self.state.progress.step == self._saved.step
        self._saved = self.state.progress.model_copy()
        self._sweep(in_play)

    def store_last_state(self) -> None:
        """Commit the closing ratings. The learner's file is copied, so that damage to one file loses no step."""
        if self.state.learner_file is not None:
            number, path = self.new_learner_file()
            write_atomically(path, self._run.learner_file(self.state.learner_file).read_bytes())
            self.store_state(number, in_play=())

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
        kept = {*self.state.roster.frozen, snapshot_name(self.step)} if self.state.learner_file else set()
        self._run.delete_checkpoints(stored.difference(kept, in_play))
        self.steps = snapshot_steps(stored & kept)
