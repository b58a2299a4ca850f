"""Fills numba's cache on a fresh checkout, where several of the tests' processes would each compile the same code."""

import numpy as np

from league.core.experience import SearchPlan
from league.games.go.game import Go
from league.networks.kernels.arithmetic import integers_are_faster
from league.search.gumbel import gumbel_search
from tests.search.table import TableModel

integers_are_faster()
gumbel_search(TableModel(), SearchPlan(2), 0, np.random.default_rng(0))
for size in (5, 9, 10, 11, 19):
    batch, only = Go(size).batch(1), np.zeros(1, np.int64)
    batch.observe(only, only)
    batch.step(only, only)
