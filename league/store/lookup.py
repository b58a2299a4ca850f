"""From `latest`, `best`, `nash`, a member's name, `pretrained:go9` or a path to a checkpoint."""

import contextlib
import dataclasses
import logging
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from league.errors import Damaged, InputError, suggestion
from league.games.protocol import Arrays
from league.population.members import MAIN, earlier, is_member, snapshot_name, snapshot_steps
from league.population.standings import ENOUGH_GAMES, Standings
from league.store import checkpoints
from league.store.checkpoints import Checkpoint
from league.store.directory import RunDirectory
from league.store.state import load_state

_logger = logging.getLogger("league")
_ALIASES = ("latest", "best", "nash", "first", "earlier")
_POLL_SECONDS = 0.5
_PRETRAINED = Path(__file__).parents[1] / "pretrained"


@dataclass(frozen=True, slots=True)
class LoadedCheckpoint:
    path: Path
    checkpoint: Checkpoint
    weights: Arrays
    mixture: Sequence[tuple[float, "LoadedCheckpoint"]] = ()  # `nash`'s parts and their weights

    @property
    def name(self) -> str:
        return f"pretrained:{self.path.stem}" if self.path.parent == _PRETRAINED else self.path.stem

    @property
    def run(self) -> RunDirectory | None:
        """The run that it lies in, unless it has been taken out."""
        folder = self.path.absolute().parent
        run = RunDirectory(folder.parent)
        return run if run.checkpoints == folder and run.manifest.is_file() else None


def pretrained() -> dict[str, Path]:
    """The checkpoints that come with the package, by name."""
    return {f"pretrained:{path.stem}": path for path in sorted(_PRETRAINED.glob(f"*{checkpoints.SUFFIX}"))}


def standings(run: RunDirectory) -> Standings:
    """As of the run's last save."""
    if not run.state.exists():
        raise InputError(f"{run.path} has no standings yet. {_advice(run)}")
    stored = load_state(run, with_arrays=False).state
    return Standings(stored.roster, stored.payoffs)


def checkpoint(
    name: str, run_dir: Path | str | None, earlier_than: int | None = None, others: Sequence[str] = ()
) -> LoadedCheckpoint:
    """A run's directory stands for its `latest`. `others` is what else the user might have meant."""
    if name in _ALIASES or is_member(name):
        return _snapshot(name, RunDirectory.existing(run_dir), earlier_than)
    path = pretrained().get(name) or Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises on an unknown user)
    if name and os.path.isdir(path):  # noqa: PTH112 (Path's own raises on a name that is too long)
        return _snapshot("latest", RunDirectory.existing(path))
    if others and name.endswith(".py"):
        raise InputError(f"Name the function or class that makes the bot, as in {name}:NAME.")
    if os.path.isfile(path):  # noqa: PTH113
        return LoadedCheckpoint(path, *checkpoints.load(Checkpoint, path))
    if "/" in name or name.endswith(checkpoints.SUFFIX):
        raise InputError(f"There is no checkpoint at {name}.")
    known = [*others, *_ALIASES, *pretrained()]
    hint = suggestion(name, known) or f" Give {', '.join(known)}, a member's name or a checkpoint's path."
    if name.replace(",", "").isdecimal():
        hint = f" Did you mean {MAIN}-{name.replace(',', '')}?"
    elif others and "," in name:
        hint = " Repeat --opponent for each one."
    raise InputError(f"Unknown {'opponent' if others else 'checkpoint'} '{name}'.{hint}")


def follow(name: str, run_dir: Path | str | None) -> Iterator[LoadedCheckpoint]:
    """The newest checkpoint, whenever there is a new one, until the run has stopped and its last has been given."""
    if name != "latest":
        raise InputError(f"--watch follows a run's latest checkpoint, not '{name}'. Name the run with --run-dir.")
    run, given, running = RunDirectory.existing(run_dir), -1, True
    while running:
        running = run.is_running()  # asked first, so that the last checkpoint cannot slip past
        if (newest := max(snapshot_steps(run.checkpoint_names()), default=-1)) > given or (given < 0 and not running):
            found = _snapshot("latest", run)
            given = max(newest, found.checkpoint.step)
            yield found
        elif running:
            time.sleep(_POLL_SECONDS)


def _snapshot(name: str, run: RunDirectory, earlier_than: int | None = None) -> LoadedCheckpoint:
    stored = run.checkpoint_names()
    if not (steps := snapshot_steps(stored)):
        raise InputError(f"{run.path} has no checkpoint yet. {_advice(run)}")
    if name in ("best", "nash"):
        return _by_standing(name, run)
    early = earlier(steps, steps[-1] if earlier_than is None else earlier_than)
    if name in _ALIASES:
        member = snapshot_name({"latest": steps[-1], "first": steps[0], "earlier": early}[name])
    else:  # a live member's name stands for its newest
        member = next((snapshot_name(step, name) for step in snapshot_steps(stored, name)[::-1]), name)
    if member not in stored:
        hint = suggestion(name, stored) or " `league standings` lists the members."
        raise InputError(f"{run.path} has no checkpoint {name}.{hint}")
    try:
        return LoadedCheckpoint(run.checkpoint(member), *checkpoints.load(Checkpoint, run.checkpoint(member)))
    except Damaged as error:
        if member not in run.checkpoint_names():
            return _snapshot(name, run, earlier_than)  # a live run has just pruned it
        for previous in map(snapshot_name, steps[-2::-1] if name == "latest" else []):
            with contextlib.suppress(Damaged):
                found = _snapshot(previous, run)
                _logger.warning(f"{error} Using {previous}.")
                return found
        raise


def _by_standing(name: str, run: RunDirectory) -> LoadedCheckpoint:
    table = standings(run)
    if name == "nash" and not table.solvable:
        raise InputError("A Nash mixture needs a zero-sum game between two players. Try `best`.")
    if table.best is None:
        raise InputError(
            f"`{name}` needs two snapshots with {ENOUGH_GAMES} rated games, and {run.path} has fewer. Try `latest`."
        )
    if name == "best":
        return _snapshot(table.best, run)
    parts = [(weight, _snapshot(member, run)) for member, weight in table.mixture.items()]
    return dataclasses.replace(max(parts, key=lambda part: part[0])[1], mixture=parts)


def _advice(run: RunDirectory) -> str:
    return "Try again in a few seconds." if run.is_running() else "Train it with --resume."
