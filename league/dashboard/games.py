"""The dashboard's games: replays of those that a run has saved, and play between a person and a checkpoint."""

import base64
import io
import re
import threading
from pathlib import Path
from typing import Any

from PIL import Image, ImageSequence
from pydantic import BaseModel, Field

from league.errors import InputError
from league.eval.extensions import EXTENSIONS, interactive_game
from league.eval.human import InteractiveGame
from league.games.protocol import Game, GameBatch, GameSpec
from league.games.records import read_frames
from league.population.members import is_member, snapshot_name, snapshot_steps
from league.store import lookup, playable
from league.store.directory import RunDirectory

_MAX_SIMULATIONS = 5000
_MAX_BYTES = 20_000_000
_OWN_FORMATS = {each.record_suffix: each for each in EXTENSIONS}  # other games are saved as text or as a GIF


class Move(BaseModel):
    """A request to play on. It holds the whole game so far, because the server keeps no game between requests."""

    run: str
    member: str
    seat: int = Field(ge=0)
    seed: int = Field(ge=0, lt=2**31)
    simulations: int = Field(ge=0, le=_MAX_SIMULATIONS)
    actions: list[int] = Field(max_length=10_000)
    undo: bool = False
    hint: bool = False


class Games:
    """Answers the page's requests about games. Each game has one environment, which requests share until `close`."""

    def __init__(self, game: str | None, network: str | None) -> None:
        self.game, self.network = game, network  # a user's own code is imported only if the command names it
        self._made: dict[GameSpec, tuple[Game, GameBatch]] = {}  # by the spec that a checkpoint has stored
        self._playing = threading.Lock()

    def prepare(self, run: RunDirectory, member: str = "latest") -> lookup.LoadedCheckpoint:
        """Load a member and make its game. Call this on the main thread, since some environments need that."""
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
        """Return the run's saved games by name, newest first. A link that leads out of the run is left out."""
        paths = sorted(run.games.glob("step-*/*"), key=lambda path: path.parent.name, reverse=True)
        return {
            f"{path.parent.name}/{path.name}": path
            for path in paths
            if path.suffix in (".txt", ".gif", *_OWN_FORMATS) and path.resolve().is_relative_to(run.path.resolve())
        }

    def replay(self, run: RunDirectory, name: str) -> dict[str, Any]:
        """Return a saved game's frames. The nearest snapshot comments on a record in a game's own format."""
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
        heading, positions = _OWN_FORMATS[path.suffix].replay(path, advisors.draw(0))
        return {"heading": f"{heading} Judged by {judge.path.stem}.", "frames": positions}

    def choices(self, run: RunDirectory, found: lookup.LoadedCheckpoint) -> dict[str, Any]:
        """Return the opponents and seats that a person can choose from. `found` comes from `prepare`."""
        game, _ = self._made[found.checkpoint.game]
        standings = lookup.standings(run)
        members = ["latest"]
        if standings.best:
            members += ["best", "nash"] if standings.solvable else ["best"]
        members += [each.name for each in reversed(standings.members) if not each.scripted]
        return {"members": members, "seats": game.spec.seats, "why_no_search": playable.why_no_search(found, game)}

    def play(self, found: lookup.LoadedCheckpoint, move: Move) -> dict[str, Any]:
        """Replay the game so far, add the checkpoint's replies, and return the position. `found` is from `prepare`."""
        game, batch = self._made[found.checkpoint.game]
        if move.seat >= len(game.spec.seats):
            raise InputError(f"The game has no seat {move.seat}.")
        advisor = playable.advisors_of(found, game, self.network, move.simulations).draw(move.seed)
        member = move.member if found.mixture else found.path.stem  # so that a game keeps to its opponent
        with self._playing:
            interactive = interactive_game(advisor, move.seat, move.seed, move.actions, batch)
            interactive = interactive.undone() if move.undo else interactive
            interactive.reply()
            return {"member": member, **_position(interactive, move.hint)}


def _position(interactive: InteractiveGame, with_hint: bool) -> dict[str, Any]:
    return {
        "actions": interactive.actions,
        "can_undo": interactive.last_own_turn() >= 0,
        "moves": [] if interactive.is_over else list(interactive.moves().items()),
        "caption": " ".join([*(f"{each}." for each in interactive.news()), interactive.result() or "Your move."]),
        "hint": interactive.hint() if with_hint and not interactive.is_over else None,
        **({"board": board} if (board := interactive.board()) else _shown(interactive.picture())),
    }


def _shown(picture: Any) -> dict[str, str]:
    """Return text as it is, and pixels as a PNG in a data URL."""
    if isinstance(picture, str):
        return {"text": picture}
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture.astype("uint8"))
    image.save(png := io.BytesIO(), "PNG")
    return {"image": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
