"""Our own games as SGF."""

from collections.abc import Sequence

from league.games.go.notation import point_of
from league.games.go.sgf.tree import Tree, escaped, serialise


def coordinates(action: int, size: int) -> str:
    point = point_of(action, size)
    return chr(ord("a") + point[1]) + chr(ord("a") + size - 1 - point[0]) if point else ""


def encode(tree: Tree) -> bytes:
    tree.nodes[0] |= {"FF": ["4"], "GM": ["1"], "CA": ["UTF-8"]}
    return serialise(tree).encode(errors="replace")


def write_game(size: int, komi: float, actions: Sequence[int], players: Sequence[str], result: str) -> bytes:
    facts = {"SZ": str(size), "KM": f"{komi:g}", "RU": "Chinese", "PB": players[0], "PW": players[1], "RE": result}
    moves = [{"BW"[number % 2]: [coordinates(action, size)]} for number, action in enumerate(actions)]
    return encode(Tree([{name: [escaped(value)] for name, value in facts.items()}, *moves]))
