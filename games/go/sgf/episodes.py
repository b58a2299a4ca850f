"""SGF games as episodes to learn from. Stones that were set up become moves, with passes between them."""

import itertools
import re
from collections.abc import Iterator

from league.games.go.game import Go
from league.games.go.rules import BLACK, WHITE
from league.games.go.sgf import conventions
from league.games.go.sgf.reading import action_of, decode, points_of, size_of
from league.games.go.sgf.tree import Node, parse_all
from league.games.protocol import Episode

_COLOURS = {"B": BLACK, "W": WHITE}


def read_episodes(content: bytes, game: Go) -> Iterator[Episode | ValueError]:
    for tree in parse_all(decode(content)):
        try:
            yield tree if isinstance(tree, ValueError) else _episode(tree.main_line(), game)
        except ValueError as error:
            yield error


def _episode(nodes: list[Node], game: Go) -> Episode:
    """The episode stops where league's rules end the game, even if the players went on."""
    if (size := size_of(nodes)) != game.size:
        raise ValueError(f"its board is {size}x{size}, and not {game.size}x{game.size}")
    passing, actions, set_up = size * size, list[int](), set[int]()
    for colour, action, is_set_up in _moves(nodes, size):
        if colour != len(actions) % 2:
            set_up.add(len(actions))
            actions.append(passing)
        if is_set_up:
            set_up.add(len(actions))
        actions.append(action)
    ends = (place + 2 for place, pair in enumerate(itertools.pairwise(actions)) if pair == (passing, passing))
    length = min(next(ends, len(actions)), game.max_moves)
    players = [conventions.fact(nodes, name) for name in ("PB", "PW")]
    return Episode(actions[:length], players, resigned=_loser(nodes, game), set_up=frozenset(set_up))


def _moves(nodes: list[Node], size: int) -> Iterator[tuple[int, int, bool]]:
    """Yield each stone's or pass's colour and action, and whether it was set up."""
    if conventions.lacks_handicap(nodes):
        if not (points := conventions.usual_handicap(nodes, size)):
            raise ValueError("it has a handicap, but lacks the stones")
        yield from ((BLACK, point, True) for point in points)
    has_moved = False
    for node in nodes:
        if "AE" in node or (has_moved and ("AB" in node or "AW" in node)):
            raise ValueError("its position is edited in the course of the game")
        stones = [
            [(colour, point, True) for point in sorted(points_of(node.get(f"A{name}", []), size))]
            for name, colour in _COLOURS.items()
        ]
        yield from filter(None, itertools.chain(*itertools.zip_longest(*stones)))
        for name in (name for name in node if name in _COLOURS):
            has_moved = True
            yield from ((_COLOURS[name], action_of(value, size), False) for value in node[name])


def _loser(nodes: list[Node], game: Go) -> int | None:
    """Return who lost by the record, counted again with the game's komi. A loss on time says nothing of the board."""
    result = re.match(r"([BW])\s*\+\s*(?:(\d+(?:\.\d+)?)|R|$)", conventions.fact(nodes, "RE").upper())
    if not result:
        return None
    black_lead = (1 if result[1] == "B" else -1) * float(result[2] or "inf")
    if (komi := conventions.komi_of(nodes, game.size, [])) is not None:
        black_lead += komi - game.komi
    return WHITE if black_lead > 0 else BLACK if black_lead < 0 else None
