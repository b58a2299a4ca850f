"""The planes that a network sees, from the side of the observing colour, and the actions that it may choose."""

from typing import TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from league.games.go.bits import Points, Words, beside, count, first, first_bit, from_words, only
from league.games.go.mask import is_offered, is_true_eye
from league.games.go.rules import BLACK, Boards
from league.games.go.tactics import after_move, chain_of, is_caught, ladder_starts
from league.games.protocol import Flags, Integers

# The first plane of each group.
STONES, ONES, EDGE, IS_BLACK, RECENT, LIBERTIES, SIZES, EYES, OFFERED = 0, 2, 3, 4, 5, 7, 14, 16, 18
LEAVES, CAPTURES, WOULD_LEAVE, IN_LADDER, STARTS_LADDER, ENTERS_LADDER, PLANES = 19, 22, 23, 25, 27, 29, 30

DESCRIPTION = (
    "Planes of 0 and 1, [plane, row, column] from A1, from the mover's side. 0, 1: own and opposing stones. 2: ones. "
    "3: the edge. 4: ones if black is to move. 5, 6: the last move and the one before. 7 to 9: own chains with 1, 2 "
    "and 3 liberties. 10 to 12: opposing ones. 13: either's with 4. 14, 15: chains of at least 2 stones, and 5. 16, "
    "17: own and opposing true eyes. 18: the moves on offer, which are the legal ones that fill no own true eye. 19 to "
    "22: those of them that leave their chain 1, 2 and 3 liberties, and that capture. 23, 24: points where an opposing "
    "move would leave its chain under 2 liberties, and 2. 25, 26: own and opposing chains that a ladder catches, with "
    "1 liberty and their side to move, or with 2 and the other side to move. 27, 28: the ataris that catch those with "
    "2. 29: moves of plane 20 and not 22 whose chain a ladder then catches. A chain escapes a ladder if it reaches 3 "
    "liberties, or if one beside it has under 2. Action row * size + column plays there, and the last action passes. "
    "The mask is plane 18, and allows a pass only if every move on offer is in plane 19 and not in 22."
)

Planes: TypeAlias = NDArray[np.uint8]


@njit(cache=True)
def observe(
    boards: Boards, games: Integers, colours: Integers, words: Words, stride: int, planes: Planes, masks: Flags
) -> None:
    """Fill `planes`, [G, PLANES, points], which must start as zeros, and `masks`, [G, points + 1]."""
    everywhere, size = from_words(words), boards[0].size
    actions, bits = np.empty(size * stride, np.uint64), np.empty(size * size, np.int64)  # each from the other
    edge = np.empty(size * size, np.uint8)
    for action in range(size * size):
        bits[action] = action // size * stride + action % size
        actions[bits[action]] = action
        edge[action] = count(beside(only(everywhere, bits[action])) & everywhere) < 4
    for row in range(len(games)):
        board, colour, drawn = boards[games[row]], colours[row], planes[row]
        own = opposing = once_own = everywhere - everywhere
        for action in range(size * size):
            cell, point = np.uint64(board.cells[action]), only(everywhere, bits[action])
            is_own, is_opposing = board.stones[cell] == colour, board.stones[cell] == 1 - colour
            own, opposing = own | point if is_own else own, opposing | point if is_opposing else opposing
            once_own = once_own | point if board.ever_held[colour, cell] else once_own
            drawn[STONES, action], drawn[STONES + 1, action] = is_own, is_opposing
            drawn[ONES, action], drawn[EDGE, action], drawn[IS_BLACK, action] = 1, edge[action], colour == BLACK
        for age in range(min(2, board.moves)):
            action = board.actions[board.moves - 1 - age]
            if action < size * size:
                drawn[RECENT + age, action] = 1

        offered = empty = everywhere - own - opposing
        left = empty - (beside(empty) - once_own)  # elsewhere a move is no eye, suicide or repeat
        while left:
            action = actions[first_bit(left)]
            for side in range(2):
                drawn[EYES + side, action] = is_true_eye(board, np.int64(board.cells[action]), colour ^ side)
            if not is_offered(board, np.int64(board.cells[action]), colour):
                offered -= first(left)
            left -= first(left)

        own_in_atari = _draw_chains(drawn, actions, 0, own, opposing, everywhere)
        in_atari = own_in_atari | _draw_chains(drawn, actions, 1, opposing, own, everywhere)
        masks[row, -1] = not _draw_moves(drawn, actions, offered, own, opposing, in_atari, everywhere)
        for action in range(size * size):
            masks[row, action] = drawn[OFFERED, action]


@njit(cache=True)
def _draw(planes: Planes, plane: int, actions: Integers, points: Points) -> None:
    while points:
        planes[plane, actions[first_bit(points)]] = 1
        points -= first(points)


@njit(cache=True)
def _draw_chains(planes: Planes, actions: Integers, side: int, stones: Points, others: Points, board: Points) -> Points:
    """Returns the stones that are in atari."""
    left, empty, in_atari = stones, board - stones - others, board - board
    while left:
        chain = chain_of(first(left), stones)
        left -= chain
        liberties = count(beside(chain) & empty)
        if 1 <= liberties <= 4:
            _draw(planes, LIBERTIES + (6 if liberties == 4 else 3 * side + liberties - 1), actions, chain)
        for plane in range(SIZES, SIZES + (count(chain) >= 2) + (count(chain) >= 5)):
            _draw(planes, plane, actions, chain)
        if liberties == 1:
            in_atari |= chain
            if is_caught(chain, stones, others, board):
                _draw(planes, IN_LADDER + side, actions, chain)
        elif liberties == 2:
            starts = ladder_starts(chain, stones, others, board)
            if starts:
                _draw(planes, IN_LADDER + side, actions, chain)
                _draw(planes, STARTS_LADDER + side, actions, starts)
    return in_atari


@njit(cache=True)
def _draw_moves(
    planes: Planes, actions: Integers, offered: Points, own: Points, opposing: Points, in_atari: Points, board: Points
) -> bool:
    """Returns whether any move on offer is better than a self-atari that captures nothing."""
    left = empty = board - own - opposing
    any_useful = False
    while left:
        action, point = actions[first_bit(left)], first(left)
        left -= point
        if count(beside(point) & empty) < 3:
            liberties = after_move(point, opposing, in_atari & own, empty)[1]
            planes[WOULD_LEAVE, action], planes[WOULD_LEAVE + 1, action] = liberties < 2, liberties == 2
        if point & offered:
            chain, liberties, captures = after_move(point, own, in_atari & opposing, empty)
            planes[OFFERED, action], planes[CAPTURES, action] = 1, captures
            if liberties <= 3:
                planes[LEAVES + liberties - 1, action] = 1
            if liberties == 2 and not captures:
                planes[ENTERS_LADDER, action] = bool(ladder_starts(chain, own | point, opposing, board))
            any_useful |= liberties > 1 or captures
    return any_useful
