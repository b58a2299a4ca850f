"""A raw observation as text, for a person who plays a game that cannot be rendered."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from league.games.protocol import GameSpec, Observations

HEADING = "Your observation"


def board_text(spec: GameSpec, seen: Observations) -> str:
    """Each point shows the first plane that has something there."""
    planes = seen[: len(seen) - len(spec.seats) * spec.seat_marks] != 0
    planes = planes & ~planes.all((1, 2), keepdims=True)
    rows = np.where(planes.any(0), planes.argmax(0).astype(str), ".")
    return "\n".join([f"{HEADING}, by plane:", *(" ".join(f"{each:>2}" for each in row) for row in rows)])


def arrays_text(observation: Any) -> str:
    return "\n".join([f"{HEADING}:", *_lines(observation)])


def _lines(observation: Any, key: str = "") -> Iterator[str]:
    """Yield an observation's arrays as text, each after its key. A mask is left out."""
    if isinstance(observation, Mapping | tuple):
        for name, part in observation.items() if isinstance(observation, Mapping) else enumerate(observation):
            yield from () if "mask" in str(name) else _lines(part, f"{name}: ")
    else:
        yield key + np.array2string(
            np.asarray(observation), precision=2, threshold=400, suppress_small=True, prefix=key
        )
