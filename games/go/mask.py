"""The points that a policy is offered. This is a prior and not a rule: opponents may play any legal move.

A policy never fills its own true eye, and passes only when all that is left is self-atari that captures nothing. Even
random play then ends with the dead stones captured, which is what area scoring needs.
"""

from numba import njit

from league.games.go.rules import BORDER, SIDES, STRIDE, Board, is_legal, liberties_at

_CORNERS = (-STRIDE - 1, -STRIDE + 1, STRIDE - 1, STRIDE + 1)


@njit(cache=True)
def is_offered(board: Board, cell: int, colour: int) -> bool:
    return is_legal(board, cell, colour) and not is_true_eye(board, cell, colour)


@njit(cache=True)
def is_true_eye(board: Board, cell: int, colour: int) -> bool:
    """Every neighbour is own and not in atari, and opposing diagonals, plus one at an edge, total under two."""
    at_edge = 0
    for side in SIDES:
        if board.stones[cell + side] == BORDER:
            at_edge = 1
        elif board.stones[cell + side] != colour or liberties_at(board, cell + side) == 1:
            return False
    flaws = at_edge
    for corner in _CORNERS:
        flaws += board.stones[cell + corner] == 1 - colour
    return flaws < 2
