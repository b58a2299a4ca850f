"""Finds engines' programs. It imports nothing of Go's, so that `league doctor` compiles nothing."""

import shutil


def find_engine(name: str) -> str | None:
    """Return the path of a program, or None if it is not installed."""
    return shutil.which(name) or shutil.which(name, path="/usr/games")  # Debian's place, which PATH may lack
