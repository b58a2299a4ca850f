"""A user's own tracker, named as `file.py:factory`."""

import inspect
from collections.abc import Mapping

from league.errors import InputError
from league.factories import load_factory, split_parameters
from league.tracking import Subject


class OwnTracker:
    """The factory gets the run if it has a parameter `run`. Only `log(step, metrics)` is required of what it makes."""

    def __init__(self, name: str, subject: Subject) -> None:
        path, parameters = split_parameters(name)
        factory = load_factory(path)
        if "run" in inspect.signature(factory).parameters:
            parameters["run"] = subject
        self._own = factory(**parameters)
        if not callable(getattr(self._own, "log", None)):
            raise InputError(f"{name} should return an object with log(step, metrics), and not {self._own!r}.")

    def log(self, step: int, metrics: Mapping[str, float], games: Mapping[str, bytes]) -> None:
        self._own.log(step, dict(metrics))
        for name, content in games.items() if hasattr(self._own, "save") else ():
            self._own.save(step, name, content)

    def close(self) -> None:
        if hasattr(self._own, "close"):
            self._own.close()
