"""A run as it stands: what `league status` prints, and the live view draws."""

from typing import Literal, TypeAlias

from pydantic import BaseModel, Field

from league.store.files import Stored

Outcome: TypeAlias = Literal["running", "finished", "interrupted", "killed", "failed"]


class WorkerStatus(BaseModel):
    role: str
    pid: int
    restarts: int = 0


class Status(Stored):
    state: Literal["running", "stopped"]
    outcome: Outcome = "running"
    cause: str | None = None  # of an interruption, a kill or a failure
    run_dir: str
    game: str
    network: str = ""  # a user's own
    algorithm: str = "vtrace"
    matchmaker: str = ""  # a user's own
    deterministic: bool = False
    seats: list[str] = Field([])
    opponents: list[str] = Field([])  # the evaluators'
    step: int = 0
    saved_step: int | None = None  # what --resume goes on from; format 1 did not record it
    moves: int = 0
    games: int = 0
    elapsed_s: float = 0.0
    budget_used: float = 0.0  # from 0 to 1
    seconds_left: float | None = None  # an estimate, unless the budget is in minutes
    workers: list[WorkerStatus] = Field([])
    metrics: dict[str, float] = Field({})  # the newest value under each key
