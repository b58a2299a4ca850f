"""Saves games as files in a user's folder."""

import re
from collections.abc import Iterable
from pathlib import Path

from league.errors import InputError
from league.eval.results import Match


def folder_for_games(name: Path | str) -> Path:
    """Create the folder if it is missing. Raises InputError if that fails."""
    folder = Path(name).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot save games in {folder}: {error.strerror}.") from None
    return folder


def save_match(match: Match, folder: Path) -> None:
    save_files(((f"{match.player}-vs-{name}", content) for name, content in match.records()), folder)


def save_files(games: Iterable[tuple[str, bytes]], folder: Path) -> list[Path]:
    """Write each game to a numbered file. Numbers continue from the folder's highest, so no game is overwritten."""
    taken = (re.match(r"(\d+)-", path.name) for path in folder.iterdir())
    first, paths = 1 + max((int(number[1]) for number in taken if number), default=0), []
    for number, (name, content) in enumerate(games, first):
        paths.append(folder / f"{number:04d}-{name}")
        with paths[-1].open("xb") as file:
            file.write(content)
    return paths
