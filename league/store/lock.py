"""The lock that gives a run directory one writer, and tells readers whether that writer is alive.

It is `flock`, which the system releases however the writer ends. Some cluster file systems have no `flock`. There the
writer keeps touching a marker file, and a marker that has stopped changing was left by a dead machine.
"""

import contextlib
import errno
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP}
_READER_SECONDS = 1.0  # at most, for which a reader holds the lock
_POLL_SECONDS = 0.05
HEARTBEAT_SECONDS, STALE_SECONDS = 1.0, 20.0


class InUse(Exception):
    """Another writer has the lock."""


@contextlib.contextmanager
def holding(path: Path) -> Iterator[None]:
    with path.open("a") as file:
        deadline, held = time.monotonic() + _READER_SECONDS, _flock(file.fileno(), fcntl.LOCK_EX)
        while held is False:
            if time.monotonic() > deadline:
                raise InUse
            time.sleep(_POLL_SECONDS)
            held = _flock(file.fileno(), fcntl.LOCK_EX)
        with contextlib.nullcontext() if held else _beating(_marker(path)):
            yield


def is_held(path: Path) -> bool:
    with contextlib.suppress(FileNotFoundError), path.open() as file:
        if (free := _flock(file.fileno(), fcntl.LOCK_SH)) is not None:
            return not free
        return time.time() - _last_beat(_marker(path)) < STALE_SECONDS
    return False


def _flock(descriptor: int, mode: int) -> bool | None:
    """Return whether the lock was taken, or None if this file system has no such locks."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno in _NO_FLOCK:
            return None
        raise
    return True


def _marker(path: Path) -> Path:
    return path.with_name(path.name + "-heartbeat")


def _last_beat(marker: Path) -> float:
    with marker.open() as file:  # opening it makes a network file system drop what it has cached
        return os.fstat(file.fileno()).st_mtime


@contextlib.contextmanager
def _beating(marker: Path) -> Iterator[None]:
    """Hold the marker. An old one is watched and not dated, since two machines' clocks may differ."""
    with contextlib.suppress(FileNotFoundError):
        first, deadline = _last_beat(marker), time.monotonic() + STALE_SECONDS
        while time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            if _last_beat(marker) != first:
                raise InUse
        marker.unlink()
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        raise InUse from None
    released = threading.Event()

    def beat() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with contextlib.suppress(OSError):  # the next one may get through
                os.utime(marker)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        released.set()
        marker.unlink(missing_ok=True)
