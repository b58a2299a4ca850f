"""A perfect player of Chomp, to measure a trained one against."""

import functools
import random

from chomp import COLUMNS, ROWS


@functools.cache
def winning_moves(squares):
    """Return the moves that leave the other player with no winning move. Square 0 is the poison."""
    return [move for move in sorted(squares - {0}) if not winning_moves(left_after(squares, move))]


def left_after(squares, move):
    return frozenset(each for each in squares if each // COLUMNS < move // COLUMNS or each % COLUMNS < move % COLUMNS)


def perfect():
    generator = random.Random(0)

    def choose(observation, action_mask):
        squares = frozenset(observation[: ROWS * COLUMNS].nonzero()[0].tolist())  # The rest marks the seat.
        return generator.choice(winning_moves(squares) or action_mask.nonzero()[0].tolist())

    return choose
