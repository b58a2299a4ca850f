from pathlib import Path

import numpy as np
import pytest

from league.games.measures import measure
from league.games.protocol import Game, Step
from league.games.reading import measured_lines
from league.games.registry import make_game
from league.games.symmetries import verified_symmetries
from tests.fakes import ScriptedBatch
from tests.games import structured_games

STRUCTURED = structured_games.__name__
RECALL = f"{Path(__file__).parents[2]}/scripts/recall.py:Recall"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (RECALL, True),
        (f"{STRUCTURED}:blind_cart_pole", True),
        ("gym:CartPole-v1", False),
        ("gym:Pendulum-v1", False),
        ("gym:Taxi", False),
        (f"{STRUCTURED}:Archer", False),
    ],
    ids=lambda each: str(each).rpartition(":")[2],
)
def test_memory_is_needed_only_where_the_past_tells_what_the_present_does_not(name, expected):
    assert measure(make_game(name)).needs_memory is expected


def test_length_branching_and_reward_density_are_those_of_random_play():
    found = measure(make_game(f"{STRUCTURED}:Stones"))
    assert (found.length, found.branching, found.reward_density) == pytest.approx((4, (16 * 15 * 14 * 13) ** 0.25, 1))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("othello", (0, 2, 4, 6)),  # A quarter turn swaps the colours of the first four discs.
        ("connect_four", (0, 7)),
        (f"{STRUCTURED}:Stones", tuple(range(8))),
        (f"{STRUCTURED}:Stones(favoured=[0])", (0, 4)),
        (f"{STRUCTURED}:Stones(favoured=[1])", ()),  # Only its rewards tell it from its images.
        ("breakthrough", ()),
    ],
)
def test_a_board_has_only_the_symmetries_that_played_games_bear_out(name, expected):
    assert verified_symmetries(make_game(name)) == expected


@pytest.mark.parametrize(
    ("name", "is_repeated", "has_deal"),
    [
        ("repeated_game(stage_game=matrix_rps(),num_repetitions=1000)", True, False),
        ("pettingzoo:rps", True, False),
        ("goofspiel(num_cards=13,points_order=descending)", False, False),
        ("leduc_poker", False, True),
        ("tic_tac_toe", False, False),
        ("battle(enemy=self)", False, True),
    ],
)
def test_a_repeated_round_and_a_deal_are_told_from_other_games(name, is_repeated, has_deal):
    found = measure(make_game(name))
    assert (found.is_repeated, found.has_deal) == (is_repeated, has_deal)


def test_a_game_that_reuses_its_array_of_rewards_is_not_taken_for_a_repeated_one():
    class Reusing(ScriptedBatch):
        """Each move pays more than the last, whatever is played."""

        paid = np.zeros((4, 2), np.float32)

        def to_move(self, games):
            return np.zeros_like(games)

        def step(self, games, actions):
            self.paid += 1
            return Step(self.paid, *np.zeros((2, len(games)), bool))

    class Rising(Game):
        spec = ScriptedBatch.spec

        def batch(self, size):
            return Reusing([], [])

    assert not measure(Rising()).is_repeated


@pytest.mark.parametrize(("rounds", "said"), [(50, "50 decisions a seat"), (1000, "games too long to finish")])
def test_a_length_is_told_only_if_a_game_ended(rounds, said):
    game = make_game(f"repeated_game(stage_game=matrix_rps(),num_repetitions={rounds})")
    assert measured_lines(game.spec, measure(game))[0].startswith(f"In random play: {said}")
