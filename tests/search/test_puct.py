import dataclasses
import functools

import numpy as np
import pytest

from league import Game, GameBatch, GameSpec, InputError, Step, evaluate
from league.core.model import RETURN, Nodes
from league.games.registry import make_game
from league.policies.ownership import LEAD
from league.policies.search import Advisor
from league.search.puct import Search
from league.store import lookup
from tests.eval.policies import Predicting
from tests.fakes import FlatPolicy, flat_advisor, play, save_untrained, started


def solver(game):
    """Exact returns from each action, with each seat after its own."""

    @functools.cache
    def returns(history):
        state = game.new_initial_state()
        for action in history:
            state.apply_action(action)
        if state.is_terminal():
            return state.returns()
        return max(
            (returns((*history, each)) for each in state.legal_actions()), key=lambda r: r[state.current_player()]
        )

    return returns


@pytest.mark.parametrize(("name", "opening"), [("tic_tac_toe", 4), ("dots_and_boxes", 7)])
def test_search_with_no_knowledge_finds_the_exact_best_move(name, opening):
    """In dots and boxes, whoever closes a box moves again."""
    advisor, random, choices, repeats = flat_advisor(name, 2000), np.random.default_rng(0), 0, 0
    exact = solver(advisor.game.as_openspiel())
    for _ in range(25):
        batch = started(advisor.game)
        state = batch.openspiel_state(0)
        for _ in range(opening):
            play(batch, [random.choice(state.legal_actions())])
        seat, before = state.current_player(), state.history()
        worth = {each: exact((*before, each))[seat] for each in state.legal_actions()}
        advice = advisor.advise(batch)
        assert worth[advice.ranked()[0]] == max(worth.values())
        assert (state.history(), sum(each.visits for each in advice.candidates)) == (before, 2000)
        choices += len(set(worth.values())) > 1
        repeats += state.child(advice.ranked()[0]).current_player() == seat
    assert choices > 8
    assert (repeats > 5) == (name == "dots_and_boxes")


def test_rewards_along_the_way_count():
    advisor = flat_advisor("cliff_walking(height=3,width=4,horizon=6)", 300)
    batch = started(advisor.game)
    advice = advisor.advise(batch)
    outcomes = {batch.action_name(0, each.action): each.outcome[RETURN, 0] for each in advice.candidates}
    assert outcomes["RIGHT"] == -100 < outcomes[batch.action_name(0, advice.ranked()[0])] < 0


def test_leaves_go_to_the_network_in_batches_and_a_deadline_stops_the_search():
    sizes = []

    class Counting(FlatPolicy):
        def submit(self, request):
            sizes.append(len(request))
            return super().submit(request)

    advisor = dataclasses.replace(flat_advisor("go9", 200), policy=Counting())
    advisor.advise(started(advisor.game))
    assert (sum(sizes), len(sizes) < 40) == (202, True)
    assert sum(each.visits for each in advisor.advise(started(advisor.game), deadline=0).candidates) <= 8


def test_the_other_seat_gets_the_rest_of_a_constant_sum():
    advisor = dataclasses.replace(flat_advisor("tic_tac_toe", 0), policy=Predicting(values=0.25), return_scale=2.0)
    advisor.game.spec = dataclasses.replace(advisor.game.spec, return_sum=2.0)
    assert advisor.advise(started(advisor.game)).outcome[RETURN].tolist() == [0.5, 1.5]


def test_komi_moves_the_lead_by_as_much_and_the_value_the_same_way():
    trained = dataclasses.replace(flat_advisor("go5", 0), policy=Predicting(values=0.0, ownership=np.full(25, 0.3)))
    games = [make_game(f"go5(komi={komi})") for komi in (0.5, 7.5, 14.5)]
    outcomes = np.array([dataclasses.replace(trained, game=each).advise(started(each)).outcome for each in games])
    assert outcomes[:, LEAD, 0] == pytest.approx([7, 0, -7])
    assert np.sign(outcomes[:, RETURN]).tolist() == [[1, -1], [0, 0], [-1, 1]]


