"""Outside trackers. Each runs in a process of its own, which may be slow or die without harming the run."""

import importlib
import importlib.util
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel

from league.errors import InputError, suggestion

NAMES = ("neptune", "tensorboard")
STEPS_MUST_RISE = ("neptune",)  # TensorBoard drops a curve's later points when it meets an earlier step


class Subject(BaseModel):
    """What is being tracked."""

    id: str  # the same for every start of a run
    name: str
    folder: Path  # a tracker keeps its files in a subfolder of its own name
    details: dict[str, Any]  # settings and versions, by dotted key


class Tracker(Protocol):
    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None: ...

    def close(self) -> None: ...


def check_installed(names: Iterable[str]) -> None:
    for name in names:
        if name not in NAMES:
            raise InputError(f"Unknown tracker '{name}'.{suggestion(name, NAMES) or ' Choose neptune or tensorboard.'}")
        found = importlib.util.find_spec(name)
        if found is None or found.origin is None:  # a mere folder of that name has no origin
            raise InputError(f"The {name} tracker needs its extra. In league's folder: pip install '.[{name}]'")


def open_tracker(name: str, subject: Subject, notify: Callable[[str], None]) -> Tracker:
    tracker: Tracker = importlib.import_module(f"{__name__}.{name}").start(subject, subject.folder / name, notify)
    return tracker
