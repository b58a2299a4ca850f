"""Finds the runs that the dashboard may show, and reads what the page says of them."""

import contextlib
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from league.config.loading import flattened
from league.dashboard.bands import across_seeds
from league.dashboard.charts import charts_of
from league.dashboard.curves import MetricsReader
from league.dashboard.diagnosis import symptoms
from league.errors import InputError
from league.store import lookup
from league.store.directory import RunDirectory


def find_runs(folders: Sequence[Path]) -> dict[str, RunDirectory]:
    """Return the runs by name, newest first. Each folder is a run, or holds runs and folders of seeds."""
    manifests = {each.absolute() for folder in folders for each in _manifests_in(folder)}
    paths = [each.parent for each in sorted(manifests, key=lambda each: (-_stamp(each)[0], each))]
    names = {path: RunDirectory(path.resolve()).name for path in paths}
    counts = Counter(names.values())
    return {name if counts[name] == 1 else str(path): RunDirectory(path) for path, name in names.items()}


class Runs:
    """The runs under some folders. Each folder of seeds is also offered as a whole."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._readers: dict[Path, MetricsReader] = {}

    def listing(self) -> list[dict[str, Any]]:
        """A run's `version` changes whenever what the page shows of it may have."""
        return [
            {"name": name, "version": zlib.crc32(repr(list(map(self._version, own.values()))).encode())}
            | ({"seeds": list(own)} if name not in own else {})
            for name, own in self._groups().items()
        ]

    def named(self, name: str) -> RunDirectory:
        """Look a run up among those found, so that a request's text never becomes a path."""
        if not (found := find_runs(self._folders).get(name)):
            raise InputError(f"There is no run {name}.")
        return found

    def overview(self, name: str, patience: float = 0.0) -> dict[str, Any]:
        """Return the charts of a run or a folder of seeds, and each run's status, symptoms, settings and standings."""
        runs, charts = [], []
        for own_name, run in (self._groups().get(name) or {name: self.named(name)}).items():
            manifest, status = run.read_manifest(), run.read_status()
            standings = lookup.standings(run).report() if run.state.exists() else {"members": []}
            curves = self._readers.setdefault(run.path, MetricsReader(run.metrics)).read(patience)
            charts.append(charts_of(curves, status, standings))
            runs.append(
                status.model_dump(exclude={"metrics", "run_dir"})
                | {"name": own_name, "standings": standings, "starts": len(manifest.starts)}
                | {"symptoms": list(symptoms(curves)), "share_read": curves.share_read}
                | {"settings": flattened(manifest.starts[-1].settings.model_dump()) if manifest.starts else {}}
            )
        return {"runs": runs, "charts": charts[0] if runs[0]["name"] == name else across_seeds(charts)}

    def _groups(self) -> dict[str, dict[str, RunDirectory]]:
        runs, by_folder = find_runs(self._folders), defaultdict[str, dict[str, RunDirectory]](dict)
        for name, run in runs.items():
            if run.is_a_seed:
                by_folder[name.rpartition("/")[0]][name] = run
        groups: dict[str, dict[str, RunDirectory]] = {}
        for name, run in runs.items():
            if run.is_a_seed and len(seeds := by_folder[folder := name.rpartition("/")[0]]) > 1:
                groups[f"{folder}, all seeds"] = dict(sorted(seeds.items()))
            groups[name] = {name: run}
        return groups

    def _version(self, run: RunDirectory) -> object:
        reader, is_running = self._readers.get(run.path), False
        with contextlib.suppress(OSError):
            is_running = run.is_running()
        return (
            list(map(_stamp, (run.manifest, run.metrics, run.state, run.report))),
            is_running,
            bool(reader and reader.is_busy),
        )


def _manifests_in(folder: Path) -> list[Path]:
    if own := [*folder.glob("run.json")]:
        return own
    seeds = [run.manifest for inner in folder.glob("*/") for run in RunDirectory.of_seeds(inner)]
    return [*folder.glob("*/run.json"), *seeds]


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        found = path.stat()
    except OSError:
        return (0,)
    return found.st_mtime_ns, found.st_size, found.st_ino
