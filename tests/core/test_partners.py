from types import SimpleNamespace

import numpy as np
import pytest

from league.core.partners import PartnersRewards
from league.games.protocol import GameSpec, Step
from league.games.registry import make_game
from tests.fakes import ONLY, Uniform, record_game

SEATS = range(5)


def move_of(mover, rewards, absent):
    going = np.zeros(1, bool)
    step = Step(np.array([rewards], np.float32), going, going, absent_seats=np.isin([SEATS], absent))
    return SimpleNamespace(games=ONLY, seats=np.array([mover]), step=step)


def partners_for(discount, **fields):
    spec = GameSpec(seats=tuple("abcde"), observation_shape=(1,), actions=1, **fields)
    return spec, PartnersRewards(spec, 1, discount)


@pytest.mark.parametrize("fields", [{"teams": (0, 1, 0, 1, 0)}, {"cooperative": True}])
def test_an_absent_seats_rewards_match_a_slow_version(fields):
    (spec, partners), random = partners_for(0.9, **fields), np.random.default_rng(0)
    for _ in range(5):
        partners.begin(ONLY)
        deaths, missed_rounds = random.permutation([3, 8, 12, 20, 99]), [0.0] * 5
        for time in range(30):
            absent = [seat for seat in SEATS if deaths[seat] <= time]
            mover = random.choice([seat for seat in SEATS if seat not in absent])
            expected = (rewards := random.normal(size=5) * (random.random(5) < 0.5)).copy()
            for seat in absent:
                present = [each for each in spec.partners_of(seat) if each not in absent]
                if mover in present:
                    missed_rounds[seat] += 1 / len(present)
                if present and not rewards[seat]:
                    expected[seat] = rewards[present].mean()
                expected[seat] *= 0.9 ** missed_rounds[seat]
            np.testing.assert_allclose(partners.rewards(move_of(mover, rewards, absent))[0], expected, atol=1e-5)


def test_a_seat_with_no_partners_keeps_its_own_rewards():
    assert partners_for(0.5)[1].rewards(move_of(0, [1, 0, 2, 0, 0], [1, 2])).tolist() == [[1, 0, 2, 0, 0]]


def test_a_unit_that_dies_early_has_the_discounted_return_of_the_last_one_standing():
    game = make_game("battle(units=3)")
    trajectories = record_game(game.spec, game.batch(1), Uniform(0), discount=0.9)
    rewards = [each.per_decision["rewards"] for each in trajectories]
    assert len(set(map(len, rewards))) > 1
    returns = [each @ 0.9 ** np.arange(len(each)) for each in rewards]
    assert returns == pytest.approx([returns[0]] * 3, rel=1e-4)
