"""Pools the logged figures of neighbouring matches against one opponent. One match has too few games to read."""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from league.eval.results import wilson_interval

Figures: TypeAlias = Mapping[str, float]  # one match's metrics, by the last part of each key
ENOUGH_GAMES = 24
MOST_MATCHES = 3
_BY_SEAT = ("win_rate_", "draw_rate_", "return_")


def pooled(matches: Sequence[Figures]) -> dict[str, float]:
    """Return the figures of all these matches' games together. A figure that some match lacks is left out."""
    seats = {key.removeprefix("games_") for each in matches for key in each if key.startswith("games_")}
    weights = {"score": "games", "return": "games"}
    weights |= {prefix + seat: f"games_{seat}" for seat in sorted(seats) for prefix in _BY_SEAT}
    figures: dict[str, float] = {}
    for key, counted in weights.items():
        own = [each for each in matches if each.get(counted, 0) > 0]
        figures[counted] = games = sum(each[counted] for each in own)
        if own and all(key in each for each in own):
            figures[key] = sum(each[key] * each[counted] for each in own) / games
    played = [each for each in matches if each.get("games", 0) > 0]
    if 0 <= figures.get("score", -1) <= 1:
        figures["score_low"], figures["score_high"] = wilson_interval(figures["score"], figures["games"])
    for bound, sign in (("return_low", -1), ("return_high", 1)):
        if "return" in figures and all(bound in each for each in played):  # The errors of independent means add so.
            errors = [(each[bound] - each["return"]) * each["games"] / figures["games"] for each in played]
            figures[bound] = figures["return"] + sign * math.hypot(*errors)
    return figures


def pooled_with_earlier(matches: Sequence[Figures]) -> dict[str, float]:
    """Pool the last match with as few of those before it as give enough games."""
    count = 1
    while count < min(MOST_MATCHES, len(matches)) and _games(matches[-count:]) < ENOUGH_GAMES:
        count += 1
    return pooled(matches[-count:]) | {"matches": count}


def pooled_with_neighbours(matches: Sequence[Figures]) -> list[dict[str, float]]:
    """Pool each match with the one on either side, if it has too few games. The first and the last stand alone."""
    reaches = (
        int(0 < index < len(matches) - 1 and _games([each]) < ENOUGH_GAMES) for index, each in enumerate(matches)
    )
    return [pooled(matches[index - reach : index + reach + 1]) for index, reach in enumerate(reaches)]


def _games(matches: Sequence[Figures]) -> float:
    return sum(each.get("games", 0) for each in matches)
