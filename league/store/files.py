"""Writes that survive a kill, and reads that check a format's version."""

import errno
import itertools
import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from league.errors import Damaged, InputError

FORMAT = 7  # of a run directory and every file in it, checkpoints included
PARTIAL = ".partial"


class Stored(BaseModel):
    format: int = FORMAT


S = TypeVar("S", bound=Stored)


def write_atomically(path: Path, content: bytes, durable: bool = True) -> None:
    """A reader sees the old file or the new one, whole. If `durable`, that holds after a power cut too."""
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
        if durable:
            _sync_folder(path.parent)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # a file system that cannot sync a folder
            raise
    finally:
        os.close(descriptor)


def parse_stored(kind: type[S], text: str | bytes, path: Path) -> S:
    try:
        version = json.loads(text)["format"]
        if version > FORMAT:
            raise InputError(f"{path} has format {version}, and this league reads up to {FORMAT}. Upgrade league.")
        return kind.model_validate_json(text).model_copy(update={"format": FORMAT})  # as it would be written now
    except ValidationError as error:
        first = error.errors()[0]
        raise Damaged(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, TypeError, KeyError):
        raise Damaged(f"{path} is damaged, or was not written by league.") from None


def output_path(chosen: Path | str | None, usual: Path, flag: str = "--out") -> Path:
    """A file that does not exist yet: the one chosen, or else the usual one, numbered if that is taken."""
    numbered = (usual.with_stem(f"{usual.stem}-{number}") for number in itertools.count(2))
    free = (each for each in itertools.chain([usual], numbered) if not each.exists())
    path = Path(chosen).expanduser() if chosen else next(free)
    if path.exists():
        raise InputError(f"{path} exists, and is not written over. Choose another {flag}.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is missing or read-only. Choose another {flag}.")
    return path
