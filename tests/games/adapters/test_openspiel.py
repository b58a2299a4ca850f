import dataclasses

import numpy as np
import pytest

from league.errors import GameError
from league.games.registry import make_game
from tests.fakes import ONLY, Uniform, play, record_game, started


def test_chance_follows_the_seed_and_the_games_own_odds():
    batch, games = make_game("kuhn_poker").batch(3000), np.arange(3000)
    deals = []
    for _ in range(2):
        batch.reset(games, games)
        deals.append([tuple(batch.openspiel_state(each).history()) for each in games])
    assert deals[0] == deals[1]
    assert [deals[0].count(deal) / 3000 for deal in set(deals[0])] == pytest.approx([1 / 6] * 6, abs=0.025)


def test_a_seat_sees_its_own_card_and_not_the_others():
    batch, games = make_game("kuhn_poker").batch(100), np.arange(100)
    batch.reset(games, games)
    seen = batch.observe(games, batch.to_move(games))[0]
    assert len({(batch.openspiel_state(each).history()[0], seen[each].tobytes()) for each in games}) == 3


def test_a_simultaneous_move_is_not_seen_until_all_are_made():
    game, seen = make_game("goofspiel(num_cards=3,points_order=descending)"), []
    for action in (0, 2):
        play(batch := started(game), [action])
        seen.append(batch.observe(ONLY, batch.to_move(ONLY)))
    assert batch.to_move(ONLY)[0] == 1
    np.testing.assert_equal(*seen)
    assert play(started(make_game("matrix_rps")), [0, 1]).rewards.tolist() == [[-1, 1]]


@pytest.mark.parametrize(
    "name", ["2048", "cliff_walking", "leduc_poker(players=3)", "dots_and_boxes", "laser_tag(horizon=50)"]
)
def test_each_seats_rewards_add_up_to_its_return(name):
    game = make_game(name)
    batch = game.batch(1)
    trajectories = record_game(game.spec, batch, Uniform(1), unroll_length=2000)
    returns = [each.per_decision["rewards"].sum() for each in trajectories]
    assert returns == pytest.approx(batch.openspiel_state(0).returns())


def test_a_game_declares_its_kind():
    specs = [make_game(name).spec for name in ("connect_four", "leduc_poker", "matrix_pd", "catch")]
    assert [each.layout for each in specs] == ["board", "flat", "flat", "flat"]
    assert [each.zero_sum for each in specs] == [True, True, False, False]
    assert [each.hidden_information for each in specs] == [False, True, True, False]
    assert [each.return_bound for each in specs] == [1, 13, 10, 1]


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("capture_the_flag", (5 + 2, 5, 7)),
        ("checkers(rows=5,columns=8)", (5 + 2, 5, 8)),
        ("twixt(board_size=12)", (12 + 2, 12, 10)),
        ("connect_four(rows=5,board_axes=chw)", (3 + 2, 5, 7)),
        ("capture_the_flag(board_axes=hwc)", (7 + 2, 5, 5)),
    ],
)
def test_planes_come_first_unless_a_parameter_says_otherwise(name, shape):
    spec = make_game(name).spec
    assert spec.observation_shape == shape
    assert make_game(spec.name).spec == spec


@pytest.mark.parametrize(
    "name", ["negotiation", "negotiation(rng_seed=3)", "bridge_uncontested_bidding", "zerosum(game=negotiation())"]
)
def test_a_game_that_samples_chance_itself_follows_the_seed(name):
    def states(seeds):
        batch, games = make_game(name).batch(len(seeds)), np.arange(len(seeds))
        batch.reset(games, np.array(seeds))
        return [batch.render(each) for each in games]

    (one, two), (two_again, one_again) = states([1, 2]), states([2, 1])
    assert one == one_again != two == two_again


def test_a_game_that_is_over_at_its_start_is_named():
    with pytest.raises(GameError, match="over before anyone has moved"):
        started(make_game("checkers(rows=5,columns=8)"))


def test_the_state_is_what_the_other_seats_know_and_a_stored_game_keeps_its_own():
    game = make_game("kuhn_poker(players=3)")
    batch = started(game)
    play(batch, [1])
    state = batch.openspiel_state(0)
    expected = state.information_state_tensor(2) + state.information_state_tensor(0)
    assert (batch.state(ONLY, np.array([1]))[0].tolist(), game.spec.state_size) == (expected, len(expected))
    assert make_game(game.spec.name, dataclasses.replace(game.spec, state_size=0)).spec.state_size == 0


def test_a_repeated_game_pays_each_round_once():
    batch = started(make_game("repeated_game(stage_game=matrix_rps(),num_repetitions=3)"))
    paid = [play(batch, [action]).rewards[0].tolist() for action in (0, 1, 0, 2, 1, 1)]
    assert paid == [[0, 0], [-1, 1], [0, 0], [1, -1], [0, 0], [0, 0]]
