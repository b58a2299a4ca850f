"""What a game's author or user says about it, in `metadata` or in parameters, so that it need not be guessed."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, ClassVar, Self

from league.errors import InputError
from league.games.protocol import GameSpec


@dataclass(frozen=True)
class Declarations:
    """The fields are the keys of `metadata`. None is undeclared."""

    # The parameters have longer names, since a game may well have its own `teams`.
    PARAMETERS: ClassVar = {"seat_teams": "teams", "seat_networks": "networks", "board_axes": "axes"}

    teams: Any = None
    networks: Any = None
    axes: str | None = None
    zero_sum: bool | None = None
    hidden_information: bool | None = None

    def __post_init__(self) -> None:
        if self.axes not in (None, "chw", "hwc"):
            raise InputError(f"The board's axes must be 'chw', with the planes first, or 'hwc', not {self.axes!r}.")

    @classmethod
    def take_from(cls, parameters: dict[str, Any]) -> Self:
        return cls(**{key: parameters.pop(name) for name, key in cls.PARAMETERS.items() if name in parameters})

    def over(self, metadata: Mapping[str, Any]) -> Self:
        """These declarations, and for the rest those in `metadata`."""
        keys = self.missing(*(field.name for field in dataclasses.fields(self)))
        return dataclasses.replace(self, **{key: metadata[key] for key in keys if key in metadata})

    def missing(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is None]

    def team_numbers(self, seats: Sequence[str]) -> tuple[int, ...]:
        """As `GameSpec.teams`. Empty if undeclared."""
        return () if self.teams is None else _group_numbers(self.teams, seats, "teams")

    def sides(self, seats: Sequence[str], alike: Sequence[Hashable], stored: GameSpec | None) -> tuple[int, ...]:
        """As `GameSpec.sides`: those of the stored networks, else the declared ones, else the seats that are alike."""
        if stored and len(stored.sides) in (0, len(seats)):
            return stored.sides
        sides = numbered(alike) if self.networks is None else _group_numbers(self.networks, seats, "networks")
        return sides if max(sides) else ()


def numbered(labels: Iterable[Hashable]) -> tuple[int, ...]:
    """Equal labels get equal numbers, counted from 0 in the order that they first appear."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def _group_numbers(given: Any, seats: Sequence[str], what: str) -> tuple[int, ...]:
    """From lists of seats, by name or by number, or from a label for each seat. Either may be in a dict."""
    values = list(given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [])
    if values and all(isinstance(group, list | tuple | set) for group in values):
        pairs = [(seat, number) for number, group in enumerate(values) for seat in group]
    else:
        pairs = list(given.items() if isinstance(given, Mapping) else zip_longest(seats[: len(values)], values))
    places = {str(seat): seat for seat in range(len(seats))} | {name: seat for seat, name in enumerate(seats)}
    labels = {places.get(str(seat)): str(label) for seat, label in pairs}
    if len(pairs) != len(seats) or labels.keys() != set(range(len(seats))):
        example = [list(seats[::2]), list(seats[1::2])]
        raise InputError(f"The {what} must have each seat once, as in {example}, and are {given!r}.")
    return numbered(labels[seat] for seat in range(len(seats)))
