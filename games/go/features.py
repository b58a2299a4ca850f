"""The network's input planes, from the observing colour's point of view, and the mask of actions on offer.

The mask is a prior and not a rule: opponents may play any legal move. A policy never fills its own true eye, and passes
only when every remaining move is a self-atari that captures nothing. Even random play then ends with the dead stones
captured, which area scoring needs.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.compiling import compiled, inner
from league.games.go.bits import Points, count, draw, first, first_action, holding, only_if, rest, room, whole_board
from league.games.go.rules import BLACK, Board, Boards, is_legal
from league.games.go.tactics import (
    Reaches,
    beside,
    beside_many,
    by_liberties_left,
    enter_chains,
    enter_points,
    is_caught,
    ladder_starts,
    reach_at,
    true_eyes,
)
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

Sets: TypeAlias = Points  # a set of points for each plane


@compiled()
def observe(
    boards: Boards, games: Integers, colours: Integers, rows: tuple[int, ...], planes: NDArray[np.uint8], masks: Flags
) -> None:
    """Fill `planes`, [G, PLANES, points], and `masks`, [G, points + 1]. `len(rows)` is the board's size."""
    everywhere = whole_board(rows)
    sets, reaches, points = room(everywhere), room(everywhere), planes.shape[2]
    for row in range(len(games)):
        board, colour, drawn = boards[games[row]], colours[row], planes[row]
        for plane in range(PLANES):
            sets[plane] = everywhere - everywhere
        own, opposing = holding(everywhere, board.stones, colour), holding(everywhere, board.stones, 1 - colour)
        sets[STONES], sets[STONES + 1], sets[ONES] = own, opposing, everywhere
        sets[EDGE] = everywhere - beside_many(everywhere)[3]
        if colour == BLACK:
            sets[IS_BLACK] = everywhere
        if row == 0:
            enter_points(board, reaches, everywhere)
        enter_chains(board, reaches, colour, own)
        enter_chains(board, reaches, 1 - colour, opposing)
        for side in range(2):
            _read_chains(sets, board, reaches, colour ^ side, side)
            _read_ladders(sets, board, reaches, colour ^ side, side)
        _offer(sets, board, colour)
        _read_moves(sets, board, reaches, colour)

        for plane in range(PLANES):
            draw(drawn, plane, sets[plane])
        for age in range(min(2, board.moves)):
            action = board.actions[board.moves - 1 - age]
            if action < points:
                drawn[RECENT + age, action] = 1
        draw(masks[row], 0, sets[OFFERED])
        masks[row, points] = sets[OFFERED] == sets[LEAVES] - sets[CAPTURES]


@inner()
def _read_chains(sets: Sets, board: Board, reaches: Reaches, colour: int, side: int) -> None:
    """Fill one colour's planes of liberties, chain sizes and eyes. Lone stones are handled all at once.

    `side` is 0 for the observer's stones, and 1 for the opponent's.
    """
    stones, others, everywhere = sets[STONES + side], sets[STONES + 1 - side], sets[ONES]
    left, empty = stones & beside(stones), everywhere - stones - others
    one, two, three, four = beside_many(empty)
    for liberties, points in enumerate((one - two, two - three, three - four, four), 1):
        sets[_liberty_plane(side, liberties)] |= points & stones - left
    sets[SIZES] |= left
    while left:
        reach = reach_at(board, reaches, colour, left)
        chain, liberties = reach & stones, count(reach & empty)
        left -= chain
        sets[_liberty_plane(side, liberties)] |= only_if(chain, 0 < liberties < 5)
        sets[SIZES + 1] |= only_if(chain, count(chain) >= 5)
    sets[EYES + side] = true_eyes(stones - sets[_liberty_plane(side, 1)], others, empty, everywhere)


@inner()
def _liberty_plane(side: int, liberties: int) -> int:
    return LIBERTIES + (6 if liberties >= 4 else 3 * side + liberties - 1)


@inner()
def _read_ladders(sets: Sets, board: Board, reaches: Reaches, colour: int, side: int) -> None:
    """Fill the planes of one colour's chains that a ladder catches, and of the ataris that start those ladders."""
    stones, others = sets[STONES + side], sets[STONES + 1 - side]
    left, empty = sets[_liberty_plane(side, 1)] | sets[_liberty_plane(side, 2)], sets[ONES] - stones - others
    while left:
        reach = reach_at(board, reaches, colour, left)
        chain = first(left) | (reach & stones)
        left -= chain
        if count(reach & empty) == 1:
            caught = is_caught(board, reaches, colour, reach, others, empty - empty, empty)
        else:
            starts = ladder_starts(board, reaches, colour, reach, others, empty, True)
            sets[STARTS_LADDER + side] |= starts
            caught = bool(starts)
        sets[IN_LADDER + side] |= only_if(chain, caught)


@inner()
def _offer(sets: Sets, board: Board, colour: int) -> None:
    """Fill the plane of the moves on offer: the legal moves that fill no own true eye."""
    own, everywhere = sets[STONES], sets[ONES]
    empty = everywhere - own - sets[STONES + 1]
    sets[OFFERED] = (empty - sets[EYES]) & beside(empty | (own - sets[LIBERTIES]) | sets[LIBERTIES + 3])
    left = sets[OFFERED] & holding(everywhere, board.ever_held[colour], 1)  # only these points can repeat a position
    while left:
        if not is_legal(board, np.int64(board.cells[first_action(left)]), colour):
            sets[OFFERED] -= first(left)
        left = rest(left)


@inner()
def _read_moves(sets: Sets, board: Board, reaches: Reaches, colour: int) -> None:
    """Fill the planes that describe each move's result: the liberties left, captures and ladders entered.

    Moves beside a roomy chain are skipped, because they are sure to leave more liberties than any plane counts.
    """
    own, opposing, offered = sets[STONES], sets[STONES + 1], sets[OFFERED]
    empty, own_in_atari, prey = sets[ONES] - own - opposing, sets[LIBERTIES], sets[LIBERTIES + 3]
    roomy = opposing - prey - sets[LIBERTIES + 4] - sets[LIBERTIES + 5]
    tight = empty - beside_many(empty)[2] - beside(roomy)
    theirs = by_liberties_left(board, reaches, 1 - colour, tight, opposing, own_in_atari, empty)
    sets[WOULD_LEAVE], sets[WOULD_LEAVE + 1], _ = theirs
    roomy = own - own_in_atari - sets[LIBERTIES + 1] - sets[LIBERTIES + 2] - sets[LIBERTIES + 6]
    ours = by_liberties_left(board, reaches, colour, offered - beside(roomy), own, prey, empty)
    sets[LEAVES], sets[LEAVES + 1], sets[LEAVES + 2] = ours
    sets[CAPTURES] = offered & beside(prey)
    left = sets[LEAVES + 1] - sets[CAPTURES]
    while left:
        point, left = first(left), rest(left)
        reach = reach_at(board, reaches, colour, point)
        if ladder_starts(board, reaches, colour, reach, opposing, empty - point, False):
            sets[ENTERS_LADDER] |= point
