import re
from pathlib import Path

import pytest

from league.errors import InputError, LeagueError
from league.population.league import ACTORS, Changes
from league.runtime.rehearsal import rehearse_matchmaker
from tests.population.simulation import DUEL, Simulation

OWN = Path(__file__).with_name("own_matchmakers.py")


def league_with(factory, **settings):
    return Simulation(matchmaker=f"{OWN}:{factory}", **settings)


def opponents(simulation, count):
    return [simulation.league.deal({ACTORS: 2})[1].opponents[0] for _ in range(count)]


def test_it_chooses_each_opponent_by_the_latest_scores():
    simulation = league_with("Hardest")
    simulation.snapshot("main", 1)
    simulation.set_score("main", "main-0", 0.4, games=10)
    assert opponents(simulation, 3) == ["main-0"] * 3
    simulation.play(lambda matchup: [1 if name == "main" else -1 for name in matchup])
    assert opponents(simulation, 3) == ["main-1"] * 3


def test_it_is_obeyed_in_a_league_that_would_be_self_play():
    assert opponents(league_with("Always(name=main-0)", mode="selfplay"), 3) == ["main-0"] * 3


def test_its_draws_follow_the_leagues_seed():
    def drawn():
        simulation = league_with("Lucky")
        simulation.snapshot("main", 1)
        return opponents(simulation, 30)

    assert (first := drawn()) == drawn()
    assert set(first) == {"main-0", "main-1"}


def test_it_decides_on_snapshots_and_resets():
    simulation = league_with("Restarting(every=0.3)", reset_to="first")
    simulation.roster.live["main"].trained = True
    simulation.progress.step = 2900  # of 10,000, long after the built-in rule would take a snapshot
    assert simulation.league.changes_due() == Changes([], {})
    simulation.progress.step = 3000
    assert simulation.league.changes_due() == Changes(["main"], {"main": "main-0"})


def test_nothing_is_dealt_when_it_chooses_nobody_or_a_guest_that_is_busy():
    assert league_with("Always(name=None)").league.deal({ACTORS: 2}) is None
    league = league_with("Always(name=guest-engine)", scripted=["guest-engine"]).league
    assert league.deal({ACTORS: 2}) is None
    venue, series = league.deal({ACTORS: 2, "guest-engine": 2})
    assert (venue, series.opponents) == ("guest-engine", ("guest-engine",))


MISTAKES = [
    ("Always(name=mian)", "chose 'mian', which is not in the league. Did you mean main"),
    ("Always(name=3)", "chose 3, which is not in the league. Return one name"),
    ("Always(name=['main'])", "chose ['main'], which is not in the league."),
    ("SecondSnapshot", "return pool.snapshots()[1]"),
]


@pytest.mark.parametrize(("factory", "cause"), MISTAKES)
def test_a_mistake_during_a_run_is_the_runs_failure_and_names_the_matchmaker(factory, cause):
    league = league_with(factory).league
    with pytest.raises(LeagueError, match=re.escape(cause)) as raised:
        league.deal({ACTORS: 2})
    assert type(raised.value) is LeagueError
    assert str(raised.value).startswith(f"{OWN}:{factory}")


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        *MISTAKES,
        ("Always(name=None)", "never chooses an opponent"),
        ("FailingLate", "KeyError: 'no such rule'"),
        ("not_a_matchmaker", "should be a subclass of league.Matchmaker"),
        ("Hardist", "Did you mean Hardest"),
        ("Always", "missing 1 required positional argument: 'name'"),
    ],
)
def test_a_rehearsal_refuses_a_mistake_as_bad_input(factory, cause):
    settings = Simulation().settings
    own = settings.league.model_copy(update={"matchmaker": f"{OWN}:{factory}"})
    with pytest.raises(InputError, match=re.escape(cause)):
        rehearse_matchmaker(settings.model_copy(update={"league": own}), DUEL)


@pytest.mark.parametrize("mode", ["selfplay", "pfsp", "full"])
@pytest.mark.parametrize("factory", ["Hardest", "Lucky", "Restarting(every=0.1)"])
def test_a_sound_matchmaker_passes_its_rehearsal_and_then_deals_for_every_live_member(factory, mode):
    simulation = league_with(factory, mode=mode)
    rehearse_matchmaker(simulation.settings, DUEL)
    assert {each.member for each in simulation.play(lambda _: [0, 0], count=10)} == simulation.roster.live.keys()
