"""Outside trackers. Each runs in a process of its own, which may be slow or die without harming the run."""

import importlib
import importlib.util
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from pydantic import BaseModel

from league.errors import InputError, suggestion
from league.factories import load_factory, split_parameters

# The built-in trackers, each with the packages that its extra installs.
PACKAGES = {
    "neptune": ("neptune",),
    "tensorboard": ("tensorboard",),
    "wandb": ("wandb",),
    "mlflow": ("mlflow", "sqlalchemy", "alembic"),
}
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
        if ":" in name:
            load_factory(split_parameters(name)[0])
        elif name not in PACKAGES:
            hint = suggestion(name, PACKAGES) or f" Choose {', '.join(PACKAGES)}, or your own as file.py:factory."
            raise InputError(f"Unknown tracker '{name}'.{hint}")
        elif not is_installed(name):
            raise InputError(f"The {name} tracker needs its extra. In league's folder: pip install '.[{name}]'")


def is_installed(name: str) -> bool:
    found = map(importlib.util.find_spec, PACKAGES[name])
    return all(each and each.origin for each in found)  # a mere folder of that name has no origin


def open_tracker(name: str, subject: Subject, notify: Callable[[str], None]) -> Tracker:
    if name not in PACKAGES:
        from league.tracking.own import OwnTracker

        return OwnTracker(name, subject)
    tracker: Tracker = importlib.import_module(f"{__name__}.{name}").start(subject, subject.folder / name, notify)
    return tracker
