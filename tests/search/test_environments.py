from pathlib import Path

import numpy as np
import pytest

from league.core.model import RETURN
from league.games.registry import make_game
from tests.fakes import ONLY, flat_advisor, play, started

OWN = f"{Path(__file__).with_name('environments.py')}:"


@pytest.mark.parametrize("name", [f"{OWN}Gamble", "gym:CartPole-v1", "gym:FrozenLake-v1", "pettingzoo:tictactoe"])
def test_an_environment_that_hides_nothing_may_be_searched(name):
    assert make_game(name).why_no_search() is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        (f"{OWN}TossedEarly", "information is hidden"),
        (f"{OWN}TossedLate", "information is hidden"),
        (f"{OWN}SecretPick", "information is hidden"),
        ("gym:Blackjack-v1", "information is hidden"),
        (f"{OWN}TossedEarlyAmidNoise", "information may be hidden"),
        (f"{OWN}TossedGlobally", "does not replay alike"),
        (f"{OWN}Locked", "cannot be copied"),
        ("pettingzoo:rps", "simultaneous"),
    ],
)
def test_any_other_is_refused_with_the_reason(name, cause):
    assert cause in make_game(name).why_no_search()


def test_search_weighs_chance_without_knowing_or_changing_what_the_game_will_draw():
    advisor, paid = flat_advisor(f"{OWN}Gamble", 600), set()
    for seed in range(4):
        batch = started(advisor.game, seed)
        outcomes = {each.action: each.outcome[RETURN, 0] for each in advisor.advise(batch).candidates}
        assert outcomes == pytest.approx({0: 0.4, 1: 0.5, 2: 0.3}, abs=0.12)
        reward = play(batch, [1]).rewards[0, 0]
        assert reward == play(started(advisor.game, seed), [1]).rewards[0, 0]
        paid.add(reward)
    assert paid == {0, 1}


def test_search_finds_the_only_defence_in_an_environment_that_starts_afresh_when_it_is_pickled():
    advisor = flat_advisor("pettingzoo:tictactoe", 150)
    play(batch := started(advisor.game), [0, 4, 1])
    before = batch.observe(ONLY, batch.to_move(ONLY))[0]
    assert advisor.advise(batch).ranked()[0] == 2
    np.testing.assert_array_equal(batch.observe(ONLY, batch.to_move(ONLY))[0], before)
