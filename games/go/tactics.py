"""Reads chains, liberties and ladders on bitboards.

A chain's *reach* is the set of points beside its stones. Reaches are computed once for a position and kept in a lookup
table, so that following a move costs a few lookups, and seldom a flood fill.
"""

from typing import TypeAlias

import numpy as np

from league.compiling import inner
from league.games.go.bits import Points, count, east, first, first_action, north, only_if, rest, room, south, west
from league.games.go.rules import CELLS, SIDES, STRIDE, Board

Reaches: TypeAlias = Points  # [3, CELLS]: of a black chain at that cell, of a white one, and of that point alone

_ALONE = 2 * CELLS
_LONGEST_READING = 199  # in ataris, whose positions must fit in one `room`


@inner()
def beside(points: Points) -> Points:
    return north(points) | south(points) | east(points) | west(points)


@inner()
def tally(a: Points, b: Points, c: Points, d: Points) -> tuple[Points, Points, Points, Points]:
    """Return the points that are in at least one, two, three and four of these sets."""
    either, both = (a | b, c | d), (a & b, c & d)
    two = both[0] | both[1] | (either[0] & either[1])
    return either[0] | either[1], two, (both[0] & either[1]) | (both[1] & either[0]), both[0] & both[1]


@inner()
def beside_many(points: Points) -> tuple[Points, Points, Points, Points]:
    """Return the points that are beside at least one, two, three and four of these points."""
    return tally(north(points), south(points), east(points), west(points))


@inner()
def true_eyes(sound: Points, others: Points, empty: Points, board: Points) -> Points:
    """Return the empty points whose neighbours are all `sound` (own and not in atari), with under two flaws.

    Each opposing stone on a diagonal is a flaw, and so is being on the edge.
    """
    above, below, middle = north(others), south(others), beside_many(board)[3]
    one_flaw, two_flaws, _, _ = tally(east(above), west(above), east(below), west(below))
    return empty - beside(board - sound) - two_flaws - (one_flaw - middle)


@inner()
def chain_of(seed: Points, stones: Points) -> Points:
    """Return the stones that are connected to `seed`, by flood fill."""
    while True:
        grown = seed | (beside(seed) & stones)
        if grown == seed:
            return seed
        seed = grown


@inner()
def enter_points(board: Board, reaches: Reaches, everywhere: Points) -> None:
    """Store the reach of every single point."""
    left = everywhere
    for action in range(board.size * board.size):
        reaches[_ALONE + board.cells[action]], left = beside(first(left)), rest(left)


@inner()
def enter_chains(board: Board, reaches: Reaches, colour: int, stones: Points) -> None:
    """Store the reach of each of one colour's chains, at every cell of the chain."""
    start, left = colour * CELLS, stones
    for cell in range((board.size + 2) * STRIDE):
        reaches[start + cell] = stones - stones
    while left:
        cell, left = _cell(board, left), rest(left)
        reaches[start + board.chain[cell]] |= reaches[_ALONE + cell]
    while stones:
        cell, stones = _cell(board, stones), rest(stones)
        reaches[start + cell] = reaches[start + board.chain[cell]]


@inner()
def _cell(board: Board, points: Points) -> np.uint16:
    return np.uint16(board.cells[first_action(points)])  # unsigned, which spares numba's test for a negative index


@inner()
def reach_at(board: Board, reaches: Reaches, colour: int, points: Points) -> Points:
    """Return the reach of a stone on the first of these points, with the chains that the stone joins.

    The stone may be on the board already.
    """
    cell = _cell(board, points)
    reach = reaches[_ALONE + cell]
    for side in SIDES:
        reach |= reaches[colour * CELLS + cell + side]
    return reach


@inner()
def _has_atari(
    board: Board, reaches: Reaches, colour: int, among: Points, stones: Points, added: Points, empty: Points
) -> bool:
    """Return whether any stone in `among` has under two liberties. `reaches` covers `stones`, but not `added`."""
    while among:
        stone, among = first(among), rest(among)
        reach = reach_at(board, reaches, colour, stone)
        if count(reach & empty) < 2 and reach & added - stone:
            reach = beside(chain_of(stone, stones | added))
        if count(reach & empty) < 2:
            return True
    return False


@inner(forceinline=True)
def is_caught(
    board: Board, reaches: Reaches, colour: int, reach: Points, attackers: Points, ataris: Points, empty: Points
) -> bool:
    """Return whether a chain in atari, with its owner to move, dies in a ladder.

    The chain escapes if it reaches three liberties, or if a chain beside it ever has fewer than two, so no stone is
    ever captured during the reading. After the first move, `reach` covers only the latest move, since nothing further
    away has changed.
    """
    stack, top = room(empty), 0  # numba cannot cache a function that calls itself
    for _ in range(_LONGEST_READING):
        way_out, near = reach & empty, reach & (attackers | ataris)
        reach = reach_at(board, reaches, colour, way_out)
        liberties = reach & (empty - way_out)
        if count(liberties) < 3 and not _has_atari(board, reaches, 1 - colour, near, attackers, ataris, empty):
            if count(liberties) < 2:
                return True
            for atari in (first(liberties), rest(liberties)):
                stack[top], stack[top + 1], stack[top + 2] = reach, ataris | atari, empty - way_out - atari
                top += 3
        if top == 0:
            break
        top -= 3
        reach, ataris, empty = stack[top], stack[top + 1], stack[top + 2]
    return False


@inner()
def ladder_starts(
    board: Board, reaches: Reaches, colour: int, reach: Points, attackers: Points, empty: Points, every: bool
) -> Points:
    """Return the liberties of a two-liberty chain from which an atari catches it: `every` one, or only the first."""
    left, starts = reach & empty, empty - empty
    while left and (every or not starts):
        atari, left = first(left), rest(left)
        starts |= only_if(atari, is_caught(board, reaches, colour, reach, attackers, atari, empty - atari))
    return starts


@inner()
def by_liberties_left(
    board: Board, reaches: Reaches, colour: int, moves: Points, own: Points, prey: Points, empty: Points
) -> tuple[Points, Points, Points]:
    """Return the moves that leave their chain under two liberties, two, and three.

    `prey` is the opposing stones in atari.
    """
    _, two, three, four = beside_many(empty)
    left, captures = moves & beside(own | prey), beside(prey)
    alone = moves - left
    found = room(empty)  # by liberties
    found[1], found[2], found[3], found[4] = alone - two, alone & two - three, alone & three - four, alone & four
    while left:
        point, left = first(left), rest(left)
        free = empty - point
        if point & captures:
            free |= chain_of(beside(point) & prey, prey)
        liberties = count(reach_at(board, reaches, colour, point) & free)
        found[min(max(1, liberties), 4)] |= point
    return found[1], found[2], found[3]
