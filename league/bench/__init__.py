"""`league bench`: how fast each part of a run of go9 is, and how much of the machine the whole puts to use."""

import json
import os
import platform
import subprocess
import sys
from typing import Any

from league.errors import LeagueError, check_number
from league.processes import WORKER_ENVIRONMENT, ProcessGroup

MAX_SECONDS = 300


def bench(seconds: float) -> dict[str, Any]:
    """Its process is set up as a worker is, so that both sides of each ratio have the same kernels."""
    check_number("--seconds", seconds, 1, MAX_SECONDS)
    group, command = ProcessGroup(), [sys.executable, "-P", "-m", "league.bench.measure", str(seconds)]
    try:
        process = group.start(command, stdout=subprocess.PIPE, env=os.environ | WORKER_ENVIRONMENT)
        output = process.communicate()[0]
    finally:
        group.close()
    if process.returncode:
        raise LeagueError("The benchmark failed, as shown above.")
    return {"machine": platform.machine(), "seconds": seconds, **json.loads(output.splitlines()[-1])}
