"""Finds and reads files of recorded games: league's plain format, and a game's own."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import charset_normalizer
import numpy as np

from league.errors import InputError
from league.factories import short_name
from league.games.protocol import Episode, Game, GameSpec
from league.games.records import read_frames

MAX_BYTES = 50_000_000  # in one file


def find_files(paths: Sequence[str], game: Game) -> list[Path]:
    """Return each named file once, and the records at any depth in the named folders, less hidden ones."""
    suffixes, files = {".txt", ".gif", ".sgf", game.record_suffix}, []
    for path in (Path(each).expanduser() for each in paths):
        if not path.exists():
            raise InputError(f"--records names {path}, which does not exist.")
        found = (each for each in sorted(path.rglob("*")) if each.suffix.lower() in suffixes and not each.is_dir())
        shown = [each for each in found if not any(part.startswith(".") for part in each.relative_to(path).parts)]
        files += shown if path.is_dir() else [path]
    return list({each.resolve(): each for each in files}.values())


def read_episodes(path: Path, game: Game) -> Iterator[tuple[str, Episode | ValueError]]:
    """Yield a name for each game in a file, with the game or the reason that it cannot be used."""
    try:
        found = list(_read(path, game))
    except (OSError, ValueError) as error:
        found = [ValueError(getattr(error, "strerror", None) or error)]
    for number, each in enumerate(found, 1):
        yield f"{path}, game {number}" if len(found) > 1 else str(path), each


def _read(path: Path, game: Game) -> Iterator[Episode | ValueError]:
    if not path.is_file():  # a pipe could keep us waiting
        raise ValueError("it is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is over {MAX_BYTES // 10**6} MB")
    content, suffix = path.read_bytes(), path.suffix.lower()
    if suffix == game.record_suffix:
        yield from game.episodes(content)
        return
    if suffix == ".gif":
        from PIL import Image

        with Image.open(io.BytesIO(content), formats=["GIF"]) as gif:
            content = gif.info.get("comment", b"")
    text = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    heading = read_frames("\n".join(line.rstrip() for line in str(text or "").splitlines()) + "\n")[0]
    blocks = [each for each in heading.split("\n\n") if re.search(r"^\s*actions\s*:", each, re.MULTILINE | re.I)]
    if not blocks:
        raise ValueError(f"it has no line that begins with `actions:`, so it is no record of {game.spec.name}")
    for block in blocks:
        try:
            yield _episode(block, game.spec)
        except ValueError as error:
            yield error


def _episode(block: str, spec: GameSpec) -> Episode:
    """A first line that is no field names the game. Where a key repeats, as a seat's name may, the last counts."""
    keys = {"seed", "actions", "returns", "resigned", *(seat.lower() for seat in spec.seats)}
    lines = [line.strip() for line in block.strip().splitlines()]
    pairs = [(key.strip().lower(), value.strip()) for key, _, value in (line.partition(":") for line in lines)]
    if pairs[0][0] not in keys and short_name(spec.name) not in (short_name(lines[0]), f"openspiel:{lines[0]}"):
        raise ValueError(f"it begins with {lines[0][:60]!r}, and not a field or {spec.name}")
    fields = dict(pairs)
    actions, returns = (_numbers(fields.get(key, ""), key) for key in ("actions", "returns"))
    if not re.fullmatch(r"\d{1,18}", seed := fields.get("seed", "0")):
        raise ValueError("its seed is not a whole number")
    if not len(actions) or actions.shape[1:] != spec.action_shape or (spec.is_discrete and (actions % 1).any()):
        each = "a whole number" if spec.is_discrete else f"a list of {spec.action_shape[0]} numbers"
        raise ValueError(f"its actions should be a list in which each is {each}")
    if returns.shape not in ((0,), (len(spec.seats),)):
        raise ValueError(f"its returns should be one number for each of {len(spec.seats)} seats")
    if (resigned := fields.get("resigned")) not in (None, *spec.seats):
        raise ValueError(f"`resigned` should be one of {', '.join(spec.seats)}")
    players = [fields.get(seat.lower(), "") for seat in spec.seats]
    loser = None if resigned is None else spec.seats.index(resigned)
    return Episode(actions.tolist(), players, int(seed), returns.tolist(), loser)


def _numbers(text: str, key: str) -> np.ndarray:
    """Read a list as JSON or as Python prints it. The outer brackets may be left out."""
    text = re.sub(r",\s*(?=\]|$)", "", text.replace("(", "[").replace(")", "]"))
    try:
        numbers = np.array(json.loads(text if text.startswith("[") else f"[{text}]"), np.float64)
    except (ValueError, TypeError, RecursionError, OverflowError):
        raise ValueError(f"its {key} are not a list of numbers with commas between them") from None
    if not np.isfinite(numbers).all():
        raise ValueError(f"its {key} are not all finite")
    return numbers
