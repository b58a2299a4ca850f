"""Learning curves: each run's, from its metrics.jsonl, and their mean and 95% interval across seeds."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeAlias

import numpy as np

from league.eval.opponents import NOBODY
from league.eval.results import label, mean_interval
from league.games.protocol import GameSpec, Numbers
from league.store.directory import RunDirectory

MAX_POINTS = 200  # in a group's curve
_MOVES = "progress/moves"
_Metrics: TypeAlias = Mapping[str, Mapping[float, float]]  # by key, and then by step


@dataclass(frozen=True, slots=True)
class Curve:
    """One measure over one run."""

    moves: Numbers  # [points], rising: the moves played in training so far
    values: Numbers  # [points]


def read_curves(runs: Sequence[RunDirectory], spec: GameSpec) -> list[dict[str, Curve]]:
    """Return each run's curves, by the name of the measure."""
    logged = [_read_metrics(run) for run in runs]
    stakes_vary = any(
        any(metrics[key].values()) for metrics in logged for key in metrics if key.endswith("/stakes_vary")
    )
    curves = []
    for run, metrics in zip(runs, logged, strict=True):
        status = run.written_status()  # A run that has not finished may be past its last line of training metrics.
        moves = {0: 0, status.step: status.moves, **metrics.get(_MOVES, {})}
        measures = {name: _over_moves(values, moves) for name, values in _measures(metrics, spec, stakes_vary)}
        curves.append({name: curve for name, curve in measures.items() if len(curve.moves)})
    return curves


def across_seeds(curves: Sequence[Curve], limits: tuple[float, float]) -> list[dict[str, Any]]:
    """Return points of the curves' mean, with Student's 95% interval if there are two curves or more.

    Seeds are measured at different numbers of moves, so each curve is interpolated linearly. The points cover only the
    moves that every curve spans. Nothing is extrapolated, and the mean never jumps because a seed has ended.
    """
    first = max(curve.moves[0] for curve in curves)
    last = min(curve.moves[-1] for curve in curves)
    grid = np.unique(np.concatenate([curve.moves for curve in curves]))
    grid = grid[(first <= grid) & (grid <= last)]
    if len(grid) > MAX_POINTS:
        grid = grid[np.linspace(0, len(grid) - 1, MAX_POINTS).round().astype(int)]
    values = np.array([np.interp(grid, curve.moves, curve.values) for curve in curves])  # [seeds, points]
    return [
        {
            "moves": int(moves),
            "mean": fmean(seeds),
            "interval": list(mean_interval(seeds, limits)) if len(seeds) > 1 else None,
        }
        for moves, seeds in zip(grid, values.T.tolist(), strict=True)
    ]


def _read_metrics(run: RunDirectory) -> _Metrics:
    """Read the metrics that curves are made of. A line that is cut short, or is not league's, is passed over."""
    metrics = defaultdict[str, dict[float, float]](dict)
    if not run.metrics.is_file():
        return {}
    with run.metrics.open("rb") as file:
        for text in file:
            try:
                line = json.loads(text)
                numbers = {
                    key: each for key, each in line.items() if type(each) in (int, float) and math.isfinite(each)
                }
                step = numbers["step"]
            except (ValueError, KeyError, AttributeError, OverflowError):
                continue
            for key, value in numbers.items():
                if key.startswith(("eval/", "exact/", "train/self/return_", _MOVES)):
                    metrics[key][step] = value
    return dict(metrics)


def _measures(metrics: _Metrics, spec: GameSpec, stakes_vary: bool) -> Iterator[tuple[str, Mapping[float, float]]]:
    """Yield the name and the values, by step, of each measure that means the same in every run.

    The opponent `earlier` improves with the run, and self-play in a zero-sum game is always even, so both are left out.
    """
    if not spec.zero_sum:
        seats = [metrics.get(f"train/self/return_{label(seat)}", {}) for seat in spec.seats]
        steps = [step for step in seats[0] if all(step in seat for seat in seats)]
        yield "mean_return in training", {step: fmean(seat[step] for seat in seats) for step in steps}
    for opponent in sorted({key.split("/")[1] for key in metrics if key.startswith("eval/")}):
        if opponent == "earlier" or (opponent == "self" and spec.zero_sum):
            continue
        where = "in evaluation" if opponent == NOBODY else f"against {opponent}"
        if spec.zero_sum:
            yield f"score {where}", metrics.get(f"eval/{opponent}/score", {})
        if stakes_vary or not spec.zero_sum:
            yield f"mean_return {where}", metrics.get(f"eval/{opponent}/return", {})
    yield "exploitability", metrics.get("exact/exploitability", {})


def _over_moves(values: Mapping[float, float], moves: Mapping[float, float]) -> Curve:
    """Turn values by step into a curve over moves.

    An evaluation is logged with its checkpoint's step, whose moves are interpolated between the steps that have them.
    Of several steps with no move between them, the last is kept.
    """
    known = sorted(moves)
    steps = sorted(step for step in values if step <= known[-1])
    played = np.interp(steps, known, [moves[step] for step in known]).round()
    by_moves = dict(zip(played.tolist(), (values[step] for step in steps), strict=True))
    rising = sorted(by_moves)
    return Curve(np.array(rising, np.float64), np.array([by_moves[each] for each in rising], np.float64))
