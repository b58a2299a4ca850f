"""Writes league's own games as SGF."""

from collections.abc import Sequence

from league.games.go.notation import point_of
from league.games.go.sgf.tree import Tree, escaped, serialise


def coordinates(action: int, size: int) -> str:
    """Return an action as SGF's two letters, or an empty string for a pass."""
    point = point_of(action, size)
    return chr(ord("a") + point[1]) + chr(ord("a") + size - 1 - point[0]) if point else ""


def encode(tree: Tree) -> bytes:
    """Return a tree as a UTF-8 file, after setting the root's FF, GM and CA to match."""
    tree.nodes[0] |= {"FF": ["4"], "GM": ["1"], "CA": ["UTF-8"]}
    return serialise(tree).encode(errors="replace")


def write_game(size: int, komi: float, actions: Sequence[int], players: Sequence[str], result: str) -> bytes:
    """Return the SGF file for a game in which the colours alternate from an empty board."""
    facts = {"SZ": str(size), "KM": f"{komi:g}", "RU": "Chinese", "PB": players[0], "PW": players[1], "RE": result}
    moves = [{"BW"[number % 2]: [coordinates(action, size)]} for number, action in enumerate(actions)]
    return encode(Tree([{name: [escaped(value)] for name, value in facts.items()}, *moves]))
