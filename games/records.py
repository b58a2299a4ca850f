"""Saves a finished game as a file: in the game's own format if it has one, and otherwise replayed and rendered."""

import contextlib
import functools
import io
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from league.games.protocol import Episode, Game, GameBatch, GameSpec, Record

_MAX_FRAMES = 100  # a longer game is sampled evenly
_MAX_PIXELS = 320  # a picture's width and height


def record(game: Game, episode: Episode) -> Record:
    """Return one episode as a file. For several episodes, `recording` is cheaper."""
    with recording(game) as record_one:
        return record_one(episode)


@contextlib.contextmanager
def recording(game: Game) -> Iterator[Callable[[Episode], Record]]:
    """Yield a function that records an episode. All episodes share one rendering environment, built on first use."""
    with contextlib.ExitStack() as stack:
        renderer = functools.cache(lambda: stack.enter_context(contextlib.closing(game.rendering_batch())))
        yield functools.partial(_record, game, renderer)


def _record(game: Game, renderer: Callable[[], GameBatch], episode: Episode) -> Record:
    if own := game.record(episode):
        return own
    frames: dict[str, Any] = {}
    with contextlib.suppress(Exception):  # a missing renderer is no reason to lose a result
        frames = _rendered(game, renderer(), episode)
    plain = plain_record(game.spec, episode).content
    first, *later = frames.values() or [""]
    if not isinstance(first, str):
        gif = io.BytesIO()
        first.save(gif, "GIF", save_all=True, append_images=later, duration=120, loop=0, comment=plain)
        return Record(".gif", gif.getvalue())
    texts = "".join(f"\n{title}:\n{frame.rstrip()}\n" for title, frame in frames.items())
    return Record(".txt", plain + texts.encode(errors="replace"))


def plain_record(spec: GameSpec, episode: Episode) -> Record:
    """Return what is needed to play an episode again, with no rendering. `record_files` reads it."""
    lines = [spec.name, *(f"{seat}: {name}" for seat, name in zip(spec.seats, episode.players, strict=True))]
    lines += [f"seed: {episode.seed}", f"actions: {list(episode.actions)}", f"returns: {list(episode.returns)}"]
    lines += [] if episode.resigned is None else [f"resigned: {spec.seats[episode.resigned]}"]
    return Record(".txt", "\n".join([*lines, ""]).encode(errors="replace"))


def read_frames(text: str) -> tuple[str, list[tuple[str, str]]]:
    """Split a text record into its heading and its (title, frame) pairs."""
    heading, *parts = re.split(r"\n\n(After \d+ moves.*):\n", text)
    return heading, list(zip(parts[::2], parts[1::2], strict=True))


def _rendered(game: Game, batch: GameBatch, episode: Episode) -> dict[str, Any]:
    """Replay an episode, and return its frames by title: the number of moves played, and the last of them.

    The result is empty if the game cannot be rendered, or if the replay ends with different returns.
    """
    only = np.array([0])
    total = len(episode.actions)
    frames, last_move = {}, ""
    returns = np.zeros(len(game.spec.seats))
    batch.reset(only, np.array([episode.seed]))
    for moves in range(total + 1):
        if moves % math.ceil((total + 1) / _MAX_FRAMES) == 0 or moves == total:
            frame = batch.render(0)
            if frame is None:
                return {}
            frames[f"After {moves} moves{last_move}"] = frame if isinstance(frame, str) else _picture(frame)
        if moves < total:
            last_move = _named(game.spec, batch, episode.actions[moves])
            returns += batch.step(only, np.array([episode.actions[moves]], game.spec.action_dtype)).rewards[0]
    return frames if np.allclose(returns, episode.returns, atol=0) else {}


def _named(spec: GameSpec, batch: GameBatch, action: Any) -> str:
    """Return who is about to play what, on one line."""
    name = batch.action_name(0, action) if isinstance(action, int) else action
    return " " + " ".join(f"({spec.seats[batch.to_move(np.array([0]))[0]]}: {name})".split())


def _picture(pixels: Any) -> Any:
    """Shrink a frame and give it a palette. Pillow's default filter and palette take several times as long."""
    from PIL import Image

    picture = Image.fromarray(np.asarray(pixels, np.uint8))
    picture.thumbnail((_MAX_PIXELS, _MAX_PIXELS), Image.Resampling.BOX)
    return picture.quantize(method=Image.Quantize.FASTOCTREE)
