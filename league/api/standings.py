"""`league.standings`."""

from pathlib import Path
from typing import Any

from league.store import lookup
from league.store.directory import RunDirectory


def standings(run_dir: Path | str | None = None) -> dict[str, Any]:
    """Return what `league standings --json` prints: the frozen members as of the last save, and how they compare."""
    return lookup.standings(RunDirectory.existing(run_dir)).report()
