import dataclasses
from collections import Counter
from random import Random

import pytest

from league.policies.strangers import STRANGER
from league.population.league import ACTORS
from league.population.matchmaking import Matchmaker, Pool
from tests.population.simulation import DUEL, Simulation


def pool_of(simulation, member):
    roster = simulation.roster
    return Pool(roster.live[member], roster, simulation.payoffs, simulation.settings.league, 0.0, Random(0))


def shares(simulation, member, **scores):
    for opponent, score in scores.items():
        simulation.set_score(member, opponent, score)
    pool = pool_of(simulation, member)
    drawn = Counter(Matchmaker().opponent(pool) for _ in range(4000))
    return pytest.approx({name: count / 4000 for name, count in drawn.items()}, abs=0.025)


@pytest.fixture
def full():
    simulation = Simulation(mode="full")
    simulation.snapshot("main", 1)
    simulation.snapshot("main_exploiter", 2)
    return simulation


def test_selfplay_meets_no_snapshot():
    assert shares(Simulation(mode="selfplay"), "main") == {"main": 1}


def test_a_main_that_fails_against_nobody_plays_half_hard_and_half_itself(full):
    drawn = shares(full, "main", **{"main-0": 0.9, "main-1": 0.8, "main_exploiter-2": 0.5})
    assert drawn == {"main": 0.5, "main-0": 0.5 / 30, "main-1": 0.5 * 4 / 30, "main_exploiter-2": 0.5 * 25 / 30}


def test_a_main_returns_to_an_exploiter_that_beats_it_before_its_own_past(full):
    drawn = shares(full, "main", **{"main-0": 1, "main-1": 0.6, "main_exploiter-2": 0.2})
    assert drawn == {"main": 0.35, "main-1": 0.1, "main_exploiter-2": 0.4 + 0.15}


def test_a_main_returns_to_the_past_that_it_has_forgotten(full):
    assert shares(full, "main", **{"main-0": 1, "main-1": 0.6, "main_exploiter-2": 1}) == {"main": 0.35, "main-1": 0.65}


def test_the_draw_is_uniform_when_every_weight_is_zero(full):
    everyone = dict.fromkeys(full.roster.frozen, 1)
    assert shares(full, "league_exploiter", **everyone) == dict.fromkeys(everyone, 1 / 3)


def test_a_league_exploiter_is_capped_and_counts_an_unplayed_pair_as_even(full):
    drawn = shares(full, "league_exploiter", **{"main-0": 0.75, "main-1": 0})
    assert drawn == {"main-0": 0.2, "main-1": 0.4, "main_exploiter-2": 0.4}


def test_a_main_exploiter_plays_the_live_main_unless_that_is_hopeless(full):
    assert shares(full, "main_exploiter", main=0.11) == {"main": 1}
    drawn = shares(full, "main_exploiter", main=0.09, **{"main-0": 0.9, "main-1": 0.5})
    assert drawn == {"main-0": 9 / 34, "main-1": 25 / 34}


@pytest.mark.parametrize(
    ("share_used", "score", "due"), [(0.01, 0.9, False), (0.03, 0.69, False), (0.03, 0.71, True), (0.081, 0.0, True)]
)
def test_a_snapshot_is_due_on_beating_every_target_or_after_the_longest_period(share_used, score, due):
    simulation = Simulation(mode="full")
    simulation.roster.live["main_exploiter"].trained, simulation.progress.step = True, int(share_used * 10_000)
    simulation.set_score("main_exploiter", "main", score)
    changes = simulation.league.changes_due()
    assert (changes.snapshots, changes.resets) == (
        ["main_exploiter"] * due,
        {"main_exploiter": "main-0"} if due else {},
    )


def test_who_resets(full):
    pools = [pool_of(full, name) for name in full.roster.live]
    counts = {pool.member: sum(Matchmaker().resets(pool) for _ in range(1000)) for pool in pools}
    assert counts == {"main": 0, "main_exploiter": 1000, "league_exploiter": pytest.approx(250, abs=40)}


@pytest.mark.parametrize(("score", "share"), [(1.0, 0.1), (0.75, 0.25), (0.1, 0.5)])
def test_strangers_get_the_share_of_the_games_that_they_win(score, share):
    simulation = Simulation(mode="auto")
    simulation.set_score("main", STRANGER, score)
    dealt = [simulation.league.deal({ACTORS: 32})[1] for _ in range(200)]
    met = sum(each.games for each in dealt if each.opponents == (STRANGER,))
    assert met / sum(each.games for each in dealt) == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(("mode", "spec"), [("selfplay", DUEL), ("auto", dataclasses.replace(DUEL, zero_sum=False))])
def test_strangers_play_only_as_rivals_in_an_auto_league(mode, spec):
    simulation = Simulation(spec, mode=mode)
    assert {simulation.league.deal({ACTORS: 32})[1].opponents for _ in range(50)} == {("main",)}


def test_an_auto_league_returns_to_its_past_as_far_as_it_has_forgotten_it():
    simulation = Simulation(mode="auto")
    for step in (1, 2, 3):
        simulation.snapshot("main", step)
    recent = {"main-2": 0, "main-3": 0}
    assert shares(simulation, "main", **recent, **{"main-0": 1, "main-1": 0.7}) == {"main": 0.95, "main-1": 0.05}
    assert shares(simulation, "main", **{"main-1": 0.1}) == {"main": 0.65, "main-1": 0.35}
