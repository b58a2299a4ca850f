"""Which runs are repeats of one experiment, and what to call it."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from league.config.loading import flattened
from league.config.settings import Settings

Values: TypeAlias = Mapping[str, Any]  # a run's settings, by dotted key


def group_names(runs: Sequence[Settings], folders: Sequence[Path | None]) -> list[str]:
    """Return the name of each run's group, which is made of the settings in which the groups differ.

    `folders` has each run's folder of seeds, or None for a single run. Runs in different folders of seeds are never
    one group, since the settings do not show that the user edited a file in between. The folder's name is added
    wherever the settings would give two groups the same name.
    """
    values = [_experiment(run) for run in runs]
    keys = [key for key in dict.fromkeys(key for each in values for key in each) if _tells_apart(key, values)]
    descriptions = [_describe(each, keys, values) for each in values]
    origins = _folder_names(folders)
    sharing = Counter(description for description, _ in set(zip(descriptions, origins, strict=True)))
    names = []
    for description, origin in zip(descriptions, origins, strict=True):
        if sharing[description] == 1:
            name = description or "all"
        else:
            name = f"{origin}: {description}" if description else origin
        names.append("".join(each if each.isprintable() else ascii(each)[1:-1] for each in name))
    return names


def _experiment(run: Settings) -> Values:
    """Return the settings without the seed, and without those that only say how a run is hosted and recorded."""
    values = flattened(run.model_dump(exclude={"seed", "trackers", "run"}))
    return values | {"run.deterministic": run.run.deterministic}


def _tells_apart(key: str, runs: Sequence[Values]) -> bool:
    """Return whether a setting belongs in the names. One that goes with the algorithm, as its presets do, does not."""
    having = [run for run in runs if key in run]
    is_chosen = key.partition(".")[0] in ("algorithm", "game", "init", "budget", "league", "records")
    by_algorithm = defaultdict(set)
    for run in having:
        by_algorithm["" if is_chosen else run["algorithm"]].add(json.dumps(run[key], sort_keys=True))
    return any(len(each) > 1 for each in by_algorithm.values()) or any(_lacks(run, key, having) for run in runs)


def _lacks(run: Values, key: str, others: Sequence[Values]) -> bool:
    """Return whether another run of the same algorithm has a setting that this run does not."""
    return key not in run and any(key in other and other["algorithm"] == run["algorithm"] for other in others)


def _describe(run: Values, keys: Sequence[str], others: Sequence[Values]) -> str:
    parts = []
    for key in keys:
        if run.get(key) is not None:
            parts.append(f"{key}={run[key]}")
        elif _lacks(run, key, others):
            parts.append(f"no {key}")
    return ", ".join(parts)


def _folder_names(folders: Sequence[Path | None]) -> list[str]:
    """Return each folder's own name, or its whole path if another folder has the same name."""
    paths = [folder.resolve() if folder else None for folder in folders]
    counts = Counter(path.name if path else "single runs" for path in set(paths))
    return ["single runs" if path is None else path.name if counts[path.name] == 1 else str(path) for path in paths]
