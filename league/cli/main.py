"""The entry point of `league`. Notices go to stderr, and an error becomes one line and an exit status."""

import contextlib
import logging
import sys
from typing import NoReturn

from league.cli import interrupts
from league.cli.commands import app
from league.errors import InputError, LeagueError

_INTERRUPTED = 130  # what typer exits with


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stream = sys.stdout if record.name == "league.plan" else sys.stderr  # a live view replaces both
        print(record.getMessage(), file=stream, flush=True)


def main() -> None:
    logger = logging.getLogger("league")
    logger.addHandler(_Notices())
    logger.setLevel(logging.INFO)
    interrupts.end_promptly()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="league")
    except InputError as error:
        _fail(str(error), 2)
    except LeagueError as error:
        _fail(str(error), 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            _fail("Interrupted.", 1)
        raise


def _fail(message: str, status: int) -> NoReturn:
    with contextlib.suppress(OSError):  # nobody may be reading any more
        print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
