"""Real runs, with no evaluators and no rating games."""

import contextlib
import json
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import psutil

from league.api.train import train
from league.config.settings import Settings
from league.errors import InputError
from league.store.directory import RunDirectory

_WARM_UP_SECONDS, _WARM_UP_STEPS = 2.0, 12  # by which the games, which start a few at a time, are in flight
_LEAST_STEPS = 6
# The learner takes rows in until it has a batch, and this one never fills.
LEARNER_OFF = {"learner.batch_size": 1 << 20}
MAX_SECONDS_OFF = 12.0
ONE_GAME = {"actors.games": 1}


@dataclass(frozen=True, slots=True)
class Rates:
    moves: float  # played, a second
    trained: float  # rows a second, without padding
    cores: dict[str, float]  # that each role keeps busy
    learner_wait_share: float  # of its time, in which it has no batch
    machine_load: float = 0.0  # the share of all the machine's CPU time that any program used


class _Enough(Exception):
    """Ends a run that has been timed for long enough."""


def rates(settings: Settings, seconds: float, changes: Mapping[str, Any]) -> Rates:
    alone = {"evaluation.cpu_share": 0.0, "league.rating_share": 0.0, "run.log_seconds": 0.25}
    sizes = {"learner.batch_size": settings.learner.batch_size, "actors.in_flight": settings.actors.in_flight}
    own = {"network": settings.network.model_dump(), "run.device": settings.run.device, **sizes, **alone, **changes}
    warm_up_steps, least_steps = (0, 0) if LEARNER_OFF.keys() <= changes.keys() else (_WARM_UP_STEPS, _LEAST_STEPS)
    seen: list[dict[str, Any]] = []
    loads: list[float] = []  # in percent, each since the status before

    def since(key: str) -> float:
        return float(seen[-1][key] - seen[0][key]) if seen else 0.0

    def is_enough() -> bool:
        return since("elapsed_s") >= seconds and since("moves") > 0 and since("step") >= least_steps

    def watch(status: dict[str, Any]) -> None:
        if status["elapsed_s"] >= _WARM_UP_SECONDS and status["step"] >= warm_up_steps and not is_enough():
            seen.append(status)
            loads.append(psutil.cpu_percent())
            if is_enough():
                raise _Enough

    with tempfile.TemporaryDirectory(prefix="league-bench-") as folder:
        run = RunDirectory(Path(folder))
        with contextlib.suppress(_Enough):
            train(settings.game, run_dir=run.path, minutes=10 + seconds / 60, settings=own, on_status=watch)
        lines = [json.loads(line) for line in run.metrics.read_text().splitlines()]
    if not is_enough():
        raise InputError(f"{settings.game} is too slow to measure: ten minutes gave it only a few updates.")
    began, ended = seen[0]["elapsed_s"], seen[-1]["elapsed_s"]
    lines = [line for line in lines if "throughput/trained_per_s" in line and began <= line["time"] <= ended]
    spans = list(pairwise(lines))
    duration = lines[-1]["time"] - lines[0]["time"] if spans else 1.0

    def mean(key: str, weight: str = "time") -> float:
        return float(sum((line[weight] - earlier[weight]) * line.get(key, 0) for earlier, line in spans) / duration)

    return Rates(
        moves=since("moves") / since("elapsed_s"),
        trained=mean("throughput/trained_per_s"),
        cores={role: mean(f"cpu/{role}") for role in ("actor", "inference", "learner", "coordinator")},
        learner_wait_share=min(1.0, mean("throughput/learner_wait_s", weight="step")),
        machine_load=fmean(loads[1:]) / 100,
    )
