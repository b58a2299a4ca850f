"""From `latest`, a snapshot's name or a path to a checkpoint."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from league.errors import InputError, suggestion
from league.population.roster import MAIN, Roster, snapshot_name, snapshot_step, snapshot_steps
from league.run import checkpoints
from league.run.checkpoints import Arrays, Checkpoint
from league.run.directory import RunDirectory

_ALIASES = ("latest", "first", "earlier")
_POLL_SECONDS = 0.5


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    checkpoint: Checkpoint
    weights: Arrays

    @property
    def run(self) -> RunDirectory | None:
        """The run that it lies in, unless it has been taken out."""
        folder = self.path.absolute().parent
        run = RunDirectory(folder.parent)
        return run if run.checkpoints == folder and run.manifest.is_file() else None


def names_a_snapshot(name: str) -> bool:
    return name in _ALIASES or snapshot_step(name) is not None


def checkpoint(
    name: str, run_dir: Path | str | None, earlier_than: int | None = None, others: Sequence[str] = ()
) -> Found:
    """A run's directory stands for its `latest`. `others` is what else the user might have meant."""
    if names_a_snapshot(name):
        return _snapshot(name, RunDirectory.existing(run_dir), earlier_than)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises on an unknown user)
    if name and os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a name that is too long)
        return _snapshot("latest", RunDirectory.existing(path))
    if os.path.isfile(path):  # noqa: PTH113
        return Found(path, *checkpoints.load(Checkpoint, path))
    if "/" in name or name.endswith(checkpoints.SUFFIX):
        raise InputError(f"There is no checkpoint at {name}.")
    known = [*others, *_ALIASES]
    hint = suggestion(name, known) or f" Give {', '.join(known)}, a snapshot's name or a checkpoint's path."
    if name.replace(",", "").isdecimal():
        hint = f" Did you mean {MAIN}-{name.replace(',', '')}?"
    elif others and "," in name:
        hint = " Repeat --opponent for each one."
    raise InputError(f"Unknown {'opponent' if others else 'checkpoint'} '{name}'.{hint}")


def follow(name: str, run_dir: Path | str | None) -> Iterator[Found]:
    """The newest checkpoint, whenever there is a new one, until the run has stopped and its last has been given."""
    if name != "latest":
        raise InputError(f"--watch follows a run's latest checkpoint, not '{name}'. Name the run with --run-dir.")
    run, given, running = RunDirectory.existing(run_dir), -1, True
    while running:
        running = run.is_running()  # asked first, so that the last checkpoint cannot slip past
        if max(snapshot_steps(run.checkpoint_names()), default=-1) > given or (given < 0 and not running):
            found = _snapshot("latest", run)
            given = found.checkpoint.step
            yield found
        elif running:
            time.sleep(_POLL_SECONDS)


def _snapshot(name: str, run: RunDirectory, earlier_than: int | None = None) -> Found:
    steps = snapshot_steps(run.checkpoint_names())
    if not steps:
        advice = "Try again in a few seconds." if run.is_running() else "Train it with --resume."
        raise InputError(f"{run.path} has no checkpoint yet. {advice}")
    earlier = Roster(steps).earlier(steps[-1] if earlier_than is None else earlier_than)
    step = {"latest": steps[-1], "first": steps[0], "earlier": earlier}.get(name, snapshot_step(name))
    if step is None or step not in steps:
        raise InputError(f"{run.path} has no snapshot {name}. It has {', '.join(map(snapshot_name, steps))}.")
    path = run.checkpoint(snapshot_name(step))
    try:
        return Found(path, *checkpoints.load(Checkpoint, path))
    except InputError:
        if path.stem in run.checkpoint_names():
            raise
        return _snapshot(name, run, earlier_than)  # a live run has just pruned it
