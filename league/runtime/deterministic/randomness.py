"""The random numbers and the arithmetic of a deterministic run."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch


class Randomness:
    """Every generator is seeded anew at each tick, from the run's seed and the tick's number. So none has to be saved.

    That includes the global generators of Python, numpy and torch, which a user's game, bot or loss may draw from.
    """

    def __init__(self, seed: int, league: random.Random) -> None:
        self._seed, self._league = seed, league
        self.generator = np.random.default_rng(seed)

    def seed_tick(self, tick: int) -> None:
        self.generator.bit_generator.state = np.random.PCG64([self._seed, tick]).state
        for_league, for_python, for_numpy, for_torch = self.generator.integers(2**32, size=4).tolist()
        self._league.seed(for_league)
        random.seed(for_python)
        np.random.seed(for_numpy)
        torch.default_generator.manual_seed(for_torch)


@contextlib.contextmanager
def repeatable_process() -> Iterator[None]:
    """Give torch one thread, so that sums have a fixed order. Afterwards, put back what the caller's process had."""
    threads, python_state, numpy_state = torch.get_num_threads(), random.getstate(), np.random.get_state()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(threads)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
