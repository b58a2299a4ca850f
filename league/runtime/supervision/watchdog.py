"""Noticing that one call into a game, or into a user's bot, has not returned.

A thread samples the other threads' stacks, so playing pays nothing for it. A slow game makes new calls, and is left
alone. A worker that waits for a message is in no such call.
"""

import contextlib
import faulthandler
import logging
import re
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Iterator
from pathlib import Path
from types import FrameType

import league.eval
import league.games
import league.transport
from league.errors import GameError
from league.factories import is_debugging

_logger = logging.getLogger("league")
_SAMPLE_SECONDS = 0.25
_NOTICE_SECONDS = 10.0
_SUSPENSION_SECONDS = 2.0  # A longer gap between samples means that Ctrl-Z or a debugger stopped the whole process.
_CALL_SHARE, _START_SHARE = 0.1, 0.5  # of run.stall_seconds: for a move, and for an import or a constructor
_OURS = tuple(f"{each.__path__[0]}/" for each in (league, league.eval, league.games, league.transport))
_CALLERS = re.compile(r"league\.(games\.(?!go\.).*|eval\.bots|factories)")  # Our own rules may be compiling.
_FRAME = re.compile(r'^  File "(.*)", line \d+,? in .*', re.MULTILINE)


class _Calls:
    """The calls into a game that were open at the last sample. A call is known by the frames on its two sides."""

    def __init__(self, stall_seconds: float, patience: int = 1) -> None:
        self.usual_limit = stall_seconds * min(_START_SHARE, _CALL_SHARE * patience)
        self._start_limit = stall_seconds * _START_SHARE
        self._began: dict[tuple[FrameType, FrameType], float] = {}

    def sample(self) -> Iterator[tuple[float, float, FrameType]]:
        """Yield each open call's age in seconds, its limit, and its innermost frame."""
        now, before, self._began = time.monotonic(), self._began, {}
        for innermost in sys._current_frames().values():
            stack = [frame for frame, _ in traceback.walk_stack(innermost)]
            if is_debugging(innermost):
                continue
            depth = next((depth for depth, frame in enumerate(stack) if _is_ours(frame.f_code.co_filename)), None)
            if depth is not None and _CALLERS.fullmatch(stack[depth].f_globals.get("__name__", "")):
                call = stack[depth], stack[max(0, depth - 1)]
                self._began[call] = before.get(call, now)
                is_start = any(frame.f_code.co_name in ("__init__", "<module>") for frame in stack[:depth])
                yield now - self._began[call], self._start_limit if is_start else self.usual_limit, innermost


def end_worker_if_hung(stall_seconds: float, restarts: int) -> None:
    """Make this worker print its stacks and exit once a call passes its limit, which grows with each restart.

    The timer is faulthandler's, which needs no interpreter lock. So it also fires when compiled code keeps that lock,
    and the sampling thread can no longer put it off.
    """
    calls = _Calls(stall_seconds, patience=1 + restarts)

    def watch() -> None:
        while True:
            left = min((limit - age for age, limit, _ in calls.sample()), default=calls.usual_limit)
            if left > 0:
                faulthandler.dump_traceback_later(left + 2 * _SAMPLE_SECONDS, exit=True, file=sys.__stderr__ or 2)
            time.sleep(_SAMPLE_SECONDS)

    threading.Thread(target=watch, daemon=True).start()


def stack_of_hang(output: str) -> str | None:
    """Return the user's part of the stacks that a hung worker printed, or None if this is not such a worker's."""
    _, *dumps = re.split(r"Timeout \([\d:.]+\)!\n", output)
    return _users_frames(dumps[-1], innermost_first=True) if dumps else None


@contextlib.contextmanager
def failing_if_hung(stall_seconds: float) -> Iterator[None]:
    """In the user's own process: say where a game is stuck, and raise GameError there once it passes its limit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    done, faults = threading.Event(), list[str]()

    def watch() -> None:
        calls, sampled_at, has_told = _Calls(stall_seconds), time.monotonic(), False
        while not done.wait(_SAMPLE_SECONDS):
            if time.monotonic() - sampled_at > _SUSPENSION_SECONDS:
                calls = _Calls(stall_seconds)
            sampled_at = time.monotonic()
            for age, limit, frame in calls.sample():
                if age > limit:
                    faults.append(f"The game has hung: {_stuck(age, frame)}\nIf it is slow, raise run.stall_seconds.")
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
                    return
                if age > _NOTICE_SECONDS and not has_told:
                    has_told = True
                    _logger.warning(f"Still waiting for the game: {_stuck(age, frame)}")

    def fail(*_: object) -> None:
        if faults:
            raise GameError(faults[0])

    before, thread = signal.signal(signal.SIGUSR1, fail), threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        signal.signal(signal.SIGUSR1, before)


def _stuck(seconds: float, frame: FrameType) -> str:
    stack = _users_frames("".join(traceback.format_stack(frame)), innermost_first=False)
    return f"one call has not returned in {seconds:.0f} s.\n{stack}"


def _users_frames(stacks: str, innermost_first: bool) -> str:
    """Keep the frames that are neither ours nor Python's, innermost last. Compiled code leaves only ours to show."""
    frames = list(_FRAME.finditer(stacks))[:: -1 if innermost_first else 1]
    frames = [each for each in frames if not _is_pythons(each[1]) and each[1] != __file__]
    first = next((number for number, each in enumerate(frames) if _is_ours(each[1])), 0)
    theirs = [each for each in frames[first:] if not _is_ours(each[1]) and "typer" not in Path(each[1]).parts]
    return "\n".join(each[0] for each in theirs or frames[-1:])


def _is_ours(filename: str) -> bool:
    return filename.startswith(_OURS)


def _is_pythons(filename: str) -> bool:
    in_library = filename.startswith(sysconfig.get_path("stdlib")) and "-packages" not in filename
    return in_library or filename.startswith("<frozen ")
