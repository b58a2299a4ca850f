"""Converts other rule sets to area scoring, by finding the komi at which a count by area gives the same lead."""

import re
from dataclasses import dataclass

from league.games.go.position import Position
from league.games.go.rules import BLACK, WHITE

_SPELLINGS = {
    "Japanese": r"japan|jpn?\b|territory|日本|日韩|日韓",
    "Korean": r"korea|kr\b|한국|韩国|韓国|韓國",
    "Chinese": r"chin|cn\b|中国|中國",
    "AGA": r"aga\b|bga\b|french",
    "GOE": r"goe\b|ing\b",
    "NZ": r"nz\b|new.?zealand",
    "Tromp-Taylor": r"tromp|tt\b|area",
}


def rules_named(text: str) -> str | None:
    """Return the usual name of the rule set that a record or a controller means, or None if it is unknown."""
    return next((name for name, spelt in _SPELLINGS.items() if re.search(rf"(?<![a-z])({spelt})", text.lower())), None)


@dataclass(frozen=True, slots=True)
class Scoring:
    """How a game is counted: its komi, rule set and handicap."""

    komi: float
    rules: str | None = None  # from `rules_named`. None is a plain count by area
    handicap: int = 0
    last_stone: int = WHITE  # the colour assumed to play the last stone, which shifts a territory count by a point

    @property
    def is_by_territory(self) -> bool:
        return self.rules in ("Japanese", "Korean")

    @property
    def compensation(self) -> int:
        """The points that white gets for the handicap stones, in a count by area."""
        points = {"Chinese": self.handicap, "GOE": self.handicap, "AGA": self.handicap - 1}
        return points.get(self.rules or "", 0) if self.handicap >= 2 else 0

    def final_komi(self, position: Position) -> float:
        """Return the equivalent area komi for a game that ends at this position.

        Outside a seki, territory is area less a point for each stone ever placed.
        """
        return self.komi + (position.extra_black_stones if self.is_by_territory else self.compensation)

    def area_komi(self, position: Position) -> float:
        """Return the equivalent area komi for a game that continues, with the colours alternating to the last stone."""
        has_passed = position.last == position.size**2
        if self.is_by_territory and position.to_move == self.last_stone and not has_passed:
            return self.final_komi(position) + (1 if self.last_stone == BLACK else -1)
        return self.final_komi(position)
