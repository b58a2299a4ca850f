"""Properties of packed trajectories, against the same operations on a plain list of them."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from league.core.experience import Experience, places

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@st.composite
def trajectories(draw):
    """Draw a list of single trajectories. Every row of every array is different, so none can stand in for another."""
    singles = []
    shapes = draw(st.lists(st.tuples(st.integers(1, 5), st.booleans()), min_size=1, max_size=8))
    for number, (length, terminated) in enumerate(shapes):
        rows = 100 * number + np.arange(length + (not terminated))
        whole = {"lengths": [length], "terminated": [terminated], "memories": [[number, -number]]}
        singles.append(
            Experience(
                {name: np.array(each) for name, each in whole.items()},
                {"observations": np.stack([rows, -rows], 1).astype(np.float32)},
                {"actions": rows[:length], "an algorithm's own": np.outer(rows[:length], [0.5, 2])},
            )
        )
    return singles


def assert_holds(experience, singles):
    for name, array in experience.packed().items():
        assert array.tolist() == [row for each in singles for row in each.packed()[name].tolist()], name
    assert len(experience.packed()) == 6
    assert len(experience) == sum(each.lengths[0] for each in singles)
    assert experience.observed.tolist() == [len(each.per_observation["observations"]) for each in singles]


@seeded
@given(trajectories(), st.data())
def test_joining_lays_trajectories_end_to_end_however_they_were_grouped(singles, data):
    cut = data.draw(st.integers(0, len(singles)))
    groups = [Experience.joined(group) for group in (singles[:cut], singles[cut:]) if group]
    assert_holds(Experience.joined(groups), singles)


@seeded
@given(trajectories(), st.data())
def test_only_keeps_the_marked_trajectories_whole_and_in_order(singles, data):
    kept = [data.draw(st.booleans()) for _ in singles]
    expected = [each for each, is_kept in zip(singles, kept, strict=True) if is_kept]
    assert_holds(Experience.joined(singles).only(np.array(kept)), expected)


@seeded
@given(trajectories(), st.integers(1, 30))
def test_a_split_takes_the_fewest_whole_trajectories_that_are_enough_and_loses_nothing(singles, decisions):
    count = 0
    while count < len(singles) and sum(map(len, singles[:count])) < decisions:
        count += 1
    first, rest = Experience.joined(singles).split(decisions)
    assert_holds(first, singles[:count])
    assert_holds(rest, singles[count:])
    assert_holds(Experience.joined([first, rest]), singles)


@seeded
@given(st.lists(st.integers(0, 5), max_size=8))
def test_places_number_each_row_by_its_trajectory_and_its_step(lengths):
    expected = [(number, step) for number, length in enumerate(lengths) for step in range(length)]
    assert list(zip(*places(np.array(lengths, np.int64)), strict=True)) == expected
