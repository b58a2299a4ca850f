"""Facts that a game's author or user declares, in `metadata` or in parameters, so that they need not be guessed."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, ClassVar, Self

from league.errors import InputError
from league.games.protocol import GameSpec


@dataclass(frozen=True)
class Declarations:
    """The declared facts about a game. The fields are the keys of `metadata`, and None means undeclared."""

    # The parameters have longer names, since a game may well have its own `teams`.
    PARAMETERS: ClassVar = {
        "seat_teams": "teams",
        "seat_networks": "networks",
        "board_axes": "axes",
        "observation_structure": "structure",
    }

    teams: Any = None
    networks: Any = None
    axes: str | None = None
    structure: Any = None
    winning_return: float | None = None
    cooperative: bool | None = None
    zero_sum: bool | None = None
    hidden_information: bool | None = None

    def __post_init__(self) -> None:
        if self.axes not in (None, "chw", "hwc"):
            raise InputError(f"The board's axes must be 'chw', with the planes first, or 'hwc', not {self.axes!r}.")
        if not isinstance(self.winning_return, int | float | None):
            raise InputError(f"winning_return must be a number, not {self.winning_return!r}.")

    @classmethod
    def take_from(cls, parameters: dict[str, Any]) -> Self:
        """Remove the declarations from a game's parameters, and return them."""
        return cls(**{key: parameters.pop(name) for name, key in cls.PARAMETERS.items() if name in parameters})

    def over(self, metadata: Mapping[str, Any]) -> Self:
        """Return these declarations, with the undeclared fields filled in from `metadata`."""
        keys = self.missing(*(field.name for field in dataclasses.fields(self)))
        return dataclasses.replace(self, **{key: metadata[key] for key in keys if key in metadata})

    def missing(self, *keys: str) -> list[str]:
        """Return the given keys that are undeclared."""
        return [key for key in keys if getattr(self, key) is None]

    def team_numbers(self, seats: Sequence[str]) -> tuple[int, ...]:
        """Return each seat's team, as in `GameSpec.teams`, or an empty tuple if teams are undeclared."""
        return () if self.teams is None else _group_numbers(self.teams, seats, "teams")

    def sides(self, seats: Sequence[str], alike: Sequence[Hashable], stored: GameSpec | None) -> tuple[int, ...]:
        """Return each seat's network, as in `GameSpec.sides`, or an empty tuple if all seats share one.

        Stored networks decide first, then declared networks. Otherwise seats with equal labels in `alike` share a
        network.
        """
        if stored and len(stored.sides) in (0, len(seats)):
            return stored.sides
        sides = numbered(alike) if self.networks is None else _group_numbers(self.networks, seats, "networks")
        return sides if max(sides) else ()


def numbered(labels: Iterable[Hashable]) -> tuple[int, ...]:
    """Number the labels from 0 in order of first appearance, giving equal labels equal numbers."""
    numbers: dict[Hashable, int] = {}
    return tuple(numbers.setdefault(label, len(numbers)) for label in labels)


def _group_numbers(given: Any, seats: Sequence[str], what: str) -> tuple[int, ...]:
    """Return each seat's group number.

    `given` is either groups of seats, by name or number, or a label for each seat. Either form may be a list or a dict.
    """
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
