"""Games whose balance is known, played by policies that are written down."""

import dataclasses
import json

import numpy as np
import pytest

import league
from league import Step
from league.core.policy import Decision
from league.eval.balance import report as reports
from league.eval.balance.contrast import Contrast
from league.eval.balance.play import Player
from league.games.actions import random_actions
from league.games.registry import make_game
from tests.commands import league as command
from tests.eval import duel
from tests.eval.duel import CARDS, Duel
from tests.fakes import save_untrained


@dataclasses.dataclass
class Written:
    """`choose` gives the actions. Its values are nonsense, which may add noise but no bias."""

    choose: object
    memory: int = 0

    def submit(self, request):
        random = np.random.default_rng(request.seed)
        return Decision(self.choose(request, random), request.memories, {"values": np.full(len(request), 0.3)})


def measured(game, choose=None, games=4000, seed=0):
    choose = choose or (lambda request, random: random_actions(game.spec, request.masks, random))
    return reports.balance(game, Player(Written(choose), 1, 1), games, seed, lambda *_: None)


def covers(interval, value):
    """With a margin, since a test makes many such checks."""
    return abs(value - np.mean(interval)) < 0.8 * np.ptp(interval)


def test_the_first_seat_of_kuhn_poker_loses_an_eighteenth():
    bets = {"": (0, 0, 0), "p": (1 / 3, 0, 1), "b": (0, 1 / 3, 1), "pb": (0, 1 / 3, 1)}  # an equilibrium, by card

    def equilibrium(request, random):
        states = map(request.positions.batch.openspiel_state, request.positions.games)
        known = [state.information_state_string() for state in states]
        return (random.random(len(known)) < [bets[each[1:]][int(each[0])] for each in known]).astype(np.int64)

    report = measured(make_game("kuhn_poker"), equilibrium, games=12_000)
    assert covers(report["seats"][0]["return_interval"], -1 / 18)
    assert report["findings"][0].startswith("player0 has a disadvantage: it earns -0.0")
    assert [each["name"] for each in report["actions"]] == ["Pass", "Bet"]


def test_it_finds_what_each_card_is_worth():
    report = measured(Duel(powers=(6, 3, 0)), games=20_000)
    parts = {each["name"]: each for each in report["parts"]}
    # A point of power is worth 0.1, and random play uses a card two times in three.
    for name, power in zip(CARDS, (6, 3, 0), strict=True):
        assert covers(parts[name]["chosen_interval"], 2 / 3)
        assert covers(parts[name]["worth_having_interval"], 0.1 * 2 / 3 * (power - (9 - power) / 2))
        assert covers(parts[name]["worth_playing_interval"], 0.1 * power / 3)
    assert [each.partition(":")[0] for each in report["findings"]] == [
        "<b>ACE is the strongest option",
        "DUD is the weakest option",
    ]
    assert (report["length"]["mean"], report["actions"][0]["worth_having"]) == (2, None)


def test_values_that_are_wrong_late_in_a_game_give_no_worth_to_what_is_dealt_early():
    class Late(duel.Duels):
        """Each seat decides twice, and holds a card on its first turn only."""

        def to_move(self, games):
            return self.seats[games] % 2

        def observe(self, games, seats):
            seen, masks = super().observe(games, seats)
            masks[self.seats[games] > 1, 1:] = False
            return (self.seats[games, None] > 1) + 0 * seen, masks

        def step(self, games, actions):
            self.seats[games] += 1
            first = np.sign(self.leads[games]) * (over := self.seats[games] == 4)
            return Step(np.stack([first, -first], 1).astype(np.float32), over, np.zeros_like(over))

    game = Duel()
    game.batch = lambda size: Late(game, size)
    assert measured(game)["findings"] == []


def test_a_fair_game_gives_no_finding_in_nineteen_of_twenty_seeds():
    assert sum(not measured(Duel(), games=1000, seed=seed)["findings"] for seed in range(20)) >= 19


def test_a_variant_shows_what_it_changed_and_nothing_else():
    changes = reports.changes(measured(Duel()), measured(Duel(head_start=2), seed=1))
    assert [(each["name"], each["figure"]) for each in changes if each["is_clear"]] == [("a", "score"), ("b", "score")]
    assert covers(changes[0]["interval"], 0.1)


def test_a_contrasts_errors_agree_with_a_jackknife_over_games():
    random = np.random.default_rng(0)
    counts = random.integers(4, size=(400, 2))
    sums = counts * (random.normal(size=(400, 1)) + np.array([1, 0]))
    (contrast := Contrast(1)).add(np.stack([sums[:, 0], counts[:, 0], sums[:, 1], counts[:, 1]], 1)[..., None])
    without = (sums.sum(0) - sums) / (counts.sum(0) - counts) @ [1, -1]
    expected = sums.sum(0) / counts.sum(0) @ [1, -1], np.sqrt(399 * without.var())
    assert np.ravel(contrast.difference()) == pytest.approx(expected, rel=0.02)


def test_the_command_says_that_a_player_is_too_weak_and_keeps_names_as_text_on_its_page(tmp_path):
    name = f"{duel.__file__}:Duel"
    flags = "--checkpoint", save_untrained(tmp_path / "c", name), "--game", name, "--game", f"{name}(head_start=5)"
    done = command("balance", *flags, "--games", 400, "--page", "page.html", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for said in ("The player is too weak", "a has an advantage", "What the second game changes", "<b>ACE + low"):
        assert said in done.stdout
    page = (tmp_path / "page.html").read_text()
    assert ("&lt;b&gt;ACE" in page, "<b>" in page) == (True, False)
    with pytest.raises(league.InputError, match="Choose another --page"):
        league.balance(tmp_path / "c", game=name, page=tmp_path / "page.html")


def test_a_trained_player_is_not_called_weak(tic_tac_toe_run):
    report = json.loads(json.dumps(league.balance(run_dir=tic_tac_toe_run.path, games=200), allow_nan=False))
    assert not any("not clearly better than random" in each for each in report["warnings"])
    assert (report["games"], report["par"], [each["name"] for each in report["seats"]]) == (200, 0.5, ["x", "o"])
    assert 5 <= report["length"]["interval"][0] <= report["length"]["longest"] <= 9


@pytest.mark.parametrize("name", ["gym:Pendulum-v1(max_moves=5)", "battle(units=2,enemy=self)"])
def test_games_with_no_list_of_actions_or_with_teams_have_a_report(tmp_path, name):
    report = league.balance(save_untrained(tmp_path / "c", name, version=2), games=8)
    is_battle = name.startswith("battle")
    assert (bool(report["actions"]), report["par"], len(report["seats"][0]["team"])) == (
        is_battle,
        0.5 if is_battle else None,
        1 + is_battle,
    )
