"""The games that a run's evaluators have saved, as frames for the page to step through."""

import base64
import re
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence

from league.dashboard.scenes import scene_of
from league.errors import InputError
from league.eval.extensions import EXTENSIONS
from league.games.records import read_frames
from league.population.members import snapshot_name, snapshot_steps
from league.store import lookup, playable
from league.store.directory import RunDirectory

_MAX_BYTES = 20_000_000
_OWN_FORMATS = {each.record_suffix: each for each in EXTENSIONS}  # other games are saved as text or as a GIF


def saved_games(run: RunDirectory) -> list[dict[str, str]]:
    """Return each game's name, and a label that says who played which seat."""
    return [{"name": name, "label": _label(path)} for name, path in _paths(run).items()]


def replay(run: RunDirectory, name: str, game: str | None, network: str | None) -> dict[str, Any]:
    """Return a saved game's frames, and its file. The nearest snapshot comments on a record in a game's own format."""
    path = _paths(run).get(name)
    if not (path and path.is_file() and path.stat().st_size <= _MAX_BYTES):
        raise InputError(f"The run no longer has the game {name}.")
    frames: list[dict[str, Any]]
    if path.suffix == ".txt":
        heading, texts = read_frames(path.read_text("utf-8", "replace"))
        frames = [{"caption": f"{label}.", **scene_of(text)} for label, text in texts]
        if frames and (returns := re.search(r"^returns: (.*)", heading, re.MULTILINE)):
            frames[-1]["caption"] += f" The game is over, with returns of {returns[1]}."
    elif path.suffix == ".gif":
        with Image.open(path, formats=["GIF"]) as gif:
            heading, frames = "", [scene_of(each.convert("RGB")) for each in ImageSequence.Iterator(gif)]
    else:
        nearest = min(snapshot_steps(run.checkpoint_names()), key=lambda step: abs(step - _step(path)), default=0)
        judge = lookup.checkpoint(snapshot_name(nearest), run.path)
        advisors = playable.advisors_of(judge, playable.game_of(judge, game), network, simulations=0)
        heading, frames = _OWN_FORMATS[path.suffix].replay(path, advisors.draw(0))
        heading += f" Judged by {judge.path.stem}."
    return {"heading": heading, "frames": frames, "file": as_file(_label(path) + path.suffix, path.read_bytes())}


def as_file(name: str, content: bytes) -> dict[str, str]:
    """Return a file for the page to offer as a download."""
    return {"name": re.sub(r"[^\w.]+", "-", name), "base64": base64.b64encode(content).decode()}


def _paths(run: RunDirectory) -> dict[str, Path]:
    """Return the run's saved games by name, newest first. A link that leads out of the run is left out."""
    paths = sorted(sorted(run.games.glob("step-*/*")), key=lambda path: path.parent.name, reverse=True)
    return {
        f"{path.parent.name}/{path.name}": path
        for path in paths
        if path.suffix in (".txt", ".gif", *_OWN_FORMATS) and path.resolve().is_relative_to(run.path.resolve())
    }


def _step(path: Path) -> int:
    return int("0" + re.sub("[^0-9]", "", path.parent.name))


def _label(path: Path) -> str:
    opponent, found, seat = path.stem.rpartition("-as-")
    played = f"as {seat}" + ("" if opponent == "none" else f" against {opponent}") if found else path.stem
    return f"{snapshot_name(_step(path))} {played}"
