"""The planes that a network sees, from the side of the observing colour."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from league.games.go.rules import BLACK, EMPTY, Boards, liberties_at
from league.games.go.tactics import captures, liberties_after
from league.games.protocol import Flags, Integers

# The first plane of each group.
STONES = 0  # own, opposing
ONES = 2
LIBERTIES = 3  # own chains with 1, 2 and 3 liberties, then opposing ones
RECENT = 9  # the last move, and the one before it
OFFERED = 11
LEAVES = 12  # offered moves that leave their chain with 1 liberty, and with 2
CAPTURES = 14  # offered moves that capture
IS_BLACK = 15
PLANES = 16

DESCRIPTION = (
    "Planes of 0 and 1, [plane, row, column] from A1, from the mover's side. 0, 1: own and opposing stones. 2: ones. "
    "3 to 5: own chains with 1, 2 and 3 liberties. 6 to 8: opposing ones. 9, 10: the last move and the one before. "
    "11: the moves on offer, which are the legal ones that fill no own true eye. 12 to 14: those of them that leave "
    "their chain 1 liberty, that leave 2, and that capture. 15: ones if black is to move. Action row * size + column "
    "plays there, and the last action passes. The mask is plane 11, and allows a pass only if every move on offer is "
    "in plane 12 and not in 14."
)


@njit(cache=True)
def draw_planes(boards: Boards, games: Integers, colours: Integers, masks: Flags, planes: NDArray[np.uint8]) -> None:
    """Fill `planes`, [G, PLANES, points], which must start as zeros."""
    for row in range(len(games)):
        board, colour = boards[games[row]], colours[row]
        points = board.size * board.size
        for action in range(points):
            cell = np.int64(board.cells[action])
            planes[row, ONES, action] = 1
            planes[row, IS_BLACK, action] = colour == BLACK
            if board.stones[cell] != EMPTY:
                opposing = 0 if board.stones[cell] == colour else 1
                planes[row, STONES + opposing, action] = 1
                if liberties_at(board, cell) <= 3:
                    planes[row, LIBERTIES + 3 * opposing + liberties_at(board, cell) - 1, action] = 1
            elif masks[row, action]:
                planes[row, OFFERED, action] = 1
                planes[row, CAPTURES, action] = captures(board, cell, colour)
                left = liberties_after(board, cell, colour)
                if left <= 2:
                    planes[row, LEAVES + left - 1, action] = 1
        for age in range(min(2, board.moves)):
            action = board.actions[board.moves - 1 - age]
            if action < points:
                planes[row, RECENT + age, action] = 1
