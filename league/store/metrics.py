"""`metrics.jsonl`, and the averages that go into it."""

import contextlib
import json
import math
from collections import defaultdict, deque
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from league.eval.pooling import MOST_MATCHES, Figures, pooled_with_earlier
from league.store.files import write_atomically


class MetricsFile:
    """Under each key, steps only rise."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._steps: dict[str, int] = {}
        self._matches = defaultdict[str, deque[Figures]](lambda: deque(maxlen=MOST_MATCHES))  # the last, by opponent
        self.newest: dict[str, float] = {}

    def keep_up_to(self, last_step: int) -> int:
        """Read the file, and drop the lines of later steps, whose weights are lost. Return the highest step it had."""
        self._steps, self.newest = {}, {}
        self._matches.clear()
        self._path.touch()
        lines, kept, highest = self._path.read_bytes().splitlines(keepends=True), [], -1
        for line in lines:
            if not line.endswith(b"\n"):  # a killed writer's last
                continue
            # A line that is not ours stays, and is no reason to refuse a run.
            with contextlib.suppress(ValueError, KeyError, TypeError, AttributeError):
                metrics = json.loads(line)
                step, _ = metrics.pop("step"), metrics.pop("time")
                highest = max(highest, step)
                if step > last_step:
                    continue
                self._note(step, metrics)
            kept.append(line)
        if len(kept) < len(lines):
            write_atomically(self._path, b"".join(kept))
        return highest

    def append(self, step: int, time: float, metrics: Mapping[str, float]) -> dict[str, float]:
        """Returns the metrics that were new, and so were written."""
        new = {key: value for key, value in metrics.items() if step > self._steps.get(key, -1) and math.isfinite(value)}
        if new:
            with self._path.open("a") as file:
                file.write(json.dumps({"step": step, "time": round(time, 3), **new}) + "\n")
            self._note(step, new)
        return new

    def pooled(self, metrics: Mapping[str, float]) -> dict[str, float]:
        """Return the `eval/OPPONENT/pooled/` metrics for a match that is about to be appended."""
        return {
            f"eval/{opponent}/pooled/{key}": value
            for opponent, figures in matches_in(metrics).items()
            for key, value in pooled_with_earlier([*self._matches[opponent], figures]).items()
        }

    def _note(self, step: int, metrics: Mapping[str, float]) -> None:
        for opponent, figures in matches_in(metrics).items():
            self._matches[opponent].append(figures)
        self._steps |= dict.fromkeys(metrics, step)
        # A match's figures replace all those of the match before, which may have had a score where this has none.
        matches = tuple({key.rpartition("/")[0] + "/" for key in metrics if key.startswith(("eval/", "train/self/"))})
        self.newest = {key: value for key, value in self.newest.items() if not key.startswith(matches)} | dict(metrics)


def matches_in(metrics: Mapping[str, float], group: str = "eval") -> dict[str, dict[str, float]]:
    """Return the metrics named `GROUP/OPPONENT/KEY`, by opponent and key."""
    matches: dict[str, dict[str, float]] = {}
    for key, value in metrics.items():
        if key.startswith(group) and len(parts := key.split("/")) == 3 and parts[0] == group:
            matches.setdefault(parts[1], {})[parts[2]] = value
    return matches


class Averages(BaseModel):
    """Means and counts of the values since they were last taken."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    sums: dict[str, tuple[float, int]] = {}  # each with the number of its values
    counts: dict[str, int] = {}

    def add(self, metrics: Mapping[str, float]) -> None:
        for key, value in metrics.items():
            self.extend(key, [value])

    def extend(self, key: str, values: list[float]) -> None:
        if values:
            total, count = self.sums.get(key, (0.0, 0))
            self.sums[key] = total + sum(values), count + len(values)

    def count(self, key: str, number: int) -> None:
        self.counts[key] = self.counts.get(key, 0) + number

    def drop(self, part: str) -> None:
        """Forget the keys that contain this."""
        self.sums = {key: each for key, each in self.sums.items() if part not in key}
        self.counts = {key: each for key, each in self.counts.items() if part not in key}

    def take(self) -> dict[str, float]:
        taken = {**{key: total / count for key, (total, count) in self.sums.items()}, **self.counts}
        self.sums, self.counts = {}, {}
        return taken
