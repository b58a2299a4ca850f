import dataclasses
import itertools
from collections import Counter

import numpy as np
import pytest

from league.cli.league_view import print_standings
from league.config.settings import Budget
from league.population.league import ACTORS, League
from league.population.members import snapshot_steps
from league.population.standings import Standings
from league.store.state import State
from tests.population.simulation import DUEL, Simulation


def draw(matchup):
    return [0] * len(matchup)


def test_old_games_decay_and_the_seats_are_balanced():
    simulation, random = Simulation(snapshot_share=1.0, weakness_share=0.0), np.random.default_rng(0)
    games = []

    def returns_of(matchup):
        seat = matchup.index("main")
        games.append((seat, random.choice([-1, 0, 1], p=[0.1, 0.2, 0.7] if seat else [0.6, 0.3, 0.1])))
        return np.where(np.arange(2) == seat, 1, -1) * games[-1][1]

    simulation.play(returns_of, count=9)
    weighted = [
        [(0.99**age, (won + 1) / 2) for age, (own, won) in enumerate(games[::-1]) if own == seat] for seat in (0, 1)
    ]
    slow = np.mean([sum(weight * points for weight, points in each) / sum(dict(each)) for each in weighted])
    assert simulation.payoffs.scores("main", ["main-0", "unplayed"]) == pytest.approx([slow, 0.5])


def test_in_poker_the_score_follows_the_money_and_not_the_hands_won():
    simulation, own = Simulation(), np.array([1.0, 1.0, -4.0])
    simulation.payoffs.record("main", "main-0", [(own, -own)] * 2, decay=1.0)
    assert simulation.payoffs.scores("main", ["main-0"]) == pytest.approx([0.5 - (2 / 3) / (2 * 6**0.5)])


def test_live_members_share_the_learner_by_weight_and_ratings_get_their_share():
    simulation = Simulation(mode="full", mains=[{}, {}], league_exploiter_weight=0.25, rating_share=0.1)
    simulation.snapshot("main", 1)
    seats, games = Counter(), Counter()
    for series in simulation.play(draw, count=800):
        games[series.incarnation is None] += series.games
        if series.incarnation is not None:
            seats[series.member] += series.games * series.matchups(DUEL)[0].count(series.member)
    wanted = {"main": 1, "main2": 1, "main_exploiter": 0.5, "league_exploiter": 0.25}
    assert {name: count / seats["main"] for name, count in seats.items()} == pytest.approx(wanted, abs=0.02)
    assert games[True] / games.total() == pytest.approx(0.1, abs=0.005)


def test_a_reset_forgets_the_payoffs_and_ignores_games_dealt_before_it():
    simulation = Simulation(mode="full", league_exploiters=0)
    simulation.set_score("main_exploiter", "main", 0.9)
    dealt = (simulation.league.deal({ACTORS: 2})[1] for _ in range(9))
    series = next(each for each in dealt if each.member == "main_exploiter")
    taken = simulation.snapshot("main_exploiter", 5, resets={"main_exploiter": "main-0"})
    simulation.league.finish(series.id, np.array([[1, -1], [-1, 1]], np.float32))
    assert simulation.payoffs.scores("main_exploiter", ["main"]) == [0.5]
    assert simulation.roster.frozen[taken].parent == simulation.roster.live["main_exploiter"].parent == "main-0"


def test_snapshots_go_on_when_a_finished_run_is_extended():
    simulation = Simulation()
    simulation.snapshot("main", 10_000)
    simulation.progress.set_budget(Budget(steps=40_000))
    resumed = League(simulation.state, DUEL, simulation.settings.league, seed=0)
    simulation.progress.step, simulation.roster.live["main"].trained = 11_700, True
    assert resumed.changes_due().snapshots == ["main"]


def test_each_other_seat_is_drawn_on_its_own_and_a_side_plays_together():
    many = Simulation(dataclasses.replace(DUEL, seats=("a", "b", "c")))
    many.snapshot("main", 1)
    assert len({series.opponents for series in many.play(draw, count=200)}) == 9
    sided = Simulation(dataclasses.replace(DUEL, seats=("a", "b", "c"), sides=(0, 0, 1)), snapshot_share=0.85)
    (series,) = sided.play(draw)
    assert series.matchups(sided.spec) == [["main", "main", "main-0"], ["main-0", "main-0", "main"]]