def test_search_beats_the_same_checkpoint_without_it(tic_tac_toe_run):
    report = evaluate("first", run_dir=tic_tac_toe_run.path, opponents=["self"], games=20, simulations=200)
    assert (report["simulations"], report["results"][0]["score"] > 0.8) == (200, True)
    assert lookup.checkpoint("latest", tic_tac_toe_run.path).checkpoint.return_scale == 1


@pytest.mark.parametrize(
    ("name", "core", "simulations", "cause"),
    [
        ("kuhn_poker", "none", 10, "information is hidden"),
        ("goofspiel(num_cards=3)", "none", 10, "moves are simultaneous"),
        ("stones_and_gems", "none", 10, "would know what chance"),
        ("tic_tac_toe", "gru", 10, "recurrent core"),
        ("tic_tac_toe", "none", -1, "from 0 to 100,000"),
    ],
)
def test_search_is_refused_with_the_reason(tmp_path, name, core, simulations, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(save_untrained(tmp_path / "c", name, core=core), opponents=["random"], simulations=simulations)


def test_another_komi_moves_a_close_game_and_leaves_a_decided_one():
    def value(black_area, trained_value, komi):
        game = make_game(f"go9(komi={komi})")
        owners = np.where(np.arange(81) < black_area, 1.0, -1.0)
        policy = Predicting(values=float(trained_value), ownership=owners)
        advisor = Advisor(game, policy, make_game("go9").spec, 1.0, 0)
        return advisor.advise(game.batch(1)).outcome[RETURN, 0]

    assert [value(10, -0.98, 0.5), value(70, 0.98, 14.5)] == pytest.approx([-0.98, 0.98])
    assert value(44, 0, 14.5) < -0.9 < value(44, 0, 8.5) < value(44, 0, 7.5) == 0 < 0.9 < value(44, 0, 0.5)
    assert [value(50, 0.98, 81), value(30, -0.98, -81)] == pytest.approx([-1, 1])


class Corridor(Game):
    """One seat walks: action 0 stops, for `now`, and action 1 goes on. The second step ends the game, for `later`."""

    spec = GameSpec(seats=("walker",), observation_shape=(1,), actions=2)

    def __init__(self, now=0.0, later=0.0, truncates=False):
        self.now, self.later, self.truncates = now, later, truncates

    def batch(self, size):
        return Walks(self, np.zeros(size, np.float32))

    def why_no_search(self):
        return None


class Walks(GameBatch):
    def __init__(self, game, steps):
        self.game, self.steps = game, steps

    def reset(self, games, seeds):
        self.steps[games] = 0

    def to_move(self, games):
        return np.zeros_like(games)

    def observe(self, games, seats):
        return self.steps[games, None], np.column_stack([self.steps[games] == 0, np.ones(len(games), bool)])

    def step(self, games, actions):
        self.steps[games] += actions
        stopped, arrived = actions == 0, self.steps[games] == 2
        rewards = (stopped * self.game.now + arrived * self.game.later).astype(np.float32)[:, None]
        return Step(rewards, stopped | (arrived & (not self.game.truncates)), arrived & self.game.truncates)

    def copies(self, game, count):
        return Walks(self.game, np.full(count, self.steps[game]))


class Values(FlatPolicy):
    """Knows the value after each number of steps."""

    def __init__(self, *values):
        self.values = np.array(values)

    def submit(self, request):
        decision = super().submit(request)
        decision.extras["values"] = self.values[request.observations[:, 0].astype(int)]
        return decision


def searched(game, policy, discount):
    advisor = Advisor(game, policy, game.spec, 1.0, 200, discount)
    return {each.action: each.outcome[RETURN, 0] for each in advisor.advise(started(game)).candidates}


def test_search_discounts_rewards_and_values_as_training_did():
    outcomes = searched(Corridor(now=0.6, later=1.0), Values(0.6, 1.0, 99), discount=0.5)
    assert (list(outcomes), outcomes) == ([0, 1], pytest.approx({0: 0.6, 1: 0.5}))


@pytest.mark.parametrize("discount", [1.0, 0.9])
def test_a_truncated_leaf_keeps_its_value(discount):
    outcomes = searched(Corridor(now=0.3, later=0.1, truncates=True), Values(0, 0.1 + discount * 0.8, 0.8), discount)
    assert (list(outcomes), outcomes) == ([1, 0], pytest.approx({0: 0.3, 1: discount * (0.1 + discount * 0.8)}))


def test_a_few_simulations_overrule_a_policy_that_is_sure_and_wrong():
    class Stopping(Values):
        def submit(self, request):
            decision = super().submit(request)
            weights = request.masks * [0.999, 0.001]
            decision.extras["probabilities"] = weights / weights.sum(1, keepdims=True)
            return decision

    def advised(later):
        game = Corridor(now=-0.5, later=later)
        return Advisor(game, Stopping(-0.5, later, 0), game.spec, 1.0, 32).advise(started(game))

    assert advised(later=0.1).ranked() == [1]
    assert advised(later=-0.45).ranked() == [0]  # So small a gain is likelier to be the value's error.


def test_a_reward_is_discounted_by_its_own_seats_decisions_and_not_by_the_others():
    advisor = dataclasses.replace(flat_advisor("tic_tac_toe", 500), discount=0.5)
    play(batch := started(advisor.game), [0, 1, 4, 8, 6])  # x threatens twice, and wins after whatever o does
    assert advisor.advise(batch).outcome[RETURN] == pytest.approx([1, -1], abs=0.1)


class Nim:
    """A model with no game behind it. Two seats take one or two stones in turn, and taking the last one wins."""

    utility, discounts_every_seat = np.ones(1), False

    def __init__(self, stones):
        self.stones = stones

    def roots(self):
        return self.nodes(np.array([self.stones]), np.array([0]))

    def step(self, states, actions, luck):
        stones, seats = np.transpose(states)
        return self.nodes(stones - actions - 1, 1 - seats)

    def nodes(self, stones, seats):
        return Nodes(
            states=list(zip(stones, seats, strict=True)),
            rewards=(stones == 0)[:, None] * np.where(seats[:, None] == [0, 1], -1.0, 1.0),
            discounts=np.ones(len(stones)),
            values=np.zeros((len(stones), 1, 2)),
            is_over=stones == 0,
            seats=seats,
            priors=(stones[:, None] >= [1, 2]) / 2,
            is_by_chance=np.zeros(len(stones), bool),
        )


@pytest.mark.parametrize("stones", [1, 4, 5, 7, 8])
def test_search_needs_only_a_model(stones):
    search = Search(Nim(stones))
    search.run(500)
    best = search.candidates()[0]
    assert (best.action + 1, best.outcome[RETURN, 0] > 0.8) == (stones % 3, True)


def test_positions_that_are_replayed_give_the_same_search_as_those_that_are_kept(monkeypatch):
    def candidates():
        advisor = flat_advisor("connect_four", 600)
        return [(each.line, each.visits) for each in advisor.advise(started(advisor.game)).candidates]

    kept = candidates()
    monkeypatch.setattr("league.search.rules._KEPT_FOR_A_ROOT", 20)
    assert (candidates(), len(kept[0][0]) > 2) == (kept, True)


def test_a_roll_of_a_die_is_worth_its_mean_and_the_real_die_is_not_consulted():
    """With two moves left and a total of 0, only a roll of 5 or 6 and then a stop wins. All else is a draw."""
    outcomes = []
    for seed in range(3):
        advisor = flat_advisor("pig(winscore=5,horizon=2)", 4000)
        batch = started(advisor.game, seed)
        best = advisor.advise(batch).candidates[0]
        assert (batch.action_name(0, best.action), best.line) == ("roll", [best.action])
        outcomes.append(best.outcome[RETURN, 0])
    assert outcomes[0] == outcomes[1] == outcomes[2] == pytest.approx(1 / 3, abs=0.04)
