"""What the scripts that put a run on trial share: the real command in the background, and what it leaves behind."""

import argparse
import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import psutil

import league

LEAGUE = [sys.executable, "-P", "-m", "league"]
T = TypeVar("T")


@contextlib.contextmanager
def running(log: Path, *command: object) -> Iterator[psutil.Popen]:
    """Whatever is left of it at the end is killed."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("ab") as output:
        process = psutil.Popen([str(each) for each in command], stdout=output, stderr=subprocess.STDOUT)
    try:
        yield process
    finally:
        kill(family(process))
        process.wait()


def family(process: psutil.Process) -> list[psutil.Process]:
    with contextlib.suppress(psutil.NoSuchProcess):
        return [process, *process.children(recursive=True)]
    return []


def kill(processes: list[psutil.Process]) -> None:
    for each in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            each.kill()


def is_gone(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def until(condition: Callable[[], T], seconds: float = 180) -> T:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def status(run: Path) -> dict[str, Any]:
    with contextlib.suppress(FileNotFoundError):
        return dict(json.loads((run / "status.json").read_text()))
    return {"step": 0, "moves": 0, "workers": [], "metrics": {}}


def advance(run: Path, steps: int = 10) -> None:
    """More steps than the games already in the queues could feed."""
    lowest = status(run)["step"]

    def has_advanced() -> bool:
        nonlocal lowest
        lowest = min(lowest, step := status(run)["step"])  # a lost learner takes the step back
        return bool(step >= lowest + steps)

    until(has_advanced)


def series(run: Path, key: str) -> list[tuple[float, float]]:
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    return [(line["time"], line[key]) for line in lines if key in line]


def learned(run: Path, game: str | None = None) -> str:
    (result,) = league.evaluate(run_dir=run, game=game, opponents=["first"], games=400)["results"]
    low, high = result["interval"]
    return f"It scores {result['score']:.2f} ({low:.2f} to {high:.2f}, 400 games) against its first checkpoint."


def run_parts(description: str | None, parts: Mapping[str, Callable[[Path], None]]) -> None:
    """A script's command line: a folder, and the names of the parts to run in it."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; the default is all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.folder.absolute())
        print(flush=True)
