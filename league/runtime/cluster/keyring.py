"""Where a run's keys are kept: in the user's own state folder, since a run's folder is what people zip and share."""

import contextlib
import hashlib
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from league.errors import InputError
from league.store.directory import RunDirectory
from league.transport.keys import Key, is_private

_logger = logging.getLogger("league")
_ENDS = ("server", "worker")


@dataclass(frozen=True, slots=True)
class KeyFolder:
    """A folder that may hold a `server.key` and a `worker.key`."""

    path: Path

    @classmethod
    def of(cls, run: RunDirectory) -> Self:
        """It is named by the run's id, so the run may move. An id may come from anyone, and must not be a path."""
        name = run.read_manifest().id
        if not re.fullmatch("[0-9a-f]{32}", name):
            name = hashlib.sha256(name.encode()).hexdigest()
        state = Path(os.environ.get("XDG_STATE_HOME", ""))
        return cls((state if state.is_absolute() else Path.home() / ".local/state") / "league/keys" / name)

    def file(self, end: str) -> Path:
        return self.path / f"{end}.key"

    def read(self) -> tuple[Key, Key] | None:
        """The server's key and the workers', unless one is missing or could have been read by another user."""
        with contextlib.suppress(PermissionError):
            if all(is_private(self.file(end)) for end in _ENDS):
                return Key.read(self.file("server"), "server"), Key.read(self.file("worker"), "worker")
        return None

    def write(self, keys: tuple[Key, Key]) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            for key in keys:
                key.write(self.file(key.end))
        except OSError as error:
            raise InputError(
                f"Cannot keep the run's keys in {self.path}: {error.strerror}. "
                "Set XDG_STATE_HOME to a folder of your own."
            ) from None


def keys_of(run: RunDirectory) -> tuple[Key, Key]:
    """The server's key and the workers'. A run keeps them, so that its workers find it again once it resumes."""
    move_keys_out(run)
    if keys := (folder := KeyFolder.of(run)).read():
        return keys
    folder.write(keys := Key.pair())
    if len(run.read_manifest().starts) > 1:
        _logger.warning(f"{folder.path} had no private pair of keys, so workers need the new worker.key.")
    return keys


def move_keys_out(run: RunDirectory) -> None:
    """Leave no key in the run's folder, where format 1 kept them.

    They are kept only if they are private, and never in place of the user's own, since the run may be a stranger's.
    """
    inside, found = KeyFolder(run.path), []
    for end in _ENDS:
        with contextlib.suppress(InputError):  # it is missing, or is some other program's file
            found.append(Key.read(inside.file(end), end))
    if not found:
        return
    folder = KeyFolder.of(run)
    try:
        if len(found) == len(_ENDS) and (keys := inside.read()) and not folder.read():
            folder.write(keys)
        for key in found:
            inside.file(key.end).unlink()
    except InputError as error:
        _logger.warning(f"{error} Until then, do not share {run.path}, which still holds them.")
    else:
        _logger.info(f"Took the keys out of {run.path}, so that it can be shared. Its keys belong in {folder.path}.")


def read_worker_key(path: Path) -> Key:
    """What `--key` names: a key's file, or a run of this user's, by its folder or as `RUN/worker.key`."""
    run = RunDirectory(path.parent if path.name == "worker.key" and not path.exists() else path)
    return Key.read(KeyFolder.of(run).file("worker") if run.manifest.is_file() else path, "worker")
