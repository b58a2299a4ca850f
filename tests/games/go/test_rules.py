import numpy as np
import pytest
from open_spiel.python.observation import make_observation
from sgfmill.boards import Board

from league.games.go.game import Go
from tests.fakes import play

ONLY = np.array([0])


def points(size, text):
    return [
        size * size if each == "pass" else (int(each[1:]) - 1) * size + "ABCDEFGHJ".index(each[0])
        for each in text.split()
    ]


@pytest.mark.parametrize(
    ("size", "komi", "count"), [(5, 0.0, 1500), (6, 2.5, 500), (9, 7.5, 1000), (13, -3.0, 60), (19, 7.5, 20)]
)
def test_random_games_match_openspiel_move_for_move(size, komi, count):
    """The one difference is superko: OpenSpiel allows a repeated position, and calls the game drawn."""
    game, random = Go(size, komi), np.random.default_rng(size)
    batch, theirs = game.batch(count), game.as_openspiel()
    observer = make_observation(theirs)

    def position(state):
        observer.set_from(state, 0)
        return observer.tensor[: 2 * size * size].astype(np.uint8).tobytes()

    states = [theirs.new_initial_state() for _ in range(count)]
    seen = [{position(state)} for state in states]
    live, repeats_refused, winners = np.arange(count), 0, set()
    while len(live):
        legal = batch.legal(live)
        actions = (random.random(legal.shape) * legal).argmax(1)
        assert batch.to_move(live).tolist() == [states[each].current_player() for each in live]
        step = batch.step(live, actions)
        stones = batch.observe(live, np.zeros_like(live))[0][:, :2]
        for row, each in enumerate(live):
            state, ours = states[each], set(np.flatnonzero(legal[row]).tolist())
            allowed = set(state.legal_actions())
            assert ours <= allowed
            for refused in allowed - ours:
                assert position(state.child(refused)) in seen[each]
                repeats_refused += 1
            state.apply_action(actions[row])
            now = position(state)
            assert stones[row].tobytes() == now
            assert (now in seen[each]) == (actions[row] == size * size)
            seen[each].add(now)
            assert step.terminated[row] == state.is_terminal()
            assert step.rewards[row].tolist() == state.returns()
        winners |= set(step.rewards[step.terminated, 0].tolist())
        live = live[~step.terminated]
    assert {-1, 1} <= winners
    assert size > 5 or (repeats_refused > 0 and 0 in winners)


def test_the_margin_matches_sgfmill():
    random = np.random.default_rng(0)
    for _ in range(100):
        batch, board, over = Go(7, komi=0).batch(1), Board(7), False
        while not over:
            action, colour = random.choice(np.flatnonzero(batch.legal(ONLY)[0])), "bw"[batch.to_move(ONLY)[0]]
            if action < 49:
                board.play(*divmod(action, 7), colour)
            over = play(batch, [action]).terminated[0]
        assert batch.ownership(0, 0).sum() == -batch.ownership(0, 1).sum() == board.area_score()


def test_a_ko_may_be_retaken_only_after_a_move_elsewhere():
    batch = Go(5).batch(1)
    play(batch, points(5, "B1 C1 A2 D2 B3 C3 E5 B2 C2"))
    (retake,) = points(5, "B2")
    assert not batch.legal(ONLY)[0, retake]
    play(batch, points(5, "A5 E4"))
    assert batch.legal(ONLY)[0, retake]


@pytest.mark.parametrize("action", [0, 1, -1, 26], ids=["suicide", "occupied", "negative", "past the pass"])
def test_an_illegal_move_raises_and_changes_no_game(action):
    batch = Go(5).batch(2)
    play(batch, points(5, "B1 E5 A2"))
    with pytest.raises(ValueError, match="illegal in game 0"):
        batch.step(np.array([1, 0]), np.array([12, action]))
    assert batch.to_move(np.array([0, 1])).tolist() == [1, 0]


def test_two_passes_end_the_game_and_komi_decides_an_empty_board():
    batch = Go(9).batch(1)
    assert not play(batch, [81]).terminated[0]
    step = play(batch, [81])
    assert step.terminated[0]
    assert step.rewards.tolist() == [[-1, 1]]


def test_the_move_cap_scores_the_board_as_it_stands():
    step = play(Go(5, komi=0.5, max_moves=3).batch(1), points(5, "A1 E5 C3"))
    assert step.terminated[0]
    assert step.rewards.tolist() == [[1, -1]]
