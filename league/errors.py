"""The errors that a user is expected to meet. The command prints them without a traceback."""

import difflib
from collections.abc import Iterable


class LeagueError(Exception):
    """Something went wrong that the message explains. The command exits with status 1."""


class InputError(LeagueError):
    """A bad argument, setting or file. The command exits with status 2."""


class Damaged(InputError):
    """A stored file is corrupt."""


class Missing(Damaged):
    """A stored file does not exist. A file that only failed to read this time is neither missing nor damaged."""


class GameError(LeagueError):
    """A game broke the protocol, for example by paying a reward of NaN."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return ' Did you mean ...?' with the known words nearest to `word`, or nothing if none is near."""
    spellings = {each.lower(): each for each in known}
    near = [spellings[each] for each in difflib.get_close_matches(word.lower(), spellings, n=3)]
    return f" Did you mean {' or '.join(near)}?" if near else ""


def check_number(flag: str, value: object, low: float, high: float, whole: bool = False) -> None:
    """Raise InputError, naming the flag, unless the value is a number from `low` to `high`."""
    if not (isinstance(value, int | float) and (isinstance(value, int) or not whole) and low <= value <= high):
        raise InputError(
            f"{flag} must be {'a whole number' if whole else 'a number'} from {low:,} to {high:,}, not {value!r}."
        )


def parse_whole_number(text: str, low: int, high: int, rule: str) -> int:
    """Return the number from `low` to `high` that the text spells, or raise an InputError that begins with `rule`."""
    if not (text.isdecimal() and len(text) < 10 and low <= int(text) <= high):
        raise InputError(f"{rule} from {low} to {high:,}, not '{text}'.")
    return int(text)
