import dataclasses

import numpy as np
import pytest
import torch

from league.games.counts import find_counts
from league.games.protocol import Count, GameSpec, Part
from league.networks.reader import Categories

SPEC = GameSpec(seats=("a",), observation_shape=(4,), actions=2)
RANDOM = np.random.default_rng(0)
# A count from 3 to 7, a flag, a real number, and a count with more values than there are categories.
ROWS = np.column_stack(
    [RANDOM.integers(3, 8, 2000), RANDOM.integers(2, size=2000), RANDOM.random(2000), RANDOM.integers(40, size=2000)]
)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1000, 0), (0.2, 1000)])
def test_counts_give_the_same_categories_in_any_units(scale, shift):
    rows = (ROWS * scale + shift).astype(np.float32)
    counts = find_counts(SPEC, rows.astype(np.float64))
    assert [(each.index, each.size) for each in counts] == [(0, 5), (3, 16)]
    expected = np.hstack([np.eye(5)[ROWS[:, 0].astype(int) - 3], np.eye(16)[ROWS[:, 3].astype(int).clip(max=15)]])
    np.testing.assert_array_equal(Categories(counts)(torch.from_numpy(rows)), expected)


def test_values_inside_a_part_are_left_to_it():
    spec = dataclasses.replace(SPEC, parts=(Part("units", 2, (2, 1)),))
    assert find_counts(spec, ROWS) == (Count(0, 3.0, 1.0, 5),)
