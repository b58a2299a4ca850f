"""Whatever an environment's habits, league sees, allows and is paid what the environment's own ledger says."""

import random

import numpy as np
import pytest

from league import LeagueError
from league.games import checks
from league.games.conformance import check_game
from league.games.registry import make_game
from tests.games.adapters.farama import ledger_games

ONLY = np.array([0])


def expected_observation(spec, seat, seen):
    marks = len(spec.seats) * spec.seat_marks
    expected = np.zeros(spec.observation_shape, np.float32)
    if spec.layout == "board":
        expected[: len(seen)] = seen
    else:
        expected[: seen.size] = seen.ravel()
    if marks:
        expected[seat - marks] = 1
    return expected


def agrees(spec, seat, ours, seen, world):
    """A board whose seats differ in shape is flattened in the environment's own order."""
    if spec.layout == "flat" and world.sights[spec.seats[seat]].kind == "planes_last":
        seen = seen.transpose(1, 2, 0)
    return np.array_equal(ours, expected_observation(spec, seat, seen))


def play_against_the_ledger(game, batch, world, seed):
    spec, rng, decisions, returns = game.spec, random.Random(seed), [], np.zeros(len(game.spec.seats))
    batch.reset(ONLY, np.array([seed]))
    over = False
    while not over:
        (seat,), (observation,), (mask,) = checks.next_turns(spec, batch, ONLY)
        action = rng.choice(np.flatnonzero(mask).tolist())
        decisions.append({"seat": seat, "observation": observation, "mask": mask, "action": action, "reward": 0.0})
        step = checks.step(spec, batch, ONLY, np.array([action]))
        returns, over = returns + step.rewards[0], step.terminated[0] or step.truncated[0]
        for paid, decision in {each["seat"]: each for each in decisions}.items():
            decision["reward"] += step.rewards[0, paid]

    ledger, cut = world.ledger, dict(world.ledger.cut)
    if world.tick < world.ticks:
        assert len(decisions) == world.max_moves
        cut |= {agent: world.shown[agent].seen for agent in world.agents if world.is_in(agent)}
        decisions = decisions[: len(ledger.decisions)]  # the last may be simultaneous moves that were never played
    assert [spec.seats[each["seat"]] for each in decisions] == [each.agent for each in ledger.decisions]
    for ours, theirs in zip(decisions, ledger.decisions, strict=True):
        combinations = world.moves[theirs.agent].all
        assert agrees(spec, ours["seat"], ours["observation"], theirs.seen, world)
        assert {combinations[number] for number in np.flatnonzero(ours["mask"])} == set(theirs.legal)
        assert (combinations[ours["action"]], ours["reward"]) == (theirs.action, theirs.reward)
    assert returns.tolist() == [ledger.returns[agent] for agent in spec.seats]
    assert step.truncated_seats[0].tolist() == [agent in cut for agent in spec.seats]
    assert (step.terminated[0], step.truncated[0]) == (not cut, bool(cut))
    for seat in np.flatnonzero(step.truncated_seats[0]):
        assert agrees(spec, seat, batch.observe(ONLY, np.array([seat]))[0][0], cut[spec.seats[seat]], world)


def hold_to_the_ledger(kind, seed, mistake=None):
    parameters = f"kind={kind},seed={seed},mistake={mistake},{ledger_games.World(kind, seed, mistake).parameters}"
    game = make_game(f"{ledger_games.__name__}:generated({parameters})")
    batch, world = game.batch(1), ledger_games.MADE.pop()
    ledger_games.MADE.clear()
    assert game.spec.seat_marks == (kind != "gymnasium")
    try:
        if mistake and kind == "aec":  # which may not show in two games
            check_game(game)
        for number in range(2):
            play_against_the_ledger(game, batch, world, 2 * seed + number)
    except Exception as error:
        error.add_note(f"{game.spec.name}, with {world.habits} and {world.lives}")
        raise


@pytest.mark.parametrize(("kind", "count"), [("aec", 240), ("parallel", 120), ("gymnasium", 80)])
def test_observations_masks_and_returns_match_the_environments_own_ledger(kind, count):
    for seed in range(count):
        hold_to_the_ledger(kind, seed)


@pytest.mark.parametrize(("mistake", "kind"), ledger_games.MISTAKES.items())
def test_a_habit_that_cannot_be_read_with_certainty_is_refused_and_never_misread(mistake, kind):
    for seed in range(5):
        with pytest.raises(LeagueError, match="mask" if kind == "gymnasium" else "_accumulate_rewards"):
            hold_to_the_ledger(kind, seed, mistake)
