"""Checkpoints and the state for resuming. Each is one safetensors file, with JSON under the metadata key `league`."""

import zlib
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import Field

from league.errors import Damaged, InputError
from league.factories import short_name
from league.games.protocol import GameSpec
from league.run.files import S, Stored, parse_stored, write_atomically
from league.run.settings import NetworkSettings

SUFFIX = ".safetensors"
Arrays: TypeAlias = dict[str, NDArray[Any]]


class Checkpoint(Stored):
    """With its arrays, the playing weights, this is all that is needed to play."""

    kind: Literal["checkpoint"] = "checkpoint"
    game: GameSpec
    network: NetworkSettings
    step: int
    return_scale: float = Field(1.0, gt=0, allow_inf_nan=False)  # what a value of 1 stands for
    discount: float = Field(1.0, ge=0, le=1)  # that its values were trained with, at each of a seat's own decisions

    def check_plays(self, spec: GameSpec, name: str) -> None:
        """A game's parameters, such as komi, may differ from those in training if its shapes do not."""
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
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (metadata := file.metadata() or {}).get("league", "")
            if kind is Checkpoint and '"kind":"state"' in text:
                raise InputError(f"{path} is a run's state for --resume. Its checkpoints are in checkpoints/.")
            names = file.keys() if with_arrays else []
            header, arrays = parse_stored(kind, text, path), {name: file.get_tensor(name) for name in names}
    except (safetensors.SafetensorError, OSError) as error:
        raise Damaged(f"{path} is damaged, or is not a league checkpoint: {error}.") from None
    if with_arrays and metadata.get("crc32") not in (None, _checksum(arrays)):
        raise Damaged(f"{path} is damaged: its arrays do not match their checksum.")
    return header, arrays


def _checksum(arrays: Arrays) -> str:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].tobytes(), total)
    return str(total)
