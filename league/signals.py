"""Defers Ctrl-C, SIGTERM and SIGHUP while there is work to save."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_CAUSES = {
    signal.SIGINT: "Ctrl-C",
    signal.SIGTERM: "SIGTERM",
    signal.SIGHUP: "its terminal or its output was closed",
}
have_been_held = threading.Event()  # set once a run has deferred signals; only the next of several seeds clears it


class StopRequest:
    """Records a deferred signal or error. Calling the object returns whether this process has been asked to stop."""

    def __init__(self) -> None:
        self._signal: signal.Signals | None = None
        self._error: BaseException | None = None

    def __call__(self) -> bool:
        return self.cause is not None

    @property
    def cause(self) -> str | None:
        """Why the process should stop, in words for the user, or None."""
        if self._signal:
            return _CAUSES[self._signal]
        return None if self._error is None else f"its caller raised {type(self._error).__name__}"

    def note(self, number: int, frame: object) -> None:
        """Handle a signal by recording it. Only the first signal is kept."""
        self._signal = self._signal or signal.Signals(number)

    @contextlib.contextmanager
    def holding_errors(self) -> Iterator[None]:
        """Turn an exception in the block into a request to stop. `let_act` raises the exception later."""
        try:
            yield
        except BaseException as error:
            self._error = self._error or error

    def let_act(self) -> None:
        """Deliver the deferred signal or error. Call this after the work is saved and `stop_signals` has exited."""
        if self._signal:
            if signal.getsignal(self._signal) == signal.SIG_IGN:  # as Ctrl-C is in a shell script's background job
                raise KeyboardInterrupt
            signal.raise_signal(self._signal)
        if self._error:
            raise self._error


def stopping_signals() -> list[signal.Signals]:
    """Return the signals that stop a run. SIGHUP is left out if it is ignored, as under nohup."""
    return [each for each in _CAUSES if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN]


@contextlib.contextmanager
def stop_signals() -> Iterator[StopRequest]:
    """Turn the stopping signals into a request, which a loop can poll between messages.

    Only the main thread can install handlers. On other threads, signals keep their usual effect.
    """
    request = StopRequest()
    numbers = stopping_signals() if threading.current_thread() is threading.main_thread() else []
    before = {number: signal.signal(number, request.note) for number in numbers}
    have_been_held.set()
    try:
        yield request
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def are_held() -> bool:
    """Return whether `stop_signals` is deferring signals now."""
    return isinstance(getattr(signal.getsignal(signal.SIGTERM), "__self__", None), StopRequest)
