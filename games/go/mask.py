"""The moves that a policy is offered. This is a prior and not a rule: opponents may play any legal move.

A policy never fills its own true eye, and passes only when all that is left is self-atari that captures nothing. Even
random play then ends with the dead stones captured, which is what area scoring needs.
"""

import numpy as np
from numba import njit

from league.games.go.rules import Boards, is_legal
from league.games.go.tactics import captures, is_true_eye, liberties_after
from league.games.protocol import Flags, Integers


@njit(cache=True)
def offered_actions(boards: Boards, games: Integers, colours: Integers, masks: Flags) -> None:
    """Fill `masks`, [G, points + 1]."""
    for row in range(len(games)):
        board, colour = boards[games[row]], colours[row]
        may_pass = True
        for action in range(board.size * board.size):
            cell = np.int64(board.cells[action])
            masks[row, action] = is_legal(board, cell, colour) and not is_true_eye(board, cell, colour)
            if may_pass and masks[row, action]:
                may_pass = liberties_after(board, cell, colour) == 1 and not captures(board, cell, colour)
        masks[row, -1] = may_pass
