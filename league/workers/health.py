"""Noticing that a run has lost a worker, or has stopped making updates."""

import logging

from league.errors import LeagueError
from league.workers.supervisor import Supervisor

_logger = logging.getLogger("league")
_WARNING_SECONDS = 20.0


class Health:
    def __init__(self, supervisor: Supervisor, stall_seconds: float) -> None:
        self._supervisor, self._limit = supervisor, stall_seconds
        self.updated()

    def updated(self) -> None:
        self._stalled, self._next_warning = 0.0, _WARNING_SECONDS

    def waited(self, seconds: float) -> None:
        self._stalled += seconds

    def check(self, playing: bool) -> None:
        """Raises LeagueError, with the cause, if the run cannot go on."""
        if dead := self._supervisor.dead():
            raise LeagueError(dead[0].obituary())
        if self._stalled >= min(self._limit, self._next_warning):
            self._next_warning += 3 * _WARNING_SECONDS
            frozen = [f"{each.name} (pid {each.process.pid})" for each in self._supervisor.workers if each.is_frozen()]
            cause = "the workers are alive, but slow or stuck" if playing else "the workers are still starting"
            cause = f"{' and '.join(frozen)} is suspended" if frozen else cause
            if self._stalled >= self._limit:
                raise LeagueError(f"No update for {self._stalled:.0f} s, the limit in run.stall_seconds: {cause}.")
            _logger.warning(f"No update for {self._stalled:.0f} s: {cause}.")
