"""Reads a run's metrics.jsonl, however long, into curves that are short enough to draw."""

import contextlib
import itertools
import json
import math
import mmap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from league.eval.results import wilson_interval

Curve: TypeAlias = dict[str, list[float]]  # step, time and value, and for a win rate its games, low and high

POINTS = 400  # roughly the most points in a curve
_WHOLE_BYTES = 1 << 20  # a file up to this size is not thinned
_EVALUATION = b'"eval/'
_TRAINING = b'"progress/moves"'
_EVALUATIONS_A_BLOCK = 64


def read_curves(path: Path) -> dict[str, Curve]:
    """Return a curve for each metric in the file. Win rates get Wilson intervals."""
    curves: defaultdict[str, Curve] = defaultdict(lambda: defaultdict(list))
    for line in _sampled_lines(path) if path.is_file() else ():
        with contextlib.suppress(
            ValueError, KeyError, AttributeError, OverflowError
        ):  # skip lines that league did not write
            numbers = {key: each for key, each in json.loads(line).items() if _is_finite(each)}
            when = {"step": numbers.pop("step"), "time": numbers.pop("time")}
            for key, value in numbers.items():
                point = when | {"value": value}
                if key.startswith("eval/") and "/win_rate_" in key:
                    games = numbers.get(key.replace("/win_rate_", "/games_"), 0)
                    low, high = wilson_interval(value, games) if games > 0 else (value, value)
                    point |= {"games": games, "low": low, "high": high}
                for name, number in point.items():
                    curves[key][name].append(number)
    return curves


def _is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _sampled_lines(path: Path) -> list[bytes]:
    """Return a sample of the file's whole lines, in order.

    Evaluation lines are rare, so they are searched for, and thinned separately for each opponent.
    """
    with path.open("rb") as file:
        if (size := path.stat().st_size) <= _WHOLE_BYTES:
            return file.read(size).split(b"\n")[:-1]
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
            end = text.rfind(b"\n") + 1
            evaluations = defaultdict[bytes, list[tuple[int, bytes]]](list)  # by opponent
            kept = dict(_lines_with(b"\n", text, max(0, end - 1), end))  # by offset
            for start in range(0, end, stride := max(end // POINTS, 1 << 13)):
                block = text, start, min(start + stride, end)
                for needle in (b"{", _TRAINING):
                    kept.update(itertools.islice(_lines_with(needle, *block), 1))
                for offset, line in itertools.islice(_lines_with(_EVALUATION, *block), _EVALUATIONS_A_BLOCK):
                    evaluations[line.partition(_EVALUATION)[2].partition(b"/")[0]].append((offset, line))
    for lines in evaluations.values():
        kept.update(lines[:: -math.ceil(len(lines) / POINTS)])
    return [line for _, line in sorted(kept.items())]


def _lines_with(needle: bytes, text: mmap.mmap, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the offset and bytes of each whole line in which `needle` begins between `start` and `end`."""
    while 0 <= (found := text.find(needle, start, end + len(needle) - 1)) <= (stop := text.find(b"\n", max(0, found))):
        first = text.rfind(b"\n", 0, found) + 1
        start = stop + 1
        yield first, text[first:stop]
