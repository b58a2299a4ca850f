import time

import pytest

from league.runtime.coordinator.rounds import Rounds
from league.runtime.workers.evaluator import Allowance


def test_a_round_keeps_its_checkpoint_and_ends_before_the_next_begins():
    steps = [0, 90, 400]
    rounds = Rounds(["random", "earlier"], evaluated_step=0)

    def ask(evaluator):
        rounds.idle.append(evaluator)
        return [(who, order.slot, order.opponent, order.opponent_slot) for who, order in rounds.orders(steps)]

    assert ask(b"a") == [(b"a", "main-400", 0, None)]
    steps.append(500)
    assert ask(b"b") == [(b"b", "main-400", 1, "main-90")]
    assert rounds.in_play() == {"main-90", "main-400"}
    rounds.finish(b"a")
    assert ask(b"a") == []
    rounds.finish(b"b")
    assert [slot for _, slot, _, _ in ask(b"b")] == ["main-500", "main-500"]


def test_an_evaluator_rests_until_its_share_covers_its_own_cpu_and_the_servers(monkeypatch):
    rests, allowance = [], Allowance(cpus=0.2)
    monkeypatch.setattr(time, "sleep", rests.append)
    own = allowance.spent()
    allowance.spent_elsewhere = 1000
    allowance.rest()
    assert own > 0
    assert rests == [pytest.approx((1000 + own) / 0.2, abs=5)]


def test_a_lost_evaluators_match_goes_to_another_and_counts_once():
    rounds = Rounds(["random"], evaluated_step=0)
    rounds.idle.extend([b"lost", b"next"])
    ((_, order),) = rounds.orders([0, 90])
    rounds.forget(b"lost")
    assert list(rounds.orders([0, 90])) == [(b"next", order)]
    assert [bool(rounds.finish(each)) for each in (b"lost", b"next", b"next")] == [False, True, False]