def test_a_scripted_guest_is_dealt_games_only_when_its_actor_wants_some():
    simulation = Simulation(scripted=["guest-slow"], rating_share=0.2)
    assert not any("guest-slow" in (each.member, *each.opponents) for each in simulation.play(draw, count=50))
    dealt = [simulation.league.deal({ACTORS: 32, "guest-slow": 2}) for _ in range(50)]
    assert {(host, series.games) for host, series in dealt if "guest-slow" in series.opponents} == {("guest-slow", 2)}
    assert simulation.league.deal({"guest-slow": 2}) is None


def test_rating_games_find_a_cycle_and_pruning_keeps_its_mixture_and_a_spread():
    simulation = Simulation(max_snapshots=12)
    hands = {simulation.snapshot("main", step): step for step in (1, 2, 3)}

    def rock_paper_scissors(matchup):
        first, second = (hands.get(name) for name in matchup)
        lead = [0, 1, -1][(first - second) % 3] if first and second else bool(first) - bool(second)
        return [lead, -lead]

    for _ in range(30):
        simulation.play(rock_paper_scissors, count=3, training=False)
        simulation.league.rate()
    assert simulation.league.standings.mixture == pytest.approx(dict.fromkeys(hands, 1 / 3), abs=0.03)
    assert simulation.league.standings.cyclicity > 0.4
    for step in range(10, 1000, 10):
        simulation.snapshot("main", step)
    steps = snapshot_steps(simulation.roster.frozen)
    assert (len(steps), steps[:4], steps[-1]) == (12, [0, 1, 2, 3], 990)
    assert max(after - before for before, after in itertools.pairwise(steps)) < 300
    assert [each.parent for each in simulation.roster.snapshots()] == [None, *list(simulation.roster.frozen)[:-1]]

    restored = State.model_validate_json(simulation.state.model_dump_json())
    assert Standings(restored.roster, restored.payoffs).report() == simulation.league.standings.report()


@pytest.mark.parametrize(("limit", "kept"), [(0, 60), (2, 3)])
def test_a_snapshot_in_play_is_never_pruned_and_zero_keeps_all(limit, kept):
    simulation = Simulation(max_snapshots=limit)
    simulation.snapshot("main", 1)
    simulation.league.deal({ACTORS: 2}, training=False)
    for step in range(2, 60):
        simulation.snapshot("main", step)
    assert (len(simulation.roster.frozen), "main-1" in simulation.roster.frozen) == (kept, True)


def test_best_is_the_strongest_on_enough_evidence_and_not_the_luckiest():
    simulation = Simulation(scripted=["guest-strong"])
    simulation.set_score(simulation.snapshot("main", 1), "main-0", 0.8, games=500)
    simulation.set_score(simulation.snapshot("main", 2), "main-0", 0.9, games=10)
    simulation.set_score(simulation.snapshot("main", 3), "main-0", 1.0, games=5)
    simulation.set_score("guest-strong", "main-1", 0.9)
    simulation.league.rate()
    report = simulation.league.standings.report()
    elo = {each["name"]: each["elo"] for each in report["members"]}
    assert (report["best"], report["nash"][0]) == ("main-1", 0)
    assert elo["main-0"] == 0 < elo["main-1"] < min(elo["main-2"], elo["main-3"], elo["guest-strong"])


@pytest.mark.parametrize(("later_scores", "is_best"), [([1.0] * 8, False), ([1.0, 0.0] * 4, True)])
def test_an_early_snapshot_is_not_best_if_the_later_ones_together_beat_it(later_scores, is_best):
    simulation = Simulation()
    simulation.set_score(simulation.snapshot("main", 1), "main-0", 0.9, games=20)
    for step, score in enumerate(later_scores, 2):
        simulation.set_score(simulation.snapshot("main", step), "main-1", score, games=2)
    simulation.league.rate()
    report = simulation.league.standings.report()
    assert report["best"] not in (None, "main-0")
    assert (report["best"] == "main-1", report["nash"][1]) == (is_best, float(is_best))


def test_the_first_snapshot_is_not_best_merely_because_no_other_has_enough_games():
    simulation = Simulation()
    for step in range(1, 8):
        simulation.set_score(simulation.snapshot("main", step), "main-0", 0.75, games=4)
    simulation.league.rate()
    report = simulation.league.standings.report()
    assert (report["members"][0]["games"], report["best"], report["nash"]) == (56, None, None)


