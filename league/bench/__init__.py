"""`league bench`: how fast each part of a run is, and which of them limits it."""

import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

from league.errors import InputError, LeagueError, check_number
from league.processes import WORKER_ENVIRONMENT, ProcessGroup

MAX_SECONDS = 300


def bench(game: str, device: str, seconds: float, minutes: float, assignments: Sequence[str]) -> dict[str, Any]:
    """Its process is set up as a worker is, so that both sides of each ratio have the same kernels."""
    check_number("--seconds", seconds, 1, MAX_SECONDS)
    command = [
        sys.executable,
        "-P",
        "-m",
        "league.bench.measure",
        game,
        device,
        str(seconds),
        str(minutes),
        *assignments,
    ]
    group = ProcessGroup()
    try:
        process = group.start(command, stdout=subprocess.PIPE, env=os.environ | WORKER_ENVIRONMENT)
        output = process.communicate()[0]
    finally:
        group.close()
    if process.returncode:
        raise LeagueError("The benchmark failed, as shown above.")
    figures = json.loads(output.splitlines()[-1])  # A user's game may print too.
    if "refused" in figures:
        raise InputError(figures["refused"])
    return {"machine": platform.machine(), "seconds": seconds, "minutes": minutes, **figures}
