"""What a legal move would do, read from the board without playing it. Features and the move mask both ask."""

from numba import njit

from league.games.go.rules import (
    BORDER,
    EMPTY,
    SIDES,
    STRIDE,
    Board,
    captured_by,
    first_visit,
    liberties_at,
    start_fill,
)

_CORNERS = (-STRIDE - 1, -STRIDE + 1, STRIDE - 1, STRIDE + 1)


@njit(cache=True)
def captures(board: Board, cell: int, colour: int) -> bool:
    for side in SIDES:  # noqa: SIM110 (numba has no generator expressions)
        if captured_by(board, cell, colour, cell + side):
            return True
    return False


@njit(cache=True)
def liberties_after(board: Board, cell: int, colour: int) -> int:
    """The liberties that the new stone's chain would have, counted no further than three."""
    start_fill(board, cell)
    done, found, liberties = 0, 1, 0
    while done < found and liberties < 3:
        stone = board.queue[done]
        done += 1
        for side in SIDES:
            near = stone + side
            if first_visit(board, near):
                if board.stones[near] == colour:
                    board.queue[found] = near
                    found += 1
                elif board.stones[near] == EMPTY or captured_by(board, cell, colour, near):
                    liberties += 1
    return min(liberties, 3)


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
