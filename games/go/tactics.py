"""Chains, liberties and ladders, read on sets of points."""

from numba import njit

from league.games.go.bits import ROOM, Points, count, east, first, north, room, south, west

_LONGEST_READING = ROOM // 3 - 1  # in ataris


@njit(cache=True)
def beside(points: Points) -> Points:
    return north(points) | south(points) | east(points) | west(points)


@njit(cache=True)
def tally(a: Points, b: Points, c: Points, d: Points) -> tuple[Points, Points, Points, Points]:
    """The points that are in at least one of these, two, three and four."""
    either, both = (a | b, c | d), (a & b, c & d)
    two = both[0] | both[1] | (either[0] & either[1])
    return either[0] | either[1], two, (both[0] & either[1]) | (both[1] & either[0]), both[0] & both[1]


@njit(cache=True)
def beside_many(points: Points) -> tuple[Points, Points, Points, Points]:
    """The points that are beside at least one of these, two, three and four."""
    return tally(north(points), south(points), east(points), west(points))


@njit(cache=True)
def true_eyes(sound: Points, others: Points, empty: Points, board: Points) -> Points:
    """Every neighbour is own and not in atari, and opposing diagonals, plus one at an edge, total under two."""
    above, below, inner = north(others), south(others), beside_many(board)[3]
    one_flaw, two_flaws, _, _ = tally(east(above), west(above), east(below), west(below))
    return empty - beside(board - sound) - two_flaws - (one_flaw - inner)


@njit(cache=True)
def chain_of(seed: Points, stones: Points) -> Points:
    while True:
        grown = seed | (beside(seed) & stones)
        if grown == seed:
            return seed
        seed = grown


@njit(cache=True)
def _can_capture(chain: Points, attackers: Points, empty: Points) -> bool:
    near = beside(chain) & attackers - beside_many(empty)[1]
    while near:
        other = chain_of(first(near), attackers)
        if count(beside(other) & empty) < 2:
            return True
        near -= other
    return False


@njit(cache=True)
def is_caught(chain: Points, defenders: Points, attackers: Points, board: Points) -> bool:
    """Whether a chain in atari, with its side to move, dies in a ladder.

    It escapes if it reaches three liberties, or if a chain beside it ever has fewer than two. So no stone is lifted.
    """
    stack, top = room(board), 0  # numba cannot cache a function that calls itself
    for _ in range(_LONGEST_READING):
        empty = board - defenders - attackers
        way_out = beside(chain) & empty
        longer = chain_of(chain | way_out, defenders)
        liberties = beside(longer) & (empty - way_out)
        if count(liberties) < 3 and not _can_capture(chain, attackers, empty):
            if count(liberties) < 2:
                return True
            for atari in (first(liberties), liberties - first(liberties)):
                stack[top], stack[top + 1], stack[top + 2] = longer, defenders | way_out, attackers | atari
                top += 3
        if top == 0:
            break
        top -= 3
        chain, defenders, attackers = stack[top], stack[top + 1], stack[top + 2]
    return False


@njit(cache=True)
def ladder_starts(chain: Points, defenders: Points, attackers: Points, board: Points) -> Points:
    """Those of a chain's two liberties from which an atari catches it."""
    starts = liberties = beside(chain) & (board - defenders - attackers)
    for atari in (first(liberties), liberties - first(liberties)):
        if not is_caught(chain, defenders, attackers | atari, board):
            starts -= atari
    return starts


@njit(cache=True)
def by_liberties_left(
    moves: Points, own: Points, roomy: Points, prey: Points, empty: Points
) -> tuple[Points, Points, Points]:
    """The moves that leave their chain under two liberties, two, and three. Those beside `roomy` stones are left out.

    `prey` is the other side's stones that are in atari.
    """
    _, two, three, four = beside_many(empty)
    left = (moves - beside(roomy)) & beside(own | prey)
    alone = moves - beside(own | prey)
    fewer, two, three = alone - two, alone & two - three, alone & three - four
    while left:
        point = first(left)
        left -= point
        liberties = count(beside(chain_of(point, own)) & ((empty - point) | chain_of(beside(point) & prey, prey)))
        fewer = fewer | point if liberties < 2 else fewer
        two = two | point if liberties == 2 else two
        three = three | point if liberties == 3 else three
    return fewer, two, three
