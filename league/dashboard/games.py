"""Games on the page: those that a run has saved, and one that a person plays."""

import base64
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence
from pydantic import BaseModel, Field

from league.errors import InputError
from league.eval.advisor import Advisors
from league.eval.go.table import replay, table_class
from league.games.records import read_frames
from league.inference import loading, lookup
from league.population.members import is_member, snapshot_name, snapshot_steps
from league.run.directory import RunDirectory

_MAX_SIMULATIONS = 5000
_MAX_BYTES = 20_000_000


class Move(BaseModel):
    """A whole game so far, since the server keeps none."""

    run: str
    member: str
    seat: int = Field(ge=0)
    seed: int = Field(ge=0, lt=2**31)
    simulations: int = Field(ge=0, le=_MAX_SIMULATIONS)
    actions: list[int] = Field(max_length=10_000)
    undo: bool = False
    hint: bool = False


@dataclass(frozen=True)
class Games:
    game: str | None  # a user's own code is imported only if the command names it
    network: str | None

    def saved(self, run: RunDirectory) -> dict[str, Path]:
        """Newest first. A link that leads out of the run is left out."""
        paths = sorted(run.games.glob("step-*/*"), key=lambda path: path.parent.name, reverse=True)
        return {
            f"{path.parent.name}/{path.name}": path
            for path in paths
            if path.suffix in (".sgf", ".txt", ".gif") and path.resolve().is_relative_to(run.path.resolve())
        }

    def replay(self, run: RunDirectory, name: str) -> dict[str, Any]:
        path = self.saved(run).get(name)
        if not (path and path.is_file() and path.stat().st_size <= _MAX_BYTES):
            raise InputError(f"The run no longer has the game {name}.")
        if path.suffix == ".txt":
            heading, frames = read_frames(path.read_text("utf-8", "replace"))
            return {"heading": heading, "frames": [{"caption": label, "text": text} for label, text in frames]}
        if path.suffix == ".gif":
            with Image.open(path, formats=["GIF"]) as gif:
                return {"heading": "", "frames": [_shown(each.convert("RGB")) for each in ImageSequence.Iterator(gif)]}
        played_at = int("0" + re.sub("[^0-9]", "", path.parent.name))
        nearest = min(snapshot_steps(run.checkpoint_names()), key=lambda step: abs(step - played_at), default=0)
        judge = lookup.checkpoint(snapshot_name(nearest), run.path)
        heading, positions = replay(path, self._advisors(judge, simulations=0).draw(0))
        return {"heading": f"{heading} Judged by {judge.path.stem}.", "frames": positions}

    def choices(self, run: RunDirectory) -> dict[str, Any]:
        found = lookup.checkpoint("latest", run.path)
        game, table = loading.game_of(found, self.game), lookup.standings(run)
        rated = ["best", "nash"][: 1 + table.solvable] if table.best else []
        members = ["latest", *rated, *(each.name for each in reversed(table.members) if not each.scripted)]
        return {"members": members, "seats": game.spec.seats, "why_no_search": loading.why_no_search(found, game)}

    def play(self, run: RunDirectory, move: Move) -> dict[str, Any]:
        if not (is_member(move.member) or move.member in ("latest", "best", "nash")):  # never a path
            raise InputError(f"{move.member} is not a member of this run.")
        found = lookup.checkpoint(move.member, run.path)
        advisor = self._advisors(found, move.simulations).draw(move.seed)
        if move.seat >= len(advisor.game.spec.seats):
            raise InputError(f"The game has no seat {move.seat}.")
        table = table_class(advisor)(advisor, move.seat, move.seed, move.actions)
        table = table.undone() if move.undo else table
        table.reply()
        return {
            "member": move.member if found.mixture else found.path.stem,  # so that a game keeps to its opponent
            "actions": table.actions,
            "can_undo": table.last_own_turn() >= 0,
            "moves": [] if table.is_over else list(table.moves().items()),
            "caption": " ".join([*(f"{each}." for each in table.news()), table.result() or "Your move."]),
            "hint": table.hint() if move.hint and not table.is_over else None,
            **({"board": board} if (board := table.board()) else _shown(table.picture())),
        }

    def _advisors(self, found: lookup.Found, simulations: int) -> Advisors:
        return loading.advisors_of(found, loading.game_of(found, self.game), self.network, simulations)


def _shown(picture: Any) -> dict[str, str]:
    if isinstance(picture, str):
        return {"text": picture}
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture.astype("uint8"))
    image.save(png := io.BytesIO(), "PNG")
    return {"image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
