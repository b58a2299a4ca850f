"""Writes a GTP game as SGF. In such a game stones may be set up, and either colour may move."""

import itertools
from collections.abc import Sequence

import numpy as np

from league.games.go.position import Position
from league.games.go.scoring import Scoring
from league.games.go.sgf.tree import Node, Tree
from league.games.go.sgf.writing import coordinates, encode


def write_history(positions: Sequence[Position], scoring: Scoring) -> bytes:
    """Return the SGF file for these positions. Each follows from the last by a move, and perhaps set-up stones."""
    size = positions[0].size
    root = {"SZ": [str(size)], "KM": [f"{scoring.komi:g}"], **_setup(Position(size), positions[0])}
    if scoring.rules:
        root["RU"] = [scoring.rules]
    if scoring.handicap:
        root["HA"] = [str(scoring.handicap)]
    nodes = [root]
    for before, after in itertools.pairwise(positions):
        assert after.last is not None
        nodes.append({"BW"[after.last_mover]: [coordinates(after.last, size)]})
        if setup := _setup(before.after(after.last_mover, after.last), after):
            nodes.append(setup)
    return encode(Tree(nodes))


def _setup(position: Position, wanted: Position) -> Node:
    """Return the node of set-up properties that turns `position` into `wanted`."""
    node: Node = {}
    for point in np.flatnonzero(position.stones != wanted.stones).tolist():
        node.setdefault(("AB", "AW", "AE")[wanted.stones[point]], []).append(coordinates(point, position.size))
    if node:
        node["PL"] = ["BW"[wanted.to_move]]
    return node
