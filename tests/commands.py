"""Running the real command, and waiting on what it does."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

LEAGUE = [sys.executable, "-P", "-m", "league"]


def league(*arguments, cwd, env=None, typed=None):
    command = [*LEAGUE, *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | (env or {}), input=typed, capture_output=True, text=True, check=False
    )


def wait_until(condition, seconds=120):
    """Returns the condition's first true value. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return value


def read_metrics(run):
    path = Path(run) / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]


def series(run, key):
    return [(line["step"], line[key]) for line in read_metrics(run) if key in line]


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class Command:
    def __init__(self, *arguments, cwd, env=None):
        self._out, self._err = (Path(tempfile.mkdtemp(dir=cwd)) / "output" for _ in range(2))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                [*LEAGUE, *map(str, arguments)], cwd=cwd, env=os.environ | (env or {}), stdout=out, stderr=err
            )

    @property
    def stdout(self):
        return self._out.read_text()

    @property
    def stderr(self):
        return self._err.read_text()

    def until(self, condition):
        """Wait for a condition, and fail at once if the command ends without it."""

        def check():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.stderr
            return value

        return wait_until(check)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)
