"""From a run's metrics.jsonl, however long, to curves short enough to draw."""

import contextlib
import itertools
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from league.eval.results import wilson_interval

Curve: TypeAlias = dict[str, list[float]]  # step, time and value, and for a win rate its games, low and high

POINTS = 1000  # in a curve, roughly at most
_WHOLE_BYTES = 1 << 20  # a file up to this size is not thinned
_EVALUATION, _TRAINING = b'"eval/', b'"progress/moves"'
_EVALUATIONS_A_BLOCK = 64


def read_curves(path: Path) -> dict[str, Curve]:
    curves: defaultdict[str, Curve] = defaultdict(lambda: defaultdict(list))
    for line in _sampled_lines(path) if path.is_file() else ():
        with contextlib.suppress(ValueError, KeyError, AttributeError, OverflowError):  # such a line is not ours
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
    """Whole lines, in order. Evaluations are rare, so they are searched for, and thinned apart from the rest."""
    size = path.stat().st_size
    kept: dict[int, bytes] = {}  # by offset
    evaluations: defaultdict[bytes, list[tuple[int, bytes]]] = defaultdict(list)  # by opponent
    with path.open("rb") as file:
        if size <= _WHOLE_BYTES:
            return file.read(size).split(b"\n")[:-1]
        last: dict[int, bytes] = {}
        while block := file.read(max(size // POINTS, 1 << 13)):
            offset = file.tell() - len(block)
            if not (end := block.rfind(b"\n") + 1):
                continue
            file.seek(offset + end)
            kept.update(itertools.islice(_lines_with(_TRAINING, block, end, offset), 1))
            kept[offset] = block[: block.find(b"\n")]
            for each in itertools.islice(_lines_with(_EVALUATION, block, end, offset), _EVALUATIONS_A_BLOCK):
                evaluations[re.findall(_EVALUATION + rb"[^/]*", each[1])[0]].append(each)
            start = block.rfind(b"\n", 0, end - 1) + 1
            last = {offset + start: block[start:end]}
    for lines in evaluations.values():
        kept.update(lines[:: -math.ceil(len(lines) / POINTS)])
    return [line for _, line in sorted((kept | last).items())]


def _lines_with(needle: bytes, block: bytes, end: int, offset: int) -> Iterator[tuple[int, bytes]]:
    stop = 0
    while (found := block.find(needle, stop, end)) >= 0:
        start, stop = block.rfind(b"\n", 0, found) + 1, block.find(b"\n", found)
        yield offset + start, block[start:stop]
