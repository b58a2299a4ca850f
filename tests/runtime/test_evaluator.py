"""An evaluator's rounds, with the coordinator and the inference server played by the test."""

import contextlib

import numpy as np
import pytest

from league.config.loading import validated
from league.games.registry import make_game
from league.runtime.messages import Actions, Evaluate, Evaluated, Observed
from league.runtime.workers.evaluator import Allowance, evaluate
from tests.eval import small_games


class Peers(contextlib.ExitStack):
    """A session in which every slot plays action 0. It raises IndexError when its orders run out."""

    def __init__(self, name, opponent, games, rounds):
        super().__init__()
        self.settings = validated({"game": name, "evaluation.opponents": [opponent]})
        self.spec, self.seeds, self.results = make_game(name).spec, np.random.default_rng(0), []
        self.orders = [Evaluate("main-1", 0, "main-1" if opponent == "self" else None, games)] * rounds

    def connect(self, server):
        return self

    def send(self, message):
        if isinstance(message, Observed):
            self.asked = message
        elif isinstance(message, Evaluated):
            self.results.append(message)

    def poll(self, seconds):
        return self.orders.pop() if seconds is None else None

    def expect(self, kind):
        return Actions(self.asked.request, np.zeros(len(self.asked.masks), np.int64), self.asked.memories, {}, 0.0)

    def evaluated(self):
        with self, pytest.raises(IndexError, match="pop from empty"):
            evaluate(self, Allowance(cpus=1e9))
        return self.results


def test_it_counts_every_seat_against_itself_and_takes_back_a_guess_once():
    first, second = Peers(f"{small_games.__file__}:RarelyGenerous", "self", games=400, rounds=2).evaluated()
    assert ("was taken to be zero-sum" in first.notice, second.notice) == (True, None)
    for metrics in (first.metrics, second.metrics):
        assert (metrics["eval/self/games_a"], metrics["eval/self/games_b"]) == (400, 400)
        assert ("eval/self/score" in metrics, metrics["eval/self/return"] > 0) == (False, True)


def test_its_environments_last_from_round_to_round(tmp_path):
    log = tmp_path / "log"
    assert len(Peers(f"{small_games.__file__}:Simulator(log='{log}')", "none", games=16, rounds=5).evaluated()) == 5
    assert 16 < log.read_text().count("built") == log.read_text().count("closed") < 32
