"""Reads a run's metrics.jsonl, however long, into curves that are short enough to draw and keep their extremes."""

import contextlib
import itertools
import math
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic_core import from_json

from league.eval.pooling import Figures, pooled
from league.games.protocol import Numbers
from league.store.metrics import matches_in

POINTS = 600  # the most in a curve. A longer one keeps the lowest and the highest point of each stretch.
_BLOCK_BYTES = 1 << 20
_PROMPT_BYTES = 16 << 20  # More than this is read in the background, and a sample is shown meanwhile.
_SAMPLES, _SAMPLE_BYTES = 200, 4096
_TAIL_BYTES = 256


@dataclass(slots=True)
class Curves:
    points: dict[str, Numbers] = field(default_factory=dict)  # by key, [3, points]: the step, time and value
    matches: dict[str, list[Figures]] = field(default_factory=dict)  # by opponent, each with its `step`
    share_read: float = 1.0  # Below 1, these are only a sample of the file.

    def extended(self, lines: Iterable[bytes]) -> "Curves":
        """Return the curves with these lines added. Lines that league did not write are passed over."""
        rows, matches = defaultdict[tuple[str, ...], list[Any]](list), dict(self.matches)
        new_matches = defaultdict[str, list[Figures]](list)
        for line in lines:
            with contextlib.suppress(ValueError, AttributeError, KeyError):
                values = from_json(line)
                if b'"eval/' in line:
                    values = {key: each for key, each in values.items() if _is_finite(each)}
                    for opponent, figures in matches_in(values).items():
                        new_matches[opponent].append(figures | {"step": values["step"]})
                    values = {key: each for key, each in values.items() if not key.startswith("eval/")}
                rows[tuple(values.keys())].append(tuple(values.values()))
        pieces = defaultdict[str, list[Numbers]](list)
        for keys, own in rows.items():
            if "step" in keys and "time" in keys:
                columns = dict(zip(keys, _as_numbers(own).T, strict=True))
                when = columns.pop("step"), columns.pop("time")
                for key, column in columns.items():
                    pieces[key].append(np.stack([*when, column]))
        points = self.points | {key: _thinned([*self._of(key), *own]) for key, own in pieces.items()}
        matches |= {name: _merged([*matches.get(name, []), *own]) for name, own in new_matches.items()}
        return Curves({key: own for key, own in points.items() if own.size}, matches)

    def _of(self, key: str) -> list[Numbers]:
        return [self.points[key]] if key in self.points else []


class MetricsReader:
    """Follows one file. It reads only what has been appended, unless a resumed or replaced run has rewritten it."""

    def __init__(self, path: Path) -> None:
        self._path, self._asking = path, threading.Lock()
        self._curves, self._offset, self._tail = Curves(), 0, b""
        self._thread: threading.Thread | None = None
        self._sample = Curves()

    @property
    def is_busy(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def read(self, patience: float = 0.0) -> Curves:
        """Return the curves, or a sample if a long file is still being read after `patience` seconds."""
        with self._asking:
            if not self._path.is_file():
                return Curves()
            if not self.is_busy:
                with self._path.open("rb") as file:
                    file.seek(self._offset - len(self._tail))
                    if file.read(len(self._tail)) != self._tail:
                        self._curves, self._offset, self._tail = Curves(), 0, b""
                    if os.fstat(file.fileno()).st_size - self._offset <= _PROMPT_BYTES:
                        return self._catch_up()
                    self._sample = Curves().extended(_sampled_lines(file))
                self._thread = threading.Thread(target=self._catch_up, daemon=True)
                self._thread.start()
            assert self._thread
            self._thread.join(patience)
            if not self.is_busy:
                return self._curves
            share = min(0.99, self._offset / max(1, self._path.stat().st_size))
            return Curves(self._sample.points, self._sample.matches, share)

    def _catch_up(self) -> Curves:
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while lines := [each for each in file.readlines(_BLOCK_BYTES) if each.endswith(b"\n")]:
                self._curves = self._curves.extended(lines)
                self._offset, self._tail = self._offset + sum(map(len, lines)), lines[-1][-_TAIL_BYTES:]
                file.seek(self._offset)  # The writer may have been in the middle of the last line.
        return self._curves


def _sampled_lines(file: BinaryIO) -> Iterable[bytes]:
    size = os.fstat(file.fileno()).st_size
    for start in np.linspace(0, size - _SAMPLE_BYTES, _SAMPLES).astype(int).tolist():
        file.seek(start)
        yield from file.read(_SAMPLE_BYTES).split(b"\n")[bool(start) : -1]


def _is_finite(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e300  # type: ignore[arg-type]


def _as_numbers(rows: Sequence[Sequence[Any]]) -> Numbers:
    with contextlib.suppress(ValueError, TypeError, OverflowError):
        if (numbers := np.array(rows, np.float64)).ndim == 2:
            return numbers
    return np.array([[each if _is_finite(each) else math.nan for each in row] for row in rows], np.float64)


def _stretches(steps: Numbers, count: int) -> list[int]:
    """Return the ends of up to `count` stretches that are equally long in steps, as indices from 0 to the last."""
    inner = np.searchsorted(steps, np.linspace(steps[0], steps[-1], count + 1)[1:-1])
    return np.unique([0, *inner, len(steps)]).tolist()  # type: ignore[no-any-return]


def _thinned(pieces: Sequence[Numbers]) -> Numbers:
    points = np.concatenate(pieces, 1)
    points = points[:, np.isfinite(points).all(0)]
    points = points[:, np.argsort(points[0], kind="stable")]
    if points.shape[1] <= POINTS:
        return points
    ends = np.array(_stretches(points[0], POINTS // 2 - 1))
    by_value = np.lexsort([points[2], np.repeat(np.arange(len(ends) - 1), np.diff(ends))])
    return points[:, np.unique([0, *by_value[ends[:-1]], *by_value[ends[1:] - 1], points.shape[1] - 1])]


def _merged(matches: list[Figures]) -> list[Figures]:
    """Too many matches are pooled and not thinned, so that every game still counts."""
    if len(matches) <= POINTS:
        return matches
    matches = sorted(matches, key=lambda each: each["step"])
    ends = _stretches(np.array([each["step"] for each in matches]), POINTS // 4)
    groups = [matches[start:end] for start, end in itertools.pairwise(ends)]
    return [{**group[-1], **pooled(group)} if len(group) > 1 else group[0] for group in groups]
