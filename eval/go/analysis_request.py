"""Parses the arguments of `lz-analyze` and `lz-genmove_analyze`, and keeps a search to the moves that they allow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from league.core.policy import RESIGN
from league.eval.go.arguments import COLOURS, read_action, read_colour, read_whole
from league.eval.go.protocol import Refusal
from league.games.go.game import GoBatch
from league.games.go.position import Position
from league.games.protocol import Flags, Integers, Observations

_SHORTEST_SECONDS, _USUAL_SECONDS = 0.1, 1.0  # between lines of analysis


@dataclass(frozen=True, slots=True)
class Restriction:
    """One `allow` or `avoid` clause."""

    allows: bool  # only these actions, or else all but these
    colour: int
    actions: list[int]  # which may include RESIGN
    until: int  # it holds while the game has fewer moves than this


@dataclass(frozen=True, slots=True)
class AnalysisRequest:
    """The colour to analyse for, the seconds between reports, and the restrictions on the search."""

    colour: int
    seconds: float
    restrictions: Sequence[Restriction]


def read_request(arguments: Sequence[str], position: Position) -> AnalysisRequest:
    """Parse an analysis command's arguments.

    They come in any order: COLOUR, [interval] CENTISECONDS, minmoves N, and any number of avoid|allow COLOUR POINTS
    MOVES.
    """
    colour, seconds, restrictions = position.to_move, _USUAL_SECONDS, []
    words = map(str.lower, arguments)
    for word in words:
        if word in COLOURS:
            colour = COLOURS[word]
        elif word in ("avoid", "allow"):
            whose = read_colour(next(words, ""))
            actions = _read_actions(next(words, ""), position.size)
            until = position.moves + read_whole(next(words, ""))
            restrictions.append(Restriction(word == "allow", whose, actions, until))
        elif word == "minmoves":
            read_whole(next(words, ""))  # every move that was tried is listed anyway
        else:
            seconds = max(_SHORTEST_SECONDS, read_whole(next(words, "") if word == "interval" else word) / 100)
    return AnalysisRequest(colour, seconds, restrictions)


def _read_actions(text: str, size: int) -> list[int]:
    """Parse a list of moves such as `C3,pass,A1:B4`, where the last item is a rectangle."""
    actions = []
    for item in text.removesuffix(",").split(","):
        if ":" in item:
            corners = [read_action(corner, size) for corner in item.split(":", 1)]
            if size * size in corners:
                raise Refusal("syntax error")
            (bottom, top), (left, right) = np.sort(np.divmod(corners, size)).tolist()
            actions += [row * size + column for row in range(bottom, top + 1) for column in range(left, right + 1)]
        else:
            actions.append(RESIGN if item == "resign" else read_action(item, size))
    return actions


def is_wanted(action: int, position: Position, restrictions: Sequence[Restriction]) -> bool:
    """Return whether the restrictions let the colour to move choose this action now."""
    active = [each for each in restrictions if each.colour == position.to_move and position.moves < each.until]
    if any(action in each.actions for each in active if not each.allows):
        return False
    allowed = [action in each.actions for each in active if each.allows]
    return any(allowed) or not allowed


class RestrictedBatch(GoBatch):
    """A batch whose masks obey the restrictions. A legal move that is allowed by name may even fill an eye."""

    def __init__(self, batch: GoBatch, restrictions: Sequence[Restriction]) -> None:
        super().__init__(batch._game, batch._boards)
        self._restrictions = restrictions

    def observe(self, games: Integers, seats: Integers) -> tuple[Observations, Flags]:
        planes, masks = super().observe(games, seats)
        allowed, avoided = np.zeros_like(masks), np.zeros_like(masks)
        is_limited = np.zeros(len(games), np.bool_)
        for each in self._restrictions:
            rows = (seats == each.colour) & (self._boards["moves"][games] < each.until)
            listed = np.isin(np.arange(masks.shape[1]), each.actions)
            (allowed if each.allows else avoided)[rows] |= listed
            is_limited |= rows & each.allows
        masks[is_limited] = allowed[is_limited] & self.legal(games[is_limited])
        masks &= ~avoided
        masks[~masks.any(1), -1] = True  # with nothing left, it passes
        return planes, masks
