"""Games on the page: those that a run has saved, and one that a person plays."""

import base64
import io
import re
import threading
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence
from pydantic import BaseModel, Field

from league.errors import InputError
from league.eval.go.human import replay, table_class
from league.eval.human import Table
from league.games.protocol import Game, GameBatch, GameSpec
from league.games.records import read_frames
from league.population.members import is_member, snapshot_name, snapshot_steps
from league.store import lookup, playable
from league.store.directory import RunDirectory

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


class Games:
    """Each game is made once, with one environment that its tables use in turn, until `close`."""

    def __init__(self, game: str | None, network: str | None) -> None:
        self.game, self.network = game, network  # a user's own code is imported only if the command names it
        self._made: dict[GameSpec, tuple[Game, GameBatch]] = {}  # by the spec that a checkpoint has stored
        self._playing = threading.Lock()

    def prepare(self, run: RunDirectory, member: str = "latest") -> lookup.LoadedCheckpoint:
        """Find a member, and make its game. Call this on the main thread, which some environments are built only on."""
        if not (is_member(member) or member in ("latest", "best", "nash")):  # never a path
            raise InputError(f"{member} is not a member of this run.")
        found = lookup.checkpoint(member, run.path)
        if found.checkpoint.game not in self._made:
            game = playable.game_of(found, self.game)
            self._made[found.checkpoint.game] = game, game.rendering_batch()
        return found

    def close(self) -> None:
        while self._made:
            self._made.popitem()[1][1].close()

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
        advisors = playable.advisors_of(judge, playable.game_of(judge, self.game), self.network, simulations=0)
        heading, positions = replay(path, advisors.draw(0))
        return {"heading": f"{heading} Judged by {judge.path.stem}.", "frames": positions}

    def choices(self, run: RunDirectory, found: lookup.LoadedCheckpoint) -> dict[str, Any]:
        """`found` is from `prepare`."""
        (game, _), table = self._made[found.checkpoint.game], lookup.standings(run)
        rated = ["best", "nash"][: 1 + table.solvable] if table.best else []
        members = ["latest", *rated, *(each.name for each in reversed(table.members) if not each.scripted)]
        return {"members": members, "seats": game.spec.seats, "why_no_search": playable.why_no_search(found, game)}

    def play(self, found: lookup.LoadedCheckpoint, move: Move) -> dict[str, Any]:
        """`found` is from `prepare`."""
        game, batch = self._made[found.checkpoint.game]
        if move.seat >= len(game.spec.seats):
            raise InputError(f"The game has no seat {move.seat}.")
        advisor = playable.advisors_of(found, game, self.network, move.simulations).draw(move.seed)
        member = move.member if found.mixture else found.path.stem  # so that a game keeps to its opponent
        with self._playing:
            table = table_class(advisor)(advisor, move.seat, move.seed, move.actions, batch)
            table = table.undone() if move.undo else table
            table.reply()
            return {"member": member, **_position(table, move.hint)}


def _position(table: Table, with_hint: bool) -> dict[str, Any]:
    return {
        "actions": table.actions,
        "can_undo": table.last_own_turn() >= 0,
        "moves": [] if table.is_over else list(table.moves().items()),
        "caption": " ".join([*(f"{each}." for each in table.news()), table.result() or "Your move."]),
        "hint": table.hint() if with_hint and not table.is_over else None,
        **({"board": board} if (board := table.board()) else _shown(table.picture())),
    }


def _shown(picture: Any) -> dict[str, str]:
    if isinstance(picture, str):
        return {"text": picture}
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture.astype("uint8"))
    image.save(png := io.BytesIO(), "PNG")
    return {"image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
