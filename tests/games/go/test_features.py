"""The planes and the move mask, against a slow version on sgfmill's board."""

import numpy as np
import pyspiel
import pytest
from sgfmill.boards import Board
from sgfmill.common import opponent_of

from league.errors import InputError
from league.games.go.game import Go
from tests.fakes import play

ONLY = np.array([0])


def around(board, point, steps=((0, 1), (1, 0), (0, -1), (-1, 0))):
    near = [(point[0] + down, point[1] + across) for down, across in steps]
    return [each for each in near if min(each) >= 0 and max(each) < board.side]


def chain_at(board, point):
    chain = [point]
    for stone in chain:
        chain += [near for near in around(board, stone) if board.get(*near) == board.get(*point) and near not in chain]
    return set(chain)


def border(board, point):
    chain = chain_at(board, point)
    return {near for stone in chain for near in around(board, stone)} - chain


def free(board, point):
    return [near for near in border(board, point) if board.get(*near) is None]


def liberties(board, point):
    return len(free(board, point))


def with_stone(board, point, colour):
    board = board.copy()
    board.board[point[0]][point[1]] = colour
    return board


def is_caught(board, point):
    if any(board.get(*near) and liberties(board, near) < 2 for near in border(board, point)):
        return False
    board = with_stone(board, *free(board, point), board.get(*point))
    return liberties(board, point) < 2 or bool(ladder_starts(board, point))


def ladder_starts(board, point):
    ataris = free(board, point) if liberties(board, point) == 2 else []
    return [each for each in ataris if is_caught(with_stone(board, each, opponent_of(board.get(*point))), point)]


def is_true_eye(board, point, own):
    diagonals = around(board, point, ((1, 1), (1, -1), (-1, 1), (-1, -1)))
    flaws = sum(board.get(*each) not in (None, own) for each in diagonals) + (len(diagonals) < 4)
    return flaws < 2 and all(board.get(*near) == own and liberties(board, near) > 1 for near in around(board, point))


def after(board, point, colour):
    """With the liberties that the move leaves, which a suicide has none of, and whether it captures."""
    later = board.copy()
    later.play(*point, colour)
    captures = len(later.list_occupied_points()) <= len(board.list_occupied_points())
    return later, liberties(later, point) if later.get(*point) else 0, captures


def slowly(board, own, legal, history):
    planes, may_pass = np.zeros((30, board.side, board.side), np.uint8), True
    planes[2:4], planes[3, 1:-1, 1:-1], planes[4] = 1, 0, own == "b"
    for age, action in enumerate(history[:-3:-1]):
        if action < board.side**2:
            planes[5 + age][divmod(action, board.side)] = 1
    for action, point in enumerate(board.board_points):
        here = planes[(slice(None), *point)]
        if stone := board.get(*point):
            side, count, starts = int(stone != own), liberties(board, point), ladder_starts(board, point)
            here[side], here[7 + 3 * side :][:3] = 1, (count == 1, count == 2, count == 3)
            here[13:16] = count == 4, len(chain_at(board, point)) >= 2, len(chain_at(board, point)) >= 5
            here[25 + side] = is_caught(board, point) if count == 1 else bool(starts)
            for each in starts:
                planes[27 + side][each] = 1
            continue
        here[16:18] = is_true_eye(board, point, own), is_true_eye(board, point, opponent_of(own))
        theirs = after(board, point, opponent_of(own))[1]
        here[23:25] = theirs < 2, theirs == 2
        if legal[action] and not here[16]:
            later, left, captures = after(board, point, own)
            here[18:23] = 1, left == 1, left == 2, left == 3, captures
            here[29] = not captures and bool(ladder_starts(later, point))
            may_pass &= left == 1 and not captures
    return planes, [*planes[18].ravel().astype(bool), may_pass]


@pytest.mark.parametrize(
    ("size", "games", "every"), [(5, 15, 1), (10, 1, 7), (11, 1, 7)]
)  # the last has wider sets of points
def test_planes_and_mask_match_a_slow_version(size, games, every):
    random, used = np.random.default_rng(0), np.zeros(30, bool)
    for _ in range(games):
        batch, board, history, over = Go(size).batch(1), Board(size), [], False
        while not over:
            seats = batch.to_move(ONLY)
            (planes,), (mask,) = batch.observe(ONLY, seats)
            if len(history) % every == 0:
                expected_planes, expected_mask = slowly(board, "bw"[seats[0]], batch.legal(ONLY)[0], history)
                np.testing.assert_array_equal(planes, expected_planes)
                assert mask.tolist() == expected_mask
                used |= planes.any((1, 2))
            history.append(random.choice(np.flatnonzero(mask)))
            if history[-1] < size**2:
                board.play(*divmod(history[-1], size), "bw"[seats[0]])
            over = play(batch, history[-1:]).terminated[0]
    assert used.all()


@pytest.mark.parametrize(("breaker", "caught"), [(18, True), (15 * 19 + 15, False)])
def test_a_ladder_is_read_across_the_largest_board(breaker, caught):
    batch = Go(19).batch(1)
    play(batch, [2 * 19 + 3, 3 * 19 + 3, 3 * 19 + 2, breaker, 4 * 19 + 2, 361, 2 * 19 + 4, 361])
    planes = batch.observe(ONLY, ONLY)[0][0]
    assert planes[26, 3, 3] == caught


def test_a_state_whose_history_lacks_its_handicap_stones_is_refused():
    with pytest.raises(InputError, match="no handicap"):
        Go(19).translate(pyspiel.load_game("go(handicap=2)").new_initial_state(), None, 1)
