"""Real runs, with no evaluators and no rating games."""

import contextlib
import json
import tempfile
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from league.api.train import train
from league.config.settings import Settings
from league.store.directory import RunDirectory

_WARM_UP_SECONDS, _WARM_UP_STEPS = 2.0, 12  # the games start together, so their first trajectories come in a burst
_LEAST_STEPS = 6
# The learner takes rows in until it has a batch, and this one never fills.
LEARNER_OFF = {"learner.batch_size": 1 << 20}
MAX_SECONDS_OFF = 12.0
ONE_GAME = {"actors.games": 1}


class _Enough(Exception):
    """Ends a run that has been timed for long enough."""


def rates(settings: Settings, seconds: float, changes: Mapping[str, Any]) -> dict[str, float]:
    """The moves played and the rows trained on, a second. Neither counts padding."""
    alone = {"evaluation.cpu_share": 0.0, "league.rating_share": 0.0, "run.log_seconds": 0.25, "run.device": "cpu"}
    sizes = {"learner.batch_size": settings.learner.batch_size, "actors.in_flight": settings.actors.in_flight}
    own = {"network": settings.network.model_dump(), **sizes, **alone, **changes}
    warm_up_steps, least_steps = (0, 0) if LEARNER_OFF.keys() <= changes.keys() else (_WARM_UP_STEPS, _LEAST_STEPS)
    seen: list[dict[str, Any]] = []

    def since(key: str) -> float:
        return float(seen[-1][key] - seen[0][key]) if seen else 0.0

    def is_enough() -> bool:
        return since("elapsed_s") >= seconds and since("moves") > 0 and since("step") >= least_steps

    def watch(status: dict[str, Any]) -> None:
        if status["elapsed_s"] >= _WARM_UP_SECONDS and status["step"] >= warm_up_steps and not is_enough():
            seen.append(status)
            if is_enough():
                raise _Enough

    with tempfile.TemporaryDirectory(prefix="league-bench-") as folder:
        run = RunDirectory(Path(folder))
        with contextlib.suppress(_Enough):
            train(settings.game, run_dir=run.path, minutes=10 + seconds / 60, settings=own, on_status=watch)
        lines = [json.loads(line) for line in run.metrics.read_text().splitlines()]
    began, ended = seen[0]["elapsed_s"], seen[-1]["elapsed_s"]
    lines = [line for line in lines if "throughput/trained_per_s" in line and began <= line["time"] <= ended]
    spans = [(line["time"] - earlier["time"], line["throughput/trained_per_s"]) for earlier, line in pairwise(lines)]
    trained = sum(span * rate for span, rate in spans) / sum(span for span, _ in spans) if spans else 0.0
    return {"moves": since("moves") / since("elapsed_s"), "trained": trained}
