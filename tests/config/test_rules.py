import pytest

from league.algorithms.gumbel import Gumbel
from league.algorithms.ppo import PPO
from league.config.rules import rules_for
from league.config.settings import Budget
from league.games.measures import Measures
from league.games.registry import make_game
from tests.fakes import resolved


def value(name, key, minutes=1, **measured):
    rules = rules_for(make_game(name), Measures(**measured), Budget(minutes=minutes), cpus=2)
    return next((values[key] for values in rules.values() if key in values), None)


def test_the_batch_grows_with_the_budget_and_shrinks_with_the_cost_of_a_move():
    short, long = (value("gym:CartPole-v1", "learner.batch_size", minutes) for minutes in (2, 32))
    assert long == pytest.approx(4 * short, rel=0.2)
    assert value("gym:CartPole-v1", "learner.batch_size", 32, seconds_a_move=0.002) < long / 2


def test_a_slow_game_gets_every_core_and_its_moves_are_reused():
    slow = [value("gym:CartPole-v1", key, seconds_a_move=0.002) for key in ("actors.per_cpu", "learner.reuse")]
    assert (slow, [value("catch", key) for key in ("actors.per_cpu", "learner.reuse")]) == ([1.0, 3], [None, None])


def test_a_board_game_gets_the_same_batches_on_a_machine_half_as_fast():
    for key in ("learner.reuse", "actors.per_cpu", "actors.in_flight"):
        fast, slow = (value("pettingzoo:connect_four", key, seconds_a_move=each) for each in (170e-6, 340e-6))
        assert fast == slow
    assert value("pettingzoo:connect_four", "learner.reuse", seconds_a_move=1e-3) == 2


def test_a_game_of_survival_reuses_its_moves_only_if_it_is_slow():
    def reuse(**measured):
        return value("gym:CartPole-v1", "learner.reuse", **measured)

    assert (reuse(), reuse(pays_for_time=True), reuse(pays_for_time=True, seconds_a_move=0.002)) == (2, None, 3)


def test_the_horizon_and_the_traces_reach_from_one_reward_to_the_next():
    dense, sparse = (value("catch", "learner.discount", length=500, reward_density=each) for each in (1, 0.004))
    traces = [value("mancala", "learner.value_lambda", length=each, reward_density=1 / each) for each in (5, 20, 90)]
    assert (dense, sparse, traces) == (0.99, 0.998, [0.7, 0.9, 0.95])


def test_only_a_game_that_pays_for_survival_gets_a_light_critic():
    sources = [
        resolved(name).sources["learner.value_weight"] for name in ("gym:CartPole-v1", "gym:Pendulum-v1", "catch")
    ]
    assert sources == ["rule: survival", "preset: no rivals", "preset: no rivals"]


def test_a_users_entropy_weight_is_not_steered_unless_they_give_a_target_too():
    given = [{}, {"learner.entropy": 0.2}, {"learner.entropy": 0.2, "learner.entropy_target": 0.3}]
    assert [resolved("catch", given=each).settings.learner.entropy_target for each in given] == [0.5, 0, 0.3]


def test_a_rule_for_a_setting_that_only_vtrace_has_leaves_ppo_alone():
    assert resolved("gym:Pendulum-v1").settings.learner.reuse == 2
    assert "learner.reuse" not in resolved("gym:Pendulum-v1", kind=PPO).sources


def test_a_cooperative_game_gets_a_critic_and_no_magnet():
    team, rivals = (resolved(name).settings for name in ("battle", "goofspiel"))
    assert (team.network.critic, team.learner.magnet) == (True, 0)
    assert (rivals.network.critic, rivals.learner.magnet) == (False, 0.35)


def test_a_tiny_game_of_bluffing_gets_a_critic_of_its_actions_only_if_it_has_a_deal():
    names = "kuhn_poker", "goofspiel(num_cards=4,imp_info=True,points_order=descending)", "phantom_ttt"
    networks = [resolved(name).settings.network for name in names]
    assert [(each.width, each.critic, each.action_values) for each in networks] == [
        (64, True, True),
        (64, False, False),
        (128, False, False),
    ]


def test_a_tiny_game_of_bluffing_ends_with_less_of_a_barrier_the_more_moves_it_gets():
    ends = [value("leduc_poker", "learner.final_entropy", minutes, length=2, branching=2.4) for minutes in (1, 10, 600)]
    assert (ends, value("leduc_poker", "learner.final_entropy", 600, length=8, branching=7)) == ([0.3, 0.17, 0.1], 0.3)


def test_advantages_in_a_game_of_bluffing_keep_the_scale_of_its_stakes():
    scales = [resolved(name).settings.learner.advantage_scale for name in ("kuhn_poker", "leduc_poker", "mancala")]
    assert scales == pytest.approx([1.5, 5, 0], rel=0.2)


@pytest.mark.parametrize(
    ("name", "options", "mode"),
    [
        ("tic_tac_toe", {}, "auto"),
        ("repeated_game(stage_game=matrix_rps(),num_repetitions=50)", {}, "auto"),
        ("othello", {"given": {"budget.minutes": 10}}, "auto"),
        ("othello", {"given": {"budget.minutes": 1}}, "selfplay"),
        ("kuhn_poker", {}, "selfplay"),
        ("catch", {}, "selfplay"),
        ("tic_tac_toe", {"kind": Gumbel}, "selfplay"),
        ("tic_tac_toe", {"given": {"league.matchmaker": "own.py:Own"}}, "selfplay"),
        ("tic_tac_toe", {"given": {"league.guests": ["random"]}}, "pfsp"),
    ],
)
def test_the_league_is_on_where_other_opponents_do_no_harm(name, options, mode):
    assert resolved(name, **options).settings.league.mode == mode


@pytest.mark.parametrize(("name", "factor"), [("go9", 0.2), ("connect_four", 0.2), ("kuhn_poker", 1)])
def test_a_response_from_trained_convolutions_takes_smaller_steps(name, factor):
    def rate(**given):
        response = {"league.mode": "exploit", "league.guests": ["random"]}
        return resolved(name, given=response | given).settings.learner.learning_rate

    assert rate(init="trained.safetensors") == pytest.approx(factor * rate())
