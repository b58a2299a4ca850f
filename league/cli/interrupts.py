"""How the command handles Ctrl-C, SIGTERM, a closed terminal and a closed pipe."""

import contextlib
import errno
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TextIO

from league import signals

_GRACE_SECONDS = 5.0


def end_promptly() -> None:
    """Make each stopping signal raise KeyboardInterrupt, and end the process if that has no effect.

    A game may swallow the exception, or never come back from compiled code to meet it. Child processes follow by
    themselves. A run that is saving holds the signals, and is given all the time that it needs.
    """
    numbers, (reader, writer) = signals.stopping_signals(), os.pipe()
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer, warn_on_full_buffer=False)

    def watch() -> None:
        while os.read(reader, 1)[0] not in numbers:
            pass
        quiet_since = time.monotonic()
        while time.monotonic() - quiet_since < _GRACE_SECONDS:
            time.sleep(0.1)
            if signals.are_held():
                quiet_since = time.monotonic()
        with contextlib.suppress(OSError):
            os.write(2, b"Error: Interrupted.\n")
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Output:
    """Wraps an output stream. Once nobody can read it, text is discarded and SIGHUP is raised, as by a terminal."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO, errno.ECONNRESET):
                raise
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, self._stream.fileno())
            os.close(null)
            signal.raise_signal(signal.SIGHUP)


@contextlib.contextmanager
def ending_well_once_saved() -> Iterator[None]:
    """Once a training run handles the stopping signals itself, treat no signal or failed print as an error."""

    def interrupt(*_: object) -> None:
        if not signals.have_been_held.is_set():
            raise KeyboardInterrupt

    for number in signals.stopping_signals():
        signal.signal(number, interrupt)
    with contextlib.redirect_stdout(_Output(sys.stdout)), contextlib.redirect_stderr(_Output(sys.stderr)):
        yield
        sys.stdout.flush()
