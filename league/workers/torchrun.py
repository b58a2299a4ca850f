"""What torchrun tells a process, and how the first rank invites the others."""

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from league.errors import LeagueError
from league.workers.assignment import Door

if TYPE_CHECKING:
    from torch.distributed import Store

_WAIT = timedelta(seconds=300)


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

    def store(self, prefix: str, serve: bool = False) -> "Store":
        """torchrun's own, where it shares that. Its keys may outlast a restart."""
        from torch import distributed

        serve = serve and os.environ.get("TORCHELASTIC_USE_AGENT_STORE") != "True"
        store = distributed.TCPStore(self.host, self.port, is_master=serve, timeout=_WAIT, wait_for_workers=False)
        return distributed.PrefixStore(f"league/{prefix}", store)


class Invitation:
    """The door that the other ranks come in by, or None if the run has nothing left to do."""

    def __init__(self, job: Job) -> None:
        self._store = job.store("", serve=job.rank == 0)

    def send(self, door: Door | None) -> None:
        self._store.set("door", door.model_dump_json() if door else "none")

    def read(self) -> Door | None:
        try:
            text = self._store.get("door")
        except RuntimeError as error:
            raise LeagueError(f"Rank 0 has not started the run: {str(error).splitlines()[0]}") from None
        return None if text == b"none" else Door.model_validate_json(text)
