"""Finds the runs that the dashboard may show, and reads the data for their charts."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from league.dashboard.curves import read_curves
from league.store import lookup
from league.store.directory import RunDirectory


def find_runs(folders: Sequence[Path]) -> dict[str, RunDirectory]:
    """Return the runs by name, newest first. Each folder is a run, or holds runs and folders of seeds."""
    manifests = {each.absolute() for folder in folders for each in _manifests_in(folder)}
    paths = [each.parent for each in sorted(manifests, key=lambda each: (-each.stat().st_mtime_ns, each))]
    names = {path: RunDirectory(path.resolve()).name for path in paths}
    counts = Counter(names.values())
    return {name if counts[name] == 1 else str(path): RunDirectory(path) for path, name in names.items()}


def _manifests_in(folder: Path) -> list[Path]:
    if own := [*folder.glob("run.json")]:
        return own
    seeds = [run.manifest for inner in folder.glob("*/") for run in RunDirectory.of_seeds(inner)]
    return [*folder.glob("*/run.json"), *seeds]


def overview(run: RunDirectory) -> dict[str, Any]:
    """Return a run's status, its number of starts and its curves."""
    status = run.read_status().model_dump(exclude={"metrics", "run_dir"})
    return {"status": status, "starts": len(run.read_manifest().starts), "curves": read_curves(run.metrics)}


def standings(run: RunDirectory) -> dict[str, Any]:
    """Return a run's standings, which have no members until the run's first save."""
    return lookup.standings(run).report() if run.state.exists() else {"members": []}
