import json
from pathlib import Path

import numpy as np
import pytest

from league.core.experience import SearchPlan
from league.search.gumbel import gumbel_search
from tests.fakes import flat_advisor, play
from tests.search.table import TableModel

FROM_MCTX = json.loads(Path(__file__).with_name("mctx.json").read_text())


class Given:
    """A generator whose Gumbels are known."""

    def __init__(self, gumbels):
        self.gumbel, self.random = lambda size: np.array(gumbels), np.zeros


@pytest.mark.parametrize("case", FROM_MCTX, ids=lambda case: f"{case['seats']}-{case['simulations']}")
def test_it_agrees_with_mctx(case):
    plan = SearchPlan(case["simulations"], case["considered"], least_range=1e-8)
    found = gumbel_search(TableModel(case["seats"], case["discount"]), plan, 1.0, Given(case["gumbels"]))
    assert (found.visits.tolist(), found.actions.tolist()) == (case["visits"], case["actions"])
    np.testing.assert_allclose(found.policies, case["policies"], atol=2e-5)
    tried = np.array(case["policies"]) * (found.visits > 0)
    np.testing.assert_allclose(found.returns[:, 0], (tried * case["q"]).sum(1) / tried.sum(1), atol=1e-3)


def searched(name, openings, simulations):
    advisor = flat_advisor(name, simulations)
    batch, games = advisor.game.batch(len(openings)), np.arange(len(openings))
    batch.reset(games, games)
    for game, opening in enumerate(openings):
        for action in opening:
            batch.step(games[game : game + 1], np.array([action]))
    found = gumbel_search(advisor.model(batch, games), SearchPlan(simulations), 0.0, np.random.default_rng(0))
    return found, batch


def test_each_game_of_a_batch_finds_its_own_win_or_its_only_defence():
    found, batch = searched("tic_tac_toe", [[0, 3, 1, 4], [0, 3, 8, 4, 1], [0, 4, 1], [4, 0, 2]], 200)
    assert found.actions.tolist() == found.policies.argmax(1).tolist() == [2, 5, 2, 6]
    assert found.returns[:2] == pytest.approx(np.array([[1, -1], [-1, 1]]), abs=0.05)
    assert not found.policies[~batch.legal(np.arange(4))].any()


def test_a_seat_that_moves_twice_keeps_its_own_sign():
    """On a board of one by two boxes, the last two lines each close a box for whoever takes the first of them."""
    found, batch = searched("dots_and_boxes(num_rows=1,num_cols=2)", [[0, 1, 2, 3, 4]], 32)
    mover = batch.to_move(np.array([0]))[0]
    play(batch, found.actions)
    assert (batch.to_move(np.array([0]))[0], found.returns[0, mover]) == (mover, pytest.approx(1, abs=0.1))


def test_the_third_of_three_seats_plays_for_itself():
    game = "pig(players=3,winscore=2,horizon=4)"
    found, batch = searched(game, [[1, 1]], 4000)
    assert (batch.to_move(np.array([0]))[0], batch.action_name(0, found.actions[0])) == (2, "roll")
    assert found.returns[0] == pytest.approx([-5 / 12, -5 / 12, 5 / 6], abs=0.1)
