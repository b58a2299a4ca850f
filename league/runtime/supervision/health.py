"""Replacing the workers that have died or frozen, and noticing when that does not help."""

import logging
import signal
from collections import defaultdict
from collections.abc import Collection

from league.errors import LeagueError
from league.runtime.supervision.supervisor import Supervisor, Worker

_logger = logging.getLogger("league")
_CHECK_SECONDS = 0.25
_FROZEN_SECONDS = 2.0
_WARNING_SECONDS = 20.0
# A crash loop is this many deaths of one worker within this many seconds. One from outside says less of the worker.
_FAILURES, _KILLS = (3, 600.0), (8, 60.0)


class Health:
    """Its clock is the sum of what `waited` is told, so that a suspension of the whole run counts for nothing."""

    def __init__(self, supervisor: Supervisor, irreplaceable: Collection[str] = ()) -> None:
        self._supervisor, self._irreplaceable = supervisor, irreplaceable
        self._now = self._next_check = 0.0
        self._deaths: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)
        self._suspended: dict[Worker, tuple[float, float]] = {}  # its CPU time, and since when it has stood there
        self.updated()

    def waited(self, seconds: float) -> None:
        self._now += seconds

    def updated(self) -> None:
        self._updated_at, self._next_warning = self._now, _WARNING_SECONDS

    def restart_failed(self) -> list[Worker]:
        """Returns the workers that it has replaced. Raises LeagueError, with the cause, if the run cannot go on."""
        if self._now < self._next_check:
            return []
        self._next_check, frozen = self._now + _CHECK_SECONDS, self._frozen()
        for worker in self._supervisor.workers:
            worker.trim_log()
        for worker in frozen:
            worker.process.kill()
            worker.process.wait()
        for worker in (dead := self._supervisor.dead()):
            brief, cause = [f"The worker {worker.name} was frozen."] * 2 if worker in frozen else worker.obituary()
            if worker.role in self._irreplaceable:
                raise LeagueError(cause)
            is_killed = -worker.process.returncode in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
            (most, seconds), deaths = _KILLS if is_killed else _FAILURES, self._deaths[worker.name, is_killed]
            deaths[:] = [*(each for each in deaths if each > self._now - seconds), self._now]
            if len(deaths) >= most:
                raise LeagueError(f"{worker.name} has died {most} times in {self._now - deaths[0]:.0f} s. {cause}")
            _logger.warning(f"{brief}\nStarting {worker.name} again.")
            self._supervisor.replace(worker)
        return dead

    @property
    def seconds_without_update(self) -> float:
        return self._now - self._updated_at

    def check_progress(self, limit: float, cause: str) -> None:
        if (stalled := self.seconds_without_update) >= limit:
            raise LeagueError(f"No update for {stalled:.0f} s, the limit in run.stall_seconds: {cause}.")
        if stalled >= self._next_warning:
            self._next_warning += 3 * _WARNING_SECONDS
            _logger.warning(f"No update for {stalled:.0f} s: {cause}.")

    def _frozen(self) -> list[Worker]:
        """One that is only being throttled still uses some CPU."""
        before, self._suspended = self._suspended, {}
        for worker in filter(Worker.is_suspended, self._supervisor.workers):
            used = worker.cpu_seconds()
            self._suspended[worker] = before[worker] if before.get(worker, [None])[0] == used else (used, self._now)
        return [worker for worker, (_, since) in self._suspended.items() if self._now - since >= _FROZEN_SECONDS]
