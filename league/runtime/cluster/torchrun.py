"""What torchrun tells a process, and how the first rank invites the others."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Self

from league.errors import InputError, LeagueError
from league.runtime.assignment import Endpoint

if TYPE_CHECKING:
    from torch.distributed import Store

_WAIT = timedelta(seconds=300)
_TURN_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Job:
    rank: int
    size: int
    neighbours: int  # the ranks on this machine, this one included
    restarts: int
    host: str  # the first rank's
    port: int

    @classmethod
    def find(cls) -> Self | None:
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            return None
        names = "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "TORCHELASTIC_RESTART_COUNT", "MASTER_PORT"
        rank, size, neighbours, restarts, port = (int(os.environ[name]) for name in names)
        return cls(rank, size, neighbours, restarts, os.environ["MASTER_ADDR"], port)

    def check_run_dir(self, run_dir: Path | str | None) -> None:
        """torchrun repeats the command after a fault, and only a named folder is sure to be the same run again."""
        if run_dir is None:
            raise InputError("Under torchrun, give --run-dir, on a disk that all nodes share, so that restarts resume.")

    def store(self, prefix: str, serve: bool = False) -> "Store":
        """torchrun's own, where it shares that. Its keys may outlast a restart."""
        from torch import distributed

        serve = serve and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
        store = distributed.TCPStore(self.host, self.port, is_master=serve, timeout=_WAIT, wait_for_workers=False)
        return distributed.PrefixStore(f"league/{prefix}", store)


class Invitation:
    """Tells the later ranks where to connect, or that the run has nothing left to do."""

    def __init__(self, job: Job) -> None:
        self._store = job.store("", serve=job.rank == 0)

    def send(self, endpoint: Endpoint | None) -> None:
        self._store.set("endpoint", endpoint.model_dump_json() if endpoint else "none")

    def read(self, should_stop: Callable[[], bool]) -> Endpoint | None:
        """Wait for it. Returns None too if `should_stop` first, as when rank 0 has refused the command."""
        deadline = time.monotonic() + _WAIT.total_seconds()
        try:
            while not self._store.check(["endpoint"]):
                if should_stop():
                    return None
                if time.monotonic() > deadline:
                    raise LeagueError(f"Rank 0 has not started the run in {_WAIT.total_seconds():.0f} s.")
                time.sleep(_TURN_SECONDS)
            text = self._store.get("endpoint")
        except RuntimeError as error:
            if should_stop():
                return None
            raise LeagueError(f"Rank 0 has not started the run: {str(error).splitlines()[0]}") from None
        return None if text == b"none" else Endpoint.model_validate_json(text)
