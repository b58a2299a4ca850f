"""Which runs are repeats of one experiment, and what to call it."""

from collections.abc import Sequence

from league.config.loading import flattened
from league.config.settings import Settings

_INCIDENTAL = ("seed", "trackers", "run.")


def group_names(runs: Sequence[Settings]) -> list[str]:
    """For each run, its settings among those in which any two differ."""
    values = [flattened(run.model_dump()) for run in runs]
    keys = [
        key
        for key in values[0]
        if not key.startswith(_INCIDENTAL) and any(each[key] != values[0][key] for each in values)
    ]
    return [", ".join(f"{key}={each[key]}" for key in keys if each[key] is not None) or "all" for each in values]
