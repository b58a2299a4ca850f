"""The planes and the move mask, against a slow version on sgfmill's board."""

import numpy as np
from sgfmill.boards import Board

from league.games.go.game import Go
from tests.fakes import play

SIZE, ONLY = 6, np.array([0])
POINTS = [divmod(action, SIZE) for action in range(SIZE * SIZE)]


def around(point, steps=((0, 1), (1, 0), (0, -1), (-1, 0))):
    return [near for down, across in steps if (near := (point[0] + down, point[1] + across)) in POINTS]


def liberties(board, point):
    chain = [point]
    for stone in chain:
        chain += [near for near in around(stone) if board.get(*near) == board.get(*point) and near not in chain]
    return len({near for stone in chain for near in around(stone) if board.get(*near) is None})


def is_true_eye(board, point, own):
    diagonals = around(point, ((1, 1), (1, -1), (-1, 1), (-1, -1)))
    flaws = sum(board.get(*each) not in (None, own) for each in diagonals) + (len(diagonals) < 4)
    return flaws < 2 and all(board.get(*near) == own and liberties(board, near) > 1 for near in around(point))


def slowly(board, own, legal, history):
    planes, may_pass = np.zeros((16, SIZE, SIZE), np.uint8), True
    planes[2], planes[15] = 1, own == "b"
    for age, action in enumerate(history[:-3:-1]):
        if action < len(POINTS):
            planes[9 + age][POINTS[action]] = 1
    for action, point in enumerate(POINTS):
        if stone := board.get(*point):
            planes[int(stone != own)][point] = 1
            if (count := liberties(board, point)) <= 3:
                planes[2 + count + 3 * (stone != own)][point] = 1
        elif legal[action] and not is_true_eye(board, point, own):
            after = board.copy()
            after.play(*point, own)
            left, captures = (
                liberties(after, point),
                len(after.list_occupied_points()) <= len(board.list_occupied_points()),
            )
            planes[(slice(11, 15), *point)] = 1, left == 1, left == 2, captures
            may_pass &= left == 1 and not captures
    return planes, [*planes[11].ravel().astype(bool), may_pass]


def test_planes_and_mask_match_a_slow_version():
    random, used = np.random.default_rng(0), np.zeros(16, bool)
    for _ in range(30):
        batch, board, history, over = Go(SIZE).batch(1), Board(SIZE), [], False
        while not over:
            seats = batch.to_move(ONLY)
            (planes,), (mask,) = batch.observe(ONLY, seats)
            expected_planes, expected_mask = slowly(board, "bw"[seats[0]], batch.legal(ONLY)[0], history)
            np.testing.assert_array_equal(planes, expected_planes)
            assert mask.tolist() == expected_mask
            used |= planes.any((1, 2))
            history.append(random.choice(np.flatnonzero(mask)))
            if history[-1] < len(POINTS):
                board.play(*POINTS[history[-1]], "bw"[seats[0]])
            over = play(batch, history[-1:]).terminated[0]
    assert used.all()
