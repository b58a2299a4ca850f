"""Checkpoints and the state for resuming. Each is one safetensors file, with JSON under the metadata key `league`."""

import json
import re
import zlib
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import Field

from league.config.settings import NetworkSettings
from league.errors import Damaged, InputError, LeagueError, Missing
from league.factories import short_name
from league.games.protocol import Arrays, GameSpec
from league.store.files import S, Stored, parse_stored, write_atomically

SUFFIX = ".safetensors"
_MAX_HEADER_BYTES = 100_000_000  # safetensors' own limit


class Checkpoint(Stored):
    """With its arrays, the playing weights, this is all that is needed to play."""

    kind: Literal["checkpoint"] = "checkpoint"
    game: GameSpec
    network: NetworkSettings
    step: int
    return_scale: float = Field(1.0, gt=0, allow_inf_nan=False)  # what a value of 1 stands for
    discount: float = Field(1.0, ge=0, le=1)  # that its values were trained with, at each of a seat's own decisions

    def check_plays(self, spec: GameSpec, name: str) -> None:
        """Refuse a game that this checkpoint cannot play. Parameters may differ from training's, if shapes do not."""
        own = self.game
        if short_name(own.name) != short_name(spec.name):
            raise InputError(f"{name} is a checkpoint of {own.name}, and cannot play {spec.name}.")
        if not own.fits(spec):
            raise InputError(
                f"{name} was trained on {own.name}, whose observations or actions differ from {spec.name}'s now."
            )
        if own.version != spec.version:
            raise InputError(f"{name} plays version {own.version} of {own.name}; this league has {spec.version}.")


def save(path: Path, header: Stored, arrays: Arrays) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"league": header.model_dump_json(), "crc32": _checksum(contiguous)}
    write_atomically(path, safetensors.numpy.save(contiguous, metadata))


def load(kind: type[S], path: Path, with_arrays: bool = True) -> tuple[S, Arrays]:
    """Raises Damaged only for what was read and is wrong, since a damaged file is replaced by an older one.

    The file is opened here, because safetensors reports every failure to open one as a missing file.
    """
    try:
        with path.open("rb") as file:
            metadata = _read_metadata(file, path)
            if kind is Checkpoint and re.search('"kind":"(state|learner)"', metadata["league"]):
                raise InputError(f"{path} is a run's state for --resume. Its checkpoints are in checkpoints/.")
            header = parse_stored(kind, metadata["league"], path)
            if not with_arrays:
                return header, {}
            file.seek(0)
            arrays = safetensors.numpy.load(file.read())
    except FileNotFoundError:
        raise Missing(f"{path} is missing.") from None
    except OSError as error:
        raise LeagueError(f"Cannot read {path}: {error.strerror}.") from None
    except (safetensors.SafetensorError, KeyError) as error:  # the second is for a type that numpy lacks
        raise Damaged(f"{path} is damaged: {error}.") from None
    if metadata.get("crc32") != _checksum(arrays):
        raise Damaged(f"{path} is damaged: its arrays do not match their checksum.")
    return header, arrays


def _read_metadata(file: BinaryIO, path: Path) -> dict[str, str]:
    """A safetensors file starts with the length of its JSON header. The library reads metadata only by file name."""
    length = int.from_bytes(file.read(8), "little")
    try:
        metadata = json.loads(file.read(length if length < _MAX_HEADER_BYTES else 0)).get("__metadata__", {})
        return {"league": ""} | {key: str(value) for key, value in metadata.items()}
    except (ValueError, AttributeError, RecursionError):
        raise Damaged(f"{path} is damaged, or is not a league checkpoint.") from None


def _checksum(arrays: Arrays) -> str:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return str(total)