def test_a_cooperative_game_has_scores_and_a_best_but_no_elo_or_nash():
    simulation = Simulation(dataclasses.replace(DUEL, zero_sum=False), snapshot_share=0.85)
    skills = {"main": 0, "main-0": 1, simulation.snapshot("main", 1): 5, simulation.snapshot("main", 2): 2}
    for training in (True, False):
        simulation.play(lambda matchup: [sum(map(skills.get, matchup))] * 2, count=40, training=training)
    assert simulation.payoffs.scores("main", ["main-0", "main-1", "main-2"]) == pytest.approx([0, 1, 0.25])
    simulation.league.rate()
    report = simulation.league.standings.report()
    assert (report["best"], report["nash"], report["cyclicity"]) == ("main-1", None, None)
    assert {each["elo"] for each in report["members"]} == {None}
    assert np.diff([each["mean_return"] for each in report["members"]]) == pytest.approx([4, -3], abs=1e-3)


def test_only_names_that_we_would_write_are_snapshots():
    assert snapshot_steps(["main-10", "main-9", "main-007", "main-x", "main2-3", "mine", "main-5 copy"]) == [9, 10]


def test_partners_are_one_member_and_two_teams_have_a_nash_mixture():
    spec = dataclasses.replace(DUEL, seats=tuple("NESW"), teams=(0, 1, 0, 1))
    simulation, luck = Simulation(spec), np.random.default_rng(0)
    skills = {"main-0": 0, simulation.snapshot("main", 1): 1}

    def bridge(matchup):
        north, east, south, west = map(skills.get, matchup)
        return np.array([1, -1, 1, -1]) * (1 if luck.random() < 0.5 + 0.125 * (north + south - east - west) else -1)

    simulation.play(bridge, count=200, training=False)
    simulation.league.rate()
    report = simulation.league.standings.report()
    assert (report["payoff"][1][0], report["nash"]) == (pytest.approx(0.75, abs=0.03), [0, 1])


def test_payoffs_that_were_kept_for_other_teams_start_afresh():
    simulation = Simulation(dataclasses.replace(DUEL, seats=tuple("NESW")))
    simulation.set_score(simulation.snapshot("main", 1), "main-0", 0.9)
    spec = dataclasses.replace(simulation.spec, teams=(0, 1, 0, 1))
    league = League(simulation.state, spec, simulation.settings.league, seed=0)
    assert (simulation.state.payoffs.teams, league.standings.games.sum()) == (2, 0)


def rated_at(stake, **spec):
    """A league of three snapshots, in which the later one earns more."""
    simulation = Simulation(dataclasses.replace(DUEL, **spec), snapshot_share=0.85)
    skills = {"main": 0, "main-0": 0, simulation.snapshot("main", 1): 1, simulation.snapshot("main", 2): 2}
    luck = np.random.default_rng(0)

    def returns_of(matchup):
        first, second = (skills[name] + luck.integers(4) for name in matchup)
        return stake * np.array([first - second, second - first] if simulation.spec.zero_sum else [first + second] * 2)

    for training in (True, False):
        simulation.play(returns_of, count=9, training=training)
    simulation.league.rate()
    return simulation


@pytest.mark.parametrize("stake", [2.0**-70, 2.0**-23, 2.0**70])
@pytest.mark.parametrize("zero_sum", [True, False])
def test_matchmaking_and_standings_are_the_same_at_any_stake(zero_sum, stake, capsys):
    usual, scaled = rated_at(1.0, zero_sum=zero_sum), rated_at(stake, zero_sum=zero_sum)
    names = list(usual.roster.frozen)
    assert scaled.payoffs.scores("main", names) == pytest.approx(usual.payoffs.scores("main", names))
    key, unit = ("elo_interval", 1) if zero_sum else ("return_interval", stake)
    expected, found = ([each[key] for each in one.league.standings.report()["members"]] for one in (usual, scaled))
    assert np.divide(found, unit) == pytest.approx(np.array(expected))
    print_standings(report := scaled.league.standings.report())
    printed = capsys.readouterr().out
    assert (f"{report['returns'][2][0]:.2e}" in printed, "Par is 0.5" in printed) == (True, zero_sum)


def test_a_members_interval_stays_within_the_games_bound():
    simulation = Simulation(dataclasses.replace(DUEL, zero_sum=False, return_bound=1.0))
    simulation.set_score(simulation.snapshot("main", 1), "main-0", 0.9, games=10)
    simulation.payoffs.squares *= 100  # a far noisier game
    simulation.league.rate()
    assert [each["return_interval"] for each in simulation.league.standings.report()["members"]] == [[-1, 1]] * 2
