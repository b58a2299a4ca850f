"""What a worker is told when it starts, on its standard input."""

import sys
from typing import Self

from pydantic import BaseModel

from league.games.protocol import GameSpec
from league.run.settings import Settings


class Assignment(BaseModel):
    settings: Settings
    spec: GameSpec
    seed: int  # this worker's own
    cpus: int
    addresses: str  # the prefix of each server's address
    index: int  # among those of its role; a guest's is its place in league.guests

    @classmethod
    def read(cls) -> Self:
        return cls.model_validate_json(sys.stdin.buffer.read())

    def address(self, server: str) -> str:
        """The servers are `coordinator`, `inference`, `weights` (the inference server's other one) and `learner`."""
        return self.addresses + server
