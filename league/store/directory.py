"""The run directory: what is where, and who may write it."""

import contextlib
import importlib.metadata
import itertools
import logging
import platform
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from league.config.settings import Settings
from league.errors import Damaged, InputError
from league.factories import short_name
from league.store import lock
from league.store.checkpoints import SUFFIX
from league.store.files import PARTIAL, Stored, parse_stored, write_atomically
from league.store.status import Status

_logger = logging.getLogger("league")
RUNS = Path("runs")
_SEED = "seed-"
_SAMPLED_STEPS_KEPT = 20
_LIBRARIES = {
    "selfplay-league",
    "msgpack",
    "neptune",
    "numba",
    "numpy",
    "open_spiel",
    "gymnasium",
    "pettingzoo",
    "pyzmq",
    "safetensors",
    "torch",
}


class Start(BaseModel):
    """One `league train` on a run."""

    time: str
    step: int
    cpus: int
    settings: Settings  # as resolved for that machine
    versions: dict[str, str]


class Manifest(Stored):
    id: str
    settings: Settings  # what `--resume` starts from; those that follow the machine are still 0
    starts: list[Start]


class RunDirectory:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = path / "run.json"
        self.state = path / f"state{SUFFIX}"
        self.previous_state = path / f"previous-state{SUFFIX}"
        self.learner_files = path / "learner-states"
        self.checkpoints = path / "checkpoints"
        self.metrics = path / "metrics.jsonl"
        self.report = path / "report.html"
        self.games = path / "games"
        self.logs = path / "logs"
        self._status = path / "status.json"
        self._lock = path / ".lock"

    @classmethod
    def create(cls, game: str) -> Self:
        """A new, empty directory under ./runs, which no run that starts at the same moment can share."""
        return cls(new_folder(RUNS / (_folder_prefix(game) + time.strftime("%Y%m%d-%H%M%S"))))

    @classmethod
    def of_seed(cls, folder: Path, seed: int) -> Self:
        """Return one of the runs that `--seeds` makes in a folder."""
        return cls(folder / f"{_SEED}{seed}")

    @classmethod
    def of_seeds(cls, folder: Path) -> list[Self]:
        """Return the runs that `--seeds` has made in a folder, in the order of their seeds."""
        folders = (manifest.parent for manifest in folder.glob(f"{_SEED}*/run.json"))
        return [cls(path) for path in sorted(folders, key=lambda path: (len(path.name), path.name))]

    @property
    def is_a_seed(self) -> bool:
        return self.path.absolute().name.startswith(_SEED)

    @property
    def name(self) -> str:
        """The folder's name, with that of the folder above if this is one of several seeds."""
        path = self.path.absolute()
        return f"{path.parent.name}/{path.name}" if self.is_a_seed else path.name

    @classmethod
    def newest(cls, game: str | None = None) -> Self | None:
        """Return the run under ./runs that was started last. With a game, return that game's last single run."""
        manifests = [*RUNS.glob("*/run.json"), *([] if game else RUNS.glob(f"*/{_SEED}*/run.json"))]
        manifests.sort(key=lambda path: path.stat().st_mtime_ns, reverse=True)
        runs = (cls(manifest.parent) for manifest in manifests)
        return next((run for run in runs if game is None or run._is_of(game)), None)

    def _is_of(self, game: str) -> bool:
        """A run that cannot be read is passed over, unless its status or its name says that it is the one wanted."""
        try:
            return self.read_manifest().settings.game == game
        except (InputError, OSError) as error:
            seems_so = self.path.name.startswith(_folder_prefix(game))
            with contextlib.suppress(InputError, OSError):
                seems_so = self._stored_status().game == game
            if seems_so:
                raise
            _logger.warning(f"Passing over {self.path}: {error}")
            return False

    @classmethod
    def existing(cls, path: Path | str | None) -> Self:
        run = cls.newest() if path is None else cls(Path(path).expanduser())
        if run is None:
            raise InputError(
                "There is no run under ./runs. Start one with `league train --game go9`, or give --run-dir. "
                "`league play --checkpoint pretrained:go9` needs no run."
            )
        if not run.manifest.is_file():
            near = [*sorted(run.path.glob("*/run.json"))[-1:], *run.path.parent.glob("run.json")]
            hint = f" Did you mean {near[0].parent}?" if near else ""
            raise InputError(f"{run.path} is not a run directory: it has no run.json.{hint}")
        return run

    def read_manifest(self) -> Manifest:
        return parse_stored(Manifest, self.manifest.read_bytes(), self.manifest)

    def check_unused(self) -> None:
        if self.manifest.exists():
            raise InputError(
                f"{self.path} already holds a run. Add --resume to continue it, or choose another --run-dir."
            )
        for taken in (
            self.state,
            self.learner_files,
            self.checkpoints,
            self.metrics,
            self.report,
            self.games,
            self._status,
        ):
            if taken.exists():
                raise InputError(f"{taken} exists, and a new run would write over it. Choose another --run-dir.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the one writer."""
        with contextlib.ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(lock.holding(self._lock))
            except lock.InUse:
                raise InputError(f"{self.path} is in use by a run that is still going.") from None
            except OSError as error:
                raise InputError(f"Cannot use {self.path} as a run directory: {error.strerror}.") from None
            yield

    def record_start(self, settings: Settings, for_machine: Settings, step: int, cpus: int) -> Manifest:
        old = self.read_manifest() if self.manifest.exists() else None
        start = Start(
            time=time.strftime("%Y-%m-%dT%H:%M:%S%z"),
            step=step,
            cpus=cpus,
            settings=for_machine,
            versions={"python": platform.python_version(), **dict(_library_versions())},
        )
        manifest = Manifest(
            id=old.id if old else uuid.uuid4().hex, settings=settings, starts=[*(old.starts if old else []), start]
        )
        write_atomically(self.manifest, manifest.model_dump_json(indent=2).encode())
        self.checkpoints.mkdir(exist_ok=True)
        self.learner_files.mkdir(exist_ok=True)
        return manifest

    def checkpoint(self, name: str) -> Path:
        return self.checkpoints / f"{name}{SUFFIX}"

    def learner_file(self, number: int) -> Path:
        return self.learner_files / f"{number}{SUFFIX}"

    def learner_file_numbers(self) -> set[int]:
        """Return the numbers in use, with those of files that a killed writer left half done."""
        stems = (path.name.partition(".")[0] for path in self.learner_files.iterdir())
        return {int(stem) for stem in stems if stem.isdecimal()}

    def delete_learner_file(self, number: int) -> None:
        for path in self.learner_files.glob(f"{number}{SUFFIX}*"):
            path.unlink(missing_ok=True)

    def checkpoint_names(self) -> list[str]:
        """A folder that cannot be listed raises. `glob` would call it empty, and its members would be dropped."""
        try:
            return [path.stem for path in self.checkpoints.iterdir() if path.suffix == SUFFIX]
        except FileNotFoundError:
            return []

    def delete_checkpoints(self, names: Collection[str]) -> None:
        """Whatever a killed writer left half done goes too."""
        for path in [*map(self.checkpoint, names), *self.checkpoints.glob(f"*{PARTIAL}")]:
            path.unlink(missing_ok=True)

    def save_games(self, step: int, records: Mapping[str, bytes]) -> None:
        folder = self.games / f"step-{step:09d}"
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in records.items():
            write_atomically(folder / Path(name).name, content, durable=False)
        for old in sorted(self.games.glob("step-*"))[:-_SAMPLED_STEPS_KEPT]:
            shutil.rmtree(old)

    def delete_games_after(self, step: int) -> None:
        for folder in self.games.glob("step-*"):
            if folder.name > f"step-{step:09d}":
                shutil.rmtree(folder)

    def write_status(self, status: Status) -> None:
        write_atomically(self._status, status.model_dump_json().encode(), durable=status.state == "stopped")

    def read_status(self) -> Status:
        """The lock says whether the run is alive, since a killed run cannot."""
        was_running = self.is_running()  # asked on both sides, since the run may start or end in between
        status = self.written_status().model_copy(update={"run_dir": str(self.path)})
        if was_running or self.is_running():
            return status.model_copy(update={"state": "running", "outcome": "running", "cause": None})
        changes: dict[str, object] = {"state": "stopped", "workers": []}
        if status.state == "running":
            changes |= {"outcome": "killed", "cause": "it ended with no chance to save, as by kill -9 or a power cut"}
        elif status.outcome == "running":  # format 1 recorded no outcome
            changes["outcome"] = "finished" if status.budget_used >= 1 else "interrupted"
        return status.model_copy(update=changes)

    def written_status(self) -> Status:
        """Return what the run last said of itself. A live status is not synced, so a power cut can leave it empty."""
        try:
            return self._stored_status()
        except (FileNotFoundError, Damaged):
            return Status(state="running", run_dir=str(self.path), game=self.read_manifest().settings.game)

    def _stored_status(self) -> Status:
        return parse_stored(Status, self._status.read_bytes(), self._status)

    def is_running(self) -> bool:
        return lock.is_held(self._lock)


def _folder_prefix(game: str) -> str:
    return re.sub(r"\W+", "_", short_name(game)) + "-"


def new_folder(path: Path) -> Path:
    """Make `path`, or else `path-2`, `path-3` and so on."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            folder = path if number == 1 else path.with_name(f"{path.name}-{number}")
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from None
    return folder


def _library_versions() -> Iterator[tuple[str, str]]:
    for name in sorted(_LIBRARIES):
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            yield name, importlib.metadata.version(name)
