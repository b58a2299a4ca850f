import numpy as np
import pytest

from league import Agent, InputError
from league.core.policy import PROBABILITIES, Decision
from league.games.registry import make_game
from tests.games.test_conformance import OWN


class BySeat:
    """Plays the action that it has for the seat whose mark it sees."""

    memory = 0

    def __init__(self, actions):
        self.actions = np.array(actions)

    def submit(self, request):
        actions = self.actions[request.observations[:, -2:].argmax(1)]
        return Decision(actions, request.memories, {PROBABILITIES: np.eye(3)[actions]})


def test_an_agent_needs_the_seat_only_if_it_plays_differently_by_seat():
    game = make_game(f"{OWN}:Cards")
    alike, unlike = (Agent(game, BySeat(actions), 0, 1.0, 0) for actions in ([2, 2], [2, 1]))
    assert (alike.act(5), unlike.act(5, seat="red"), unlike.act(5, seat="blue")) == (2, 2, 1)
    with pytest.raises(InputError, match="Give seat=, one of red, blue"):
        unlike.act(5)
