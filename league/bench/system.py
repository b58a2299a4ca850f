"""Real runs, with no evaluators and no rating games."""

import json
import tempfile
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from league.run.directory import RunDirectory
from league.run.settings import Settings
from league.training import train

_WARM_UP_SECONDS = 2.0
# The learner takes rows in until it has a batch, and this one never fills.
LEARNER_OFF = {"learner.batch_size": 1 << 20}
MAX_SECONDS_OFF = 12.0
ONE_GAME = {"actors.games": 1}


def rates(settings: Settings, seconds: float, changes: Mapping[str, Any]) -> dict[str, float]:
    """The moves played and the rows trained on, a second. Neither counts padding."""
    alone = {"evaluation.cpu_share": 0.0, "league.rating_share": 0.0, "run.log_seconds": 0.25, "run.device": "cpu"}
    sizes = {"learner.batch_size": settings.learner.batch_size, "actors.in_flight": settings.actors.in_flight}
    own = {"network": settings.network.model_dump(), **sizes, **alone, **changes}
    seen: list[tuple[float, int]] = []
    with tempfile.TemporaryDirectory(prefix="league-bench-") as folder:
        run = RunDirectory(Path(folder))
        status = train(
            settings.game,
            run_dir=run.path,
            minutes=(_WARM_UP_SECONDS + seconds) / 60,
            settings=own,
            on_status=lambda status: seen.append((status["elapsed_s"], status["moves"])),
        )
        lines = [json.loads(line) for line in run.metrics.read_text().splitlines()]
    if status["budget_used"] < 1:
        raise KeyboardInterrupt
    (began, before), *_, (ended, after) = (each for each in seen if each[0] >= _WARM_UP_SECONDS)
    lines = [line for line in lines if "throughput/trained_per_s" in line and line["time"] >= _WARM_UP_SECONDS]
    spans = [(line["time"] - earlier["time"], line["throughput/trained_per_s"]) for earlier, line in pairwise(lines)]
    trained = sum(span * rate for span, rate in spans) / sum(span for span, _ in spans) if spans else 0.0
    return {"moves": (after - before) / (ended - began), "trained": trained}
