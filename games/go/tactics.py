"""Chains, liberties and ladders, read on sets of points."""

from numba import njit

from league.games.go.bits import ROOM, Points, beside, count, first, room

_LONGEST_READING = ROOM // 3 - 1  # in ataris


@njit(cache=True)
def chain_of(seed: Points, stones: Points) -> Points:
    while True:
        grown = seed | (beside(seed) & stones)
        if grown == seed:
            return seed
        seed = grown


@njit(cache=True)
def _can_capture(chain: Points, attackers: Points, empty: Points) -> bool:
    near = beside(chain) & attackers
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
def after_move(point: Points, own: Points, in_atari: Points, empty: Points) -> tuple[Points, int, bool]:
    """The new stone's chain, its liberties, and whether it captures. `in_atari` is of the other side's stones."""
    captured, chain = chain_of(beside(point) & in_atari, in_atari), chain_of(point, own)
    return chain, count(beside(chain) & ((empty - point) | captured)), bool(captured)
