import dataclasses
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from league.core.experience import Experience, ExperienceSpec
from league.games.protocol import GameSpec
from league.replay.prioritised import KEYS, ODDS, PrioritisedReplay

SPEC = ExperienceSpec(GameSpec(seats=("a",), observation_shape=(2,), actions=2), unroll_length=4)


def trajectory(number, length=1, terminated=True, error=1.0):
    """Each observation holds its trajectory's number and its own place. The rewards stand for the errors."""
    rows = zip(SPEC.groups, (1, length + (not terminated), length), strict=True)
    arrays = {name: each.zeros(size) for group, size in rows for name, each in group.items()}
    arrays["lengths"][:], arrays["terminated"][:], arrays["rewards"][:] = length, terminated, error
    arrays["observations"][:] = [(number, place) for place in range(len(arrays["observations"]))]
    arrays["members"][:] = arrays["versions"][:] = number
    return SPEC.unpack(arrays)


def replay(spec=SPEC, **changes):
    usual = {"capacity": 100, "batch_size": 4, "batches": 1, "reuse": 1.0, "min_fill": 0, "exponent": 0.5}
    return PrioritisedReplay(spec, lambda experience: experience.per_decision["rewards"], **usual | changes)


def test_trajectories_are_drawn_at_the_odds_of_their_priorities_and_say_so():
    errors = [[0.1], [-4.0], [1.0, 3.0], [0.0, 0.0, 0.0]]
    held = replay(batch_size=70_000, exponent=0.6)
    for number, own in enumerate(errors):
        held.add(trajectory(number, len(own), error=own))
    weights = [((max(map(abs, own)) + sum(map(abs, own)) / len(own)) / 2 + 1e-3) ** 0.6 for own in errors]
    chances = np.array(weights) / sum(weights)

    sample = held.sample()
    counts, draws = np.bincount(sample.per_trajectory["members"]), len(sample.lengths)
    assert (np.abs(counts - draws * chances) < 4 * np.sqrt(draws * chances * (1 - chances))).all()
    np.testing.assert_allclose(sample.per_decision[ODDS], 4 * chances[sample.per_decision["versions"]], rtol=1e-5)


def test_new_errors_change_the_odds_but_not_of_a_trajectory_that_has_taken_an_old_ones_place():
    held = replay(capacity=4, batch_size=200, exponent=1.0)
    held.add(Experience.joined([trajectory(number) for number in range(4)]))
    first = held.sample()
    held.add(trajectory(4))
    held.sample()
    held.update(first, np.where(first.per_trajectory[KEYS] < 2, 7.0, 1.0))
    sample = held.sample()
    odds = dict(zip(sample.per_trajectory["members"].tolist(), sample.per_decision[ODDS].tolist(), strict=True))
    assert odds == pytest.approx({1: 2.8, 2: 0.4, 3: 0.4, 4: 0.4}, abs=0.01)


def test_each_insert_earns_its_samples_once_the_replay_has_filled():
    held, sampled = replay(batch_size=4, batches=2, reuse=2.5, min_fill=20), Counter()
    for number in range(100):
        held.add(trajectory(number))
        while held.ready:
            sampled[number >= 20] += len(held.sample())
    assert sampled == {True: 200}


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.tuples(st.integers(1, 4), st.booleans()), min_size=1, max_size=8), min_size=1, max_size=8))
def test_it_holds_the_newest_trajectories_that_fit_and_restores_them(deliveries):
    held, added = replay(capacity=12), []
    for delivery in deliveries:
        new = [trajectory(len(added) + place, *each) for place, each in enumerate(delivery)]
        held.add(Experience.joined(new))
        added += new
        kept = list(added)
        while sum(map(len, kept)) > 12 or sum(each.observed[0] for each in kept) > 15:
            kept.pop(0)
        np.testing.assert_equal(SPEC.unpack(held.state()).packed(), Experience.joined(kept).packed())

    (restored := replay(capacity=12)).restore(held.state())
    one, other = (SPEC.unpack(each.sample().packed()) for each in (held, restored))
    np.testing.assert_equal(one.packed(), other.packed())
    assert held.ready == restored.ready
    np.testing.assert_equal(one.packed(), Experience.joined([added[n] for n in one.per_trajectory["members"]]).packed())


def test_a_cleared_replay_forgets_all_that_it_held():
    held = replay(min_fill=2)
    held.add(Experience.joined([trajectory(0, 4), trajectory(1, 4)]))
    held.sample()
    held.clear()
    assert not held.ready
    held.add(Experience.joined([trajectory(2, 4), trajectory(2, 4)]))
    assert (held.ready, set(held.sample().per_trajectory["members"].tolist())) == (True, {2})


def test_its_capacity_fits_the_machines_memory(monkeypatch):
    monkeypatch.setattr("league.config.sizing.available_memory", lambda: 160_000_000)
    spec = dataclasses.replace(SPEC, game=dataclasses.replace(SPEC.game, observation_shape=(2000,)))
    held = replay(spec, capacity=10**9)
    assert 9e6 < sum(array.nbytes for ring in held._rings for array in ring.values()) < 10.1e6
