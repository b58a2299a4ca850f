import pytest

from league.config.settings import EvaluationSettings
from league.games.registry import make_game
from league.runtime.coordinator.match_sizes import MatchSizes
from league.runtime.coordinator.rounds import Rounds
from league.runtime.workers.evaluator import Allowance


def sizes_for(*opponents, game="tic_tac_toe", **settings):
    return MatchSizes(EvaluationSettings(opponents=list(opponents), **settings), make_game(game).spec, cpus=2)


def play(sizes, opponent, games, seconds_a_game, score):
    figures = {"games": games, "cpu_seconds": games * seconds_a_game, "score": score}
    sizes.played(opponent, {f"eval/{opponent}/{key}": value for key, value in figures.items()})
    return games * seconds_a_game


def test_a_round_keeps_its_checkpoint_and_ends_before_the_next_begins():
    steps = [0, 90, 400]
    rounds = Rounds(sizes_for("random", "earlier"), evaluated_step=0)

    def ask(evaluator):
        rounds.idle.append(evaluator)
        return [(who, order.slot, order.opponent, order.opponent_slot) for who, order in rounds.orders(steps, 600)]

    assert ask(b"a") == [(b"a", "main-400", 0, None)]
    steps.append(500)
    assert ask(b"b") == [(b"b", "main-400", 1, "main-90")]
    assert rounds.in_play() == {"main-90", "main-400"}
    rounds.finish(b"a")
    assert ask(b"a") == []
    rounds.finish(b"b")
    assert [slot for _, slot, _, _ in ask(b"b")] == ["main-500", "main-500"]


def test_the_last_weights_play_next_and_meet_every_opponent():
    rounds, played = Rounds(sizes_for("random", "earlier"), evaluated_step=0), []
    for steps in ([0, 90], [0, 90, 400], [0, 90, 400]):
        assert not rounds.has_covered(400)
        rounds.idle.append(b"a")
        played += [(order.slot, order.opponent) for _, order in rounds.orders(steps, 600)]
        rounds.skip_to(400)
        rounds.finish(b"a")
    assert (played, rounds.has_covered(400)) == ([("main-90", 0), ("main-400", 0), ("main-400", 1)], True)


@pytest.mark.parametrize("engine_seconds", [0.5, 1, 3])
def test_a_tenth_of_two_cores_for_ten_minutes_pays_for_ten_rounds_and_the_last(engine_seconds):
    sizes, costs, spent = sizes_for("random", "engine"), {"random": 0.02, "engine": engine_seconds}, 0
    for number in range(11):
        games = sizes.of_round(600, is_last=number == 10)
        spent += sum(play(sizes, name, count, costs[name], 0.5) for name, count in games.items())
        assert all(count % 2 == 0 for count in games.values())
    assert (60 < spent <= 120, games["random"]) == (True, 32)


def test_an_opponent_that_is_always_beaten_leaves_its_time_to_one_that_tells_something():
    sizes = sizes_for("weak", "even")
    for _ in range(2):
        play(sizes, "weak", 4, 0.5, score=1)
        play(sizes, "even", 4, 0.5, score=0.5)
    assert sizes.of_round(600, is_last=False) == {"weak": 4, "even": 12}


def test_a_number_of_games_that_was_asked_for_is_kept():
    sizes = sizes_for("engine", games=400)
    play(sizes, "engine", 400, 100, 0.5)
    assert sizes.of_round(600, is_last=False) == {"engine": 400}


def test_an_evaluator_rests_until_its_share_covers_its_own_cpu_and_the_servers():
    allowance = Allowance(cpus=0.2)
    own = allowance.spent()
    allowance.spent_elsewhere = 1000
    assert own > 0
    assert allowance.debt() == pytest.approx((1000 + own) / 0.2, abs=5)


def test_a_lost_evaluators_match_goes_to_another_and_counts_once():
    rounds = Rounds(sizes_for("random"), evaluated_step=0)
    rounds.idle.extend([b"lost", b"next"])
    ((_, order),) = rounds.orders([0, 90], 600)
    rounds.forget(b"lost")
    assert list(rounds.orders([0, 90], 600)) == [(b"next", order)]
    assert [bool(rounds.finish(each)) for each in (b"lost", b"next", b"next")] == [False, True, False]
