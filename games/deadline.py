"""A time limit on playing a game, which holds even if one of the game's calls never returns."""

import contextlib
import signal
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType

from league.factories import is_debugging

_GRACE_SECONDS = 2.0  # the most extra time for a call that is under way at the deadline
_POLL_SECONDS = 0.1
_SIGNAL = signal.SIGURG  # games may use SIGALRM themselves, and a late SIGURG is harmless


class _Stuck(BaseException):
    """Interrupts a call that is stuck. It is not an Exception, which a game might catch."""


class Deadline:
    """A time limit that starts when the object is made."""

    def __init__(self, seconds: float, load: float = 1.0) -> None:
        """Time spent waiting for a core does not count, as long as at most `load` processes share the core."""
        self._began = time.monotonic()
        self._cpu_before = time.process_time()
        self._seconds = seconds
        self._load = load
        self.stuck_in: str | None = None  # the line that was interrupted, if one had to be

    def has_passed(self, share: float = 1.0) -> bool:
        """Return whether this share of the time has been spent."""
        return self._spent() > share * self._seconds

    def _spent(self) -> float:
        wall = time.monotonic() - self._began
        cpu = time.process_time() - self._cpu_before
        return max(min(wall, cpu), wall - (self._load - 1) * cpu)

    @contextlib.contextmanager
    def enforced(self) -> Iterator[None]:
        """Leave the block, with no exception, if it is still running a short while after the deadline.

        Only the main thread can be interrupted. On any other thread, the block has to poll `has_passed`.
        """
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        done = threading.Event()
        main = threading.get_ident()

        def interrupt(number: int, frame: FrameType | None) -> None:
            if is_debugging(frame):
                done.set()
            stack = traceback.extract_stack(frame)
            # An import that is cut short would leave its package broken for the rest of the process.
            if not done.is_set() and not any(each.filename.startswith("<frozen importlib") for each in stack[depth:]):
                self.stuck_in = f"{stack[-1].name}() at {stack[-1].filename}:{stack[-1].lineno}"
                raise _Stuck

        def watch() -> None:
            while not done.wait(_POLL_SECONDS):
                if self._spent() > self._seconds + min(self._seconds, _GRACE_SECONDS):
                    signal.pthread_kill(main, _SIGNAL)

        depth = len(traceback.extract_stack()) - 2  # the frames of the block's caller
        before = signal.signal(_SIGNAL, interrupt)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except _Stuck:
            pass
        finally:
            done.set()
            signal.signal(_SIGNAL, before or signal.SIG_DFL)
