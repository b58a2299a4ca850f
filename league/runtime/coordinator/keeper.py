"""The coordinator's bookkeeping, with no socket or clock in it. A deterministic run shares it."""

import logging
from dataclasses import dataclass

from league.config.settings import Settings
from league.games.revision import revised
from league.population.league import Changes, League
from league.population.members import MAIN
from league.runtime.coordinator.archive import Archive
from league.runtime.coordinator.reporter import Reporter
from league.runtime.messages import Results, Save, Saved, Updated

_logger = logging.getLogger("league")


@dataclass(frozen=True, slots=True)
class PendingSave:
    changes: Changes
    learner_file: int
    order: Save


class Keeper:
    """Passes results, updates and saves on to the league, the archive and the reporter."""

    def __init__(self, settings: Settings, archive: Archive, reporter: Reporter, seed: int) -> None:
        self.archive, self.reporter = archive, reporter
        self.progress = archive.state.progress
        self.league = League(archive.state, archive.spec, settings.league, seed)

    def series_ended(self, results: Results) -> bool:
        """Return whether the results contradict a guess about the game. Whatever scores games must then start again."""
        if not (series := self.league.finish(results.series, results.returns)):
            return False
        if not (revision := revised(self.archive.spec, results.returns[results.lengths > 0])):
            self.reporter.games_played(series, results)
            return False
        self.archive.spec, notice = revision
        _logger.warning(notice)
        self.league.score_by(self.archive.spec)
        self.reporter.forget_games()
        return True

    def updated(self, update: Updated) -> None:
        self.progress.step = update.step
        self.league.roster.live[update.member].trained = True
        self.reporter.updated(update)

    def plan_save(self, changes: Changes) -> PendingSave:
        number, path = self.archive.new_learner_file()
        resets = {name: self.archive.frozen(snapshot)[1] for name, snapshot in changes.resets.items()}
        return PendingSave(changes, number, Save([MAIN, *changes.snapshots], resets, str(path)))

    def store_checkpoints(self, save: PendingSave, saved: Saved) -> None:
        """Apply a save's snapshots and resets, and write its checkpoints. `Archive.store_state` then commits it."""
        for name in {MAIN, *self.league.apply(save.changes, saved.step)}:
            self.archive.store_checkpoint(name, saved.step, saved.playing_weights[name], saved.return_scales[name])
