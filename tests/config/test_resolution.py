import pytest
from pydantic import Field

from league.algorithms.ppo import PPO
from league.algorithms.vtrace import VTrace
from league.config import presets, sizing
from league.config.loading import flattened
from league.errors import InputError
from league.games.registry import make_game
from tests.fakes import resolved


class Cautious(VTrace):
    class Settings(VTrace.Settings):
        caution: float = Field(0.5, le=1)

    @classmethod
    def presets(cls, values, game, measures):
        return {"twice the batch": {"learner.batch_size": 2 * values["learner.batch_size"]}}


def explained(found, key):
    return flattened(found.settings.model_dump())[key], found.sources[key]


def test_every_setting_has_a_source_and_the_last_preset_to_set_it_is_named():
    found = resolved("kuhn_poker")
    values = flattened(found.settings.model_dump())
    assert found.sources.keys() == values.keys()
    assert explained(found, "learner.gradient_clip") == (2.0, "default")
    assert explained(found, "learner.unroll_length") == (presets.RIVALS["learner.unroll_length"], "preset: rivals")
    assert explained(found, "learner.batch_size") == (8192, "rule: bluffing")
    assert explained(found, "learner.learning_rate") == (
        presets.BLUFFING["learner.learning_rate"],
        "preset: bluffing",  # the last of three that set it
    )


def test_a_user_wins_over_a_preset_and_a_later_layer_over_an_earlier_one():
    file = {"learner": {"entropy": 0.1, "discount": 0.9, "batch_size": 64}}
    found = resolved("go5", file=file, flag={"learner.entropy": 0.2, "learner.discount": None})
    assert [explained(found, f"learner.{key}") for key in ("entropy", "discount", "batch_size")] == [
        (0.2, "flag"),
        (0.9, "file"),
        (64, "file"),
    ]


def test_a_value_that_equals_the_default_is_still_the_users():
    assert explained(resolved("go5", flag={"learner.gradient_clip": 2.0}), "learner.gradient_clip") == (2.0, "flag")


def test_the_seed_is_drawn_unless_it_is_given():
    assert resolved("go5").sources["seed"] == "drawn at random"
    assert explained(resolved("go5", flag={"seed": 0}), "seed") == (0, "flag")


def test_a_budget_that_was_replaced_is_no_longer_a_source():
    found = resolved("go5", file={"budget.minutes": 5}, flag={"budget.steps": 10})
    assert (explained(found, "budget.steps"), explained(found, "budget.minutes")) == ((10, "flag"), (None, "default"))
    assert explained(resolved("go5"), "budget.minutes") == (30, "default")


def test_a_size_that_is_not_given_comes_from_the_budget():
    found = resolved("go9", flag={"budget.minutes": 1, "network.width": 8})
    assert explained(found, "network.width") == (8, "flag")
    assert explained(found, "network.blocks") == (2, "the budget and the CPUs")


def test_a_games_full_name_keeps_the_source_of_its_short_one():
    name = "pig(winscore=10,players=2)"
    full_name, source = explained(resolved(name), "game")
    assert (full_name != name, source) == (True, "--game")


def test_little_memory_lowers_a_preset_but_not_a_users_value(monkeypatch):
    monkeypatch.setattr(sizing, "available_memory", lambda: 64 << 20)
    found = resolved("go19", flag={"actors.in_flight": 500})
    assert explained(found, "actors.in_flight") == (500, "flag")
    batch_size, source = explained(found, "learner.batch_size")
    assert (batch_size < presets.PER_POINT["learner.batch_size"], source) == (True, "this machine's memory")


def test_guests_bring_a_league_unless_a_mode_is_given():
    guests = {"league.guests": ["random"]}
    assert explained(resolved("go5", flag=guests), "league.mode") == ("pfsp", "league.guests")
    assert explained(resolved("go5", flag=guests | {"league.mode": "full"}), "league.mode") == ("full", "flag")


def test_an_algorithm_adds_its_own_settings_and_presets_that_build_on_the_games():
    found, plain = resolved("go5", kind=Cautious), resolved("go5").settings
    assert explained(found, "learner.caution") == (0.5, "default")
    assert explained(found, "learner.batch_size") == (2 * plain.learner.batch_size, "preset: twice the batch")
    found = resolved("go5", kind=Cautious, flag={"learner.caution": ".25", "learner.batch_size": 10})
    assert [explained(found, f"learner.{key}") for key in ("caution", "batch_size")] == [(0.25, "flag"), (10, "flag")]


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        (VTrace, {"learner.caution": 0.1}, "Unknown setting 'learner.caution'"),
        (Cautious, {"learner.cation": 0.1}, "Did you mean learner.caution"),
        (Cautious, {"learner.caution": 2}, "learner.caution should be less than or equal to 1"),
        (Cautious, {"league.mains": [{}, {"caution": 2}]}, "league.mains.caution should be less than or equal to 1"),
    ],
)
def test_learner_settings_are_checked_against_the_chosen_algorithm(kind, given, cause):
    with pytest.raises(InputError, match=cause):
        resolved("go5", kind=kind, flag=given)


def test_a_later_change_is_the_source_of_what_it_changed_and_nothing_else():
    before = resolved("go5", flag={"learner.threads": 3})
    after = before.changed(sizing.for_machine(before.settings, 2, []), "the machine")
    assert explained(after, "actors.count") == (1, "the machine")
    assert explained(after, "learner.threads") == (3, "flag")
    assert explained(after, "learner.entropy") == explained(before, "learner.entropy")


@pytest.mark.parametrize(("minutes", "lambdas"), [(2, (0.97, 0.7)), (10, (0.88, 0.55))])
def test_go_trains_on_a_share_of_its_decisions_and_a_longer_run_has_shorter_traces(minutes, lambdas):
    found = resolved("go9", flag={"budget.minutes": minutes})
    assert explained(found, "learner.trained_share") == (0.35, "preset: a subsample")
    assert (found.settings.learner.value_lambda, found.settings.learner.advantage_lambda) == lambdas


@pytest.mark.parametrize(
    "case",
    [
        {"flag": {"network.core": "gru"}},
        {"flag": {"network.critic": True}},
        {"flag": {"network.factory": "net.py:Net"}},
        {"flag": {"learner.trained_share": 1}},
        {"kind": PPO},
        {"on_gpu": True},
    ],
)
def test_go_keeps_its_long_traces_where_every_decision_is_trained_on(case):
    settings = resolved("go9", **case).settings
    assert sizing.trained_share(settings) == 1
    assert (settings.learner.value_lambda, settings.learner.advantage_lambda) == (0.97, 0.7)


def test_a_board_with_no_rival_gets_the_general_presets_though_it_has_an_action_for_each_point():
    found = resolved("tests.games.structured_games:Stones(per_point_actions=true)")
    assert found.sources["learner.advantage_lambda"] == "preset: no rivals"
    assert "preset: an action for each point" not in found.sources.values()


@pytest.mark.parametrize(("cpus", "share", "threads"), [(2, 0.35, (2, 1)), (16, 0.35, (2, 2)), (16, 1.0, (5, 2))])
def test_threads_follow_the_rows_that_are_trained_on(cpus, share, threads):
    asked = {"learner.trained_share": share, "learner.batch_size": 448}
    settings = sizing.for_machine(resolved("go9", flag=asked).settings, cpus, [])
    assert (settings.learner.threads, sizing.inference_threads(settings, make_game("go9").spec, cpus)) == threads
