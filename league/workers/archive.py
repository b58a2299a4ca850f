"""The coordinator's memory: the progress, snapshots and learner state that outlast a start of the run."""

from collections.abc import Collection

from league.errors import InputError
from league.games.protocol import GameSpec
from league.population.roster import Roster, snapshot_name, snapshot_steps
from league.run import checkpoints
from league.run.checkpoints import Arrays, Checkpoint, State
from league.run.directory import RunDirectory
from league.run.progress import Progress
from league.run.settings import Settings
from league.transport.messages import Saved

_FIRST_SAVE_SECONDS = 10.0  # evaluation waits for a checkpoint


class Archive:
    def __init__(self, run: RunDirectory, settings: Settings, spec: GameSpec) -> None:
        """Read what the run has stored, if anything."""
        self._run, self._settings, self.spec = run, settings, spec
        self.progress, self.roster = Progress(budget=settings.budget), Roster()
        self.learner_state: Arrays = {}
        stored = set(snapshot_steps(run.checkpoint_names()))
        if run.state.exists():
            state, self.learner_state = checkpoints.load(State, run.state)
            self.progress = state.progress
            self.progress.set_budget(settings.budget)
            self.roster = Roster(stored.intersection(state.snapshots))  # a user may have deleted some
            for name in map(snapshot_name, self.roster.steps):
                checkpoints.load(Checkpoint, run.checkpoint(name))[0].check_plays(spec, name)
        elif stored - {0}:
            raise InputError(f"{run.state} is missing, so this run cannot be resumed. Its checkpoints still play.")
        # A kill between the writes in `store` leaves a checkpoint that the state does not know.
        run.delete_checkpoints([snapshot_name(step) for step in stored.difference(self.roster.steps)])
        self._saved = self.progress.model_copy()

    @property
    def step(self) -> int:
        """The step that is safely on disk."""
        return self._saved.step

    def save_is_due(self) -> bool:
        now, saved, every = self.progress, self._saved, self._settings.run
        seconds = every.checkpoint_seconds if saved.step else min(every.checkpoint_seconds, _FIRST_SAVE_SECONDS)
        by_time = now.elapsed_s - saved.elapsed_s >= seconds
        by_share = now.share_used - saved.share_used >= every.checkpoint_share
        return not self.roster.steps or (now.step > saved.step and (by_time or by_share))

    def store(self, saved: Saved, in_play: Collection[int]) -> None:
        """The order matters: whenever this is killed, every snapshot that the state names is on disk."""
        checkpoint = Checkpoint(game=self.spec, network=self._settings.network, step=saved.step)
        checkpoints.save(self._run.checkpoint(snapshot_name(saved.step)), checkpoint, saved.playing_weights)
        self.roster.add(saved.step)
        before = set(self.roster.steps)
        self.roster.prune(self._settings.league.max_snapshots, in_play)
        checkpoints.save(self._run.state, State(progress=self.progress, snapshots=self.roster.steps), saved.state)
        self._run.delete_checkpoints([snapshot_name(step) for step in before.difference(self.roster.steps)])
        self._saved = self.progress.model_copy()

    def snapshot(self, name: str) -> tuple[int, Arrays]:
        """Its step and its weights."""
        checkpoint, weights = checkpoints.load(Checkpoint, self._run.checkpoint(name))
        return checkpoint.step, weights
