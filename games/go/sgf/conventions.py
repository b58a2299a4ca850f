"""Interprets a record's komi, handicap and rules, which servers and publishers write in several ways.

Any value that is not taken literally adds a notice: a sentence that is printed after the file's name.
"""

import math
import re
import unicodedata

from league.games.go import handicap
from league.games.go.rules import BLACK, WHITE
from league.games.go.scoring import Scoring, rules_named
from league.games.go.sgf.tree import Node, text_of

_LEAST_HUNDREDTHS = 200  # outside Fox's own files, a smaller komi may be meant in points


def fact(nodes: list[Node], name: str) -> str:
    """Return a property of the whole game, such as PB, or an empty string."""
    return next((text_of(node, name) for node in nodes if name in node), "")


def handicap_of(nodes: list[Node]) -> int:
    """Return the number of handicap stones that HA declares, or 0."""
    found = re.match(r"\d{1,3}", fact(nodes, "HA"))
    return int(found[0]) if found else 0


def komi_of(nodes: list[Node], size: int, notices: list[str]) -> float | None:
    """Return the komi in points, or None if the record gives no komi.

    Chinese records may count komi in stones, worth two points each, and the Fox server writes hundredths of either
    unit.
    """
    if not (text := fact(nodes, "KM")):
        return None
    try:
        komi = written = float(unicodedata.normalize("NFKC", text).replace(",", "."))
    except ValueError:
        komi = written = math.nan
    if not math.isfinite(written):
        raise ValueError(f"its komi, KM[{text[:12]}], is not a number")

    is_fox = any("foxwq" in each.lower() for node in nodes for each in node.get("AP", []))
    may_be_stones = rules_named(fact(nodes, "RU")) in ("Chinese", None)
    if written % 25 == 0 and (is_fox or abs(written) >= _LEAST_HUNDREDTHS):
        komi = written / 100
        if komi % 0.5 or (may_be_stones and 2 < abs(komi) <= 4):
            komi *= 2
    elif may_be_stones and written % 0.5 == 0.25 and 2 < written < 4:
        komi *= 2

    if komi != written:
        notices.append(f"has KM[{text[:12]}], which is read as a komi of {komi:g} points.")
    elif abs(komi) >= size**2:
        notices.append(f"has a komi of {komi:g}, which is more than the board holds. Correct KM if that is a mistake.")
    elif is_fox and not komi and not handicap_of(nodes):
        notices.append("is judged with no komi, but Fox also writes KM[0] for even games. Correct KM if it was one.")
    return komi


def lacks_handicap(nodes: list[Node]) -> bool:
    """Return whether HA declares stones that are neither set up nor played as black's first moves."""
    played = 0
    for node in nodes:
        if "AB" in node:
            return False
        if "W" in node and not (played and text_of(node, "W").lower() in ("", "tt", "pass")):
            break
        if "B" in node:
            played += 1
    return handicap_of(nodes) >= max(2, played + 1)


def usual_handicap(nodes: list[Node], size: int) -> list[int]:
    """Return the fixed points for HA. The list is empty if black moves first, or if the board has too few points."""
    stones = handicap_of(nodes)
    first = next((node for node in nodes if "B" in node or "W" in node), {})
    return handicap.fixed_points(stones, size) if "B" not in first and stones <= handicap.most_stones(size) else []


def scoring_of(nodes: list[Node], komi: float, stones: int, notices: list[str]) -> Scoring:
    """Return how the game is counted. `stones` is the handicap that was really given."""
    text = fact(nodes, "RU")
    scoring = Scoring(komi, rules_named(text), stones, _last_stone(nodes))
    if text and not scoring.rules:
        notices.append(f"has unknown rules, RU[{text[:20]}], so it is counted by area.")
    elif scoring.is_by_territory:
        notices.append(
            f"has {scoring.rules} rules. The network counts by area, and its leads are converted to territory, "
            "which can be off by a point, or by more with a seki."
        )
    elif scoring.compensation:
        notices.append(f"has {scoring.rules} rules, which add {scoring.compensation} to the komi for the handicap.")
    return scoring


def _last_stone(nodes: list[Node]) -> int:
    """Return the colour of the last stone. That is known only in a game that was counted, and is otherwise white."""
    moves = [(name, text_of(node, name).lower()) for node in nodes for name in ("B", "W") if name in node]
    stones = [move for move in moves if move[1] not in ("", "tt", "pass")]
    is_counted = re.match(r"([BW]\+)?\d", fact(nodes, "RE")) or moves[-1:] != stones[-1:]
    return BLACK if is_counted and stones and stones[-1][0] == "B" else WHITE
