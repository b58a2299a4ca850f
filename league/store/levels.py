"""The temperature of a checkpoint's level. Calibration takes seconds, so its result is kept in the user's cache."""

import contextlib
import hashlib
import logging
import os
from pathlib import Path

from platformdirs import user_cache_dir
from pydantic import TypeAdapter, ValidationError

from league.core.policy import playing_temperature
from league.errors import InputError, check_number
from league.eval import levels
from league.games.protocol import Game
from league.store import playable
from league.store.files import write_atomically
from league.store.lookup import LoadedCheckpoint

_logger = logging.getLogger("league")
_LADDER = TypeAdapter(levels.Ladder)
_ladders: dict[str, levels.Ladder] = {}


def check_level(level: int | None, simulations: int | None = None, temperature: float | None = None) -> None:
    if level is not None:
        check_number("--level", level, 1, levels.LEVELS, whole=True)
        if simulations or temperature is not None:
            other = "--simulations" if simulations else "--temperature"
            raise InputError(f"--level and {other} both set how well it plays, so give only one of them.")


def temperature_of(level: int | None, found: LoadedCheckpoint, game: Game, network: str | None) -> float | None:
    """Return None for no level. The highest level is the checkpoint's usual play, and needs no calibration."""
    if level is None:
        return None
    if level == levels.LEVELS:
        return playing_temperature(game.spec)
    if (key := _key(found, game)) not in _ladders:
        _ladders[key] = _cached_ladder(key, found, game, network)
        if not _ladders[key].is_distinct:
            _logger.warning(f"{found.name} is not clearly better than random play, so its levels hardly differ.")
    return _ladders[key].temperatures[level - 1]


def _cached_ladder(key: str, found: LoadedCheckpoint, game: Game, network: str | None) -> levels.Ladder:
    path = Path(os.environ.get("LEAGUE_LEVELS_CACHE") or user_cache_dir("league-levels")) / f"{key}.json"
    with contextlib.suppress(OSError, ValidationError):
        return _LADDER.validate_json(path.read_bytes())
    policy = playable.policy_of(found, game.spec, network)
    _logger.info(f"Calibrating the levels of {found.name} by playing them against each other. This is done once.")
    with playable.one_thread_each():
        ladder = levels.calibrate(game, policy)
    with contextlib.suppress(OSError):  # A home may be read-only.
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _LADDER.dump_json(ladder), durable=False)
    return ladder


def _key(found: LoadedCheckpoint, game: Game) -> str:
    """A ladder follows from the method, the game and the weights."""
    digest = hashlib.sha256(Path(levels.__file__).read_bytes() + game.spec.name.encode())
    for weight, part in found.mixture or [(1.0, found)]:
        digest.update(repr(weight).encode())
        for name in sorted(part.weights):
            digest.update(part.weights[name].tobytes())
    return digest.hexdigest()[:32]
