"""`metrics.jsonl`, and the averages that go into it."""

import contextlib
import json
import math
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from league.store.files import write_atomically


class MetricsFile:
    """Under each key, steps only rise."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._steps: dict[str, int] = {}
        self.newest: dict[str, float] = {}

    def keep_up_to(self, last_step: int) -> int:
        """Read the file, and drop the lines of later steps, whose weights are lost. Return the highest step it had."""
        self._steps, self.newest = {}, {}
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

    def _note(self, step: int, metrics: Mapping[str, float]) -> None:
        self._steps |= dict.fromkeys(metrics, step)
        # A match's figures replace all those of the match before, which may have had a score where this has none.
        matches = tuple({key.rpartition("/")[0] + "/" for key in metrics if key.startswith(("eval/", "train/self/"))})
        self.newest = {key: value for key, value in self.newest.items() if not key.startswith(matches)} | dict(metrics)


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
