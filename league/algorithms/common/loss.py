"""A loss as named terms, each of which is also a metric."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor

_RUNS_OWN_GROUPS = ("eval", "exact", "info", "league", "members", "progress", "train")


class Loss:
    """The weighted sum of its terms. A key is written GROUP/NAME, as it will stand in `metrics.jsonl`."""

    def __init__(self) -> None:
        self.terms: dict[str, Tensor] = {}  # each times its weight
        self.metrics: dict[str, float] = {}
        self.errors: Tensor | None = None  # [T], for the priorities of a prioritised replay

    def add(self, key: str, term: "Tensor", weight: float = 1.0) -> None:
        """Add `weight * term` to the loss, and log the term itself. It replaces any term with the same key."""
        if not getattr(term, "requires_grad", False):
            raise ValueError(f"{key} has no gradient, so it would train nothing. To only record it, use `log`.")
        self.log(key, term)
        self.terms[key] = weight * term.reshape(())

    def log(self, key: str, value: "Tensor | float") -> None:
        """Log one number. A line of `metrics.jsonl` has its mean over the updates since the line before."""
        if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", key) or key.partition("/")[0] in _RUNS_OWN_GROUPS:
            raise ValueError(f"'{key}' cannot be a metric's key. Write it as loss/NAME or policy/NAME, for example.")
        if hasattr(value, "numel") and value.numel() != 1:
            raise ValueError(f"{key} should be one number, and has {value.numel()}. Take its mean().")
        self.metrics[key] = float(value.item() if hasattr(value, "item") else value)


def mean_metrics(steps: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return each metric's mean over those of an update's gradient steps that have it."""
    keys = dict.fromkeys(key for metrics in steps for key in metrics)
    return {key: fmean(metrics[key] for metrics in steps if key in metrics) for key in keys}
