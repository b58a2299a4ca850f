import json
import math
from dataclasses import dataclass

import numpy as np
import pytest

from league.eval.results import FinishedGame, Match, wilson_interval
from league.games.actions import random_actions
from league.games.conformance import check_game
from league.games.registry import make_game
from tests.commands import league
from tests.fakes import ONLY, save_untrained, started

STEPS = [(0, 0), (1, 0), (-1, 0), (0, 1), (0, -1)]


@dataclass
class Unit:
    """A unit of the slow version, in which both teams share one frame: red faces +x, and blue faces -x."""

    team: int
    x: float
    y: float
    health: int = 7
    cooldown: int = 0

    @property
    def facing(self):
        return 1 - 2 * self.team

    def distance(self, other):
        return math.hypot(self.x - other.x, self.y - other.y)

    def targets(self, enemies):
        return [each for each in enemies if each.health and self.distance(each) <= 5]

    def legal(self, enemies):
        return [True] * 5 + [each in self.targets(enemies) and not self.cooldown for each in enemies]

    def scripted(self, enemies):
        if targets := self.targets(enemies):
            return 0 if self.cooldown else 5 + enemies.index(min(targets, key=lambda each: each.health))
        nearest = min((each for each in enemies if each.health), key=self.distance)
        ahead, aside = (nearest.x - self.x) * self.facing, nearest.y - self.y
        return max(range(5), key=lambda order: STEPS[order][0] * ahead + STEPS[order][1] * aside)

    def sees(self, other):
        distance = self.distance(other)
        if not other.health or distance > 9:
            return [0] * 7
        offsets = (other.x - self.x) * self.facing / 9, (other.y - self.y) / 9
        return [1, *offsets, distance / 9, other.health / 7, other.cooldown / 2, distance <= 5]


def slow_round(teams, orders):
    """Carry out pairs of a unit and its order. Return the share of its health that each team lost."""
    before = [sum(unit.health for unit in team) for team in teams]
    for unit, order in orders:
        if order >= 5:
            target = teams[1 - unit.team][order - 5]
            target.health, unit.cooldown = max(0, target.health - 1), 2
        else:
            unit.x = min(20, max(0, unit.x + STEPS[order][0] * unit.facing))
            unit.y = min(20, max(0, unit.y + STEPS[order][1]))
            unit.cooldown = max(0, unit.cooldown - 1)
    return [
        (had - sum(unit.health for unit in team)) / (7 * len(team)) for had, team in zip(before, teams, strict=True)
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("units", "enemy"), [(5, "scripted"), (3, "self"), (1, "scripted")])
def test_a_game_matches_a_slow_version_of_the_rules(units, enemy, seed):
    batch, random = started(make_game(f"battle(units={units},enemy={enemy})"), seed), np.random.default_rng(seed)
    places = batch.state(ONLY, ONLY)[0, :-1].reshape(2, units, 4)[..., :2] * 20.0
    teams = [[Unit(team, *map(float, place)) for place in places[team]] for team in (0, 1)]
    for rounds in range(80):
        orders = []
        for seat, unit in enumerate([*teams[0], *teams[1]]):
            allies, enemies = teams[unit.team], teams[1 - unit.team]
            if not unit.health:
                continue
            order = unit.scripted(enemies)
            if unit.team == 0 or enemy == "self":
                assert batch.to_move(ONLY)[0] == seat
                (seen,), (mask,) = batch.observe(ONLY, np.array([seat]))
                own = [(20 * unit.team + unit.facing * unit.x) / 20, unit.y / 20, unit.health / 7, unit.cooldown / 2]
                listed = [value for other in allies + enemies for value in unit.sees(other)]
                np.testing.assert_allclose(seen, [*own, rounds / 80, *np.eye(units)[seat % units], *listed], atol=1e-5)
                assert mask.tolist() == unit.legal(enemies)
                order = order if random.random() < 0.8 else random.choice(np.flatnonzero(mask))
                step = batch.step(ONLY, np.array([order]))
            orders.append((unit, order))
        was_dead = [not unit.health for team in teams for unit in team]
        lost, (red, blue) = slow_round(teams, orders), (any(unit.health for unit in team) for team in teams)
        lead = lost[1] - lost[0] + red - blue
        expected = [lead, -lead] if enemy == "self" else [lost[1] - lost[0] / 4 + (red and not blue)]
        np.testing.assert_allclose(step.rewards[0], np.repeat(expected, units), atol=1e-6)
        assert step.absent_seats[0].tolist() == was_dead[: units * len(expected)]
        assert step.terminated[0] == (not (red and blue) or rounds == 79)
        if step.terminated[0]:
            break


def returns_of(name, size, choose, swapped=False):
    game, games = make_game(name), np.arange(size)
    batch, returns = game.batch(size), np.zeros((size, len(game.spec.seats)))
    batch.reset(games, games)
    if swapped:
        batch._fields.places = batch._fields.places[:, ::-1].copy()
    while len(games):
        step = batch.step(games, choose(*batch.observe(games, batch.to_move(games))))
        returns[games] += step.rewards
        games = games[~step.terminated]
    return returns


def test_random_play_hardly_ever_beats_the_script():
    spec, random = make_game("battle").spec, np.random.default_rng(0)
    returns = returns_of("battle", 300, lambda _, masks: random_actions(spec, masks, random))
    assert (returns[:, 0] >= spec.winning_return).mean() < 0.05
    assert not np.ptp(returns, axis=1).any()


def test_self_play_is_zero_sum_and_favours_neither_team():
    def charge(seen, masks):
        """Fire if possible, or else make for the middle of the field."""
        steps = (0.5 - seen[:, :2]) @ np.array(STEPS).T
        return np.column_stack([steps, 9 * masks[:, 5:] - 1]).argmax(1)

    returns, mirrored = (returns_of("battle(enemy=self)", 300, charge, swapped) for swapped in (False, True))
    assert np.abs(returns.sum(1)).max() < 1e-6 and np.abs(returns).max() <= 2
    np.testing.assert_array_equal(mirrored, -returns)
    red = returns[:, 0]  # The starting places are fair too.
    assert red.std() > 0.5 and abs(red.mean()) < 3 * red.std() / math.sqrt(len(red))


@pytest.mark.parametrize("name", ["battle", "battle(units=2,enemy=self)"])
def test_it_passes_the_check_with_no_warning(name):
    assert not check_game(make_game(name), seconds=0.5).warnings


def test_eval_gives_the_teams_win_rate_with_a_wilson_interval(tmp_path):
    checkpoint = save_untrained(tmp_path / "c", "battle(units=2)", version=2)
    done = league("eval", "--checkpoint", checkpoint, "--opponent", "self", "--games", 20, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (result,) = json.loads(done.stdout)["results"]
    assert (result["wins"] + result["losses"], result["score"]) == (20, result["wins"] / 20)
    assert result["interval"] == pytest.approx(wilson_interval(result["score"], 20))


def test_a_win_counts_once_for_the_whole_team():
    game = make_game("battle(units=2)")
    games = [
        FinishedGame(0, seed, (seed,), (paid,) * 2, seed, (2,) * 2) for seed, paid in enumerate([1.8, 2, 1, -0.2, 1.75])
    ]
    summary = Match(game, "main", "self", games, [], is_self_play=True).summary()
    assert (summary["wins"], summary["draws"], summary["losses"], summary["score"]) == (3, 0, 2, 0.6)
    assert summary["interval"] == pytest.approx([0.2307, 0.8824], abs=1e-4)
