"""Copies of a running environment, for search. A copy draws other random numbers than its original will."""

import copy
import random
from typing import Any, TypeAlias

import numpy as np
from gymnasium.utils import EzPickle

from league.games.adapters.farama.environments import RunningEnvironment

Generator: TypeAlias = np.random.Generator | np.random.RandomState | random.Random


def copied(environment: RunningEnvironment) -> tuple[RunningEnvironment, list[Generator]]:
    """Return a deep copy, and the random generators inside it."""
    memo: dict[int, Any] = {id(each): each for each in environment.constants()}
    inner = environment.env.unwrapped
    if isinstance(inner, EzPickle):  # Its own way to be copied is to start afresh.
        memo[id(inner)] = twin = object.__new__(type(inner))
        vars(twin).update(copy.deepcopy(vars(inner), memo))
    return copy.deepcopy(environment, memo), [each for each in memo.values() if isinstance(each, Generator)]


def reseed(generators: list[Generator], luck: float) -> None:
    for number, generator in enumerate(generators):
        seed = (int(luck * 2**32) + number) % 2**32
        if isinstance(generator, np.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            generator.seed(seed)


def have_been_used(generators: list[Generator], luck: float) -> bool:
    """Return whether any has been drawn from since `reseed`. They are left as `reseed` leaves them."""
    now = _next_numbers(generators)
    reseed(generators, luck)
    fresh = _next_numbers(generators)
    reseed(generators, luck)
    return now != fresh


def _next_numbers(generators: list[Generator]) -> list[float]:
    return [generator.random() for generator in generators]
