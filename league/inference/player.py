"""A checkpoint as a player in a match."""

import contextlib
from collections.abc import Iterator

import numpy as np
import torch

from league.errors import InputError
from league.eval.players import Entrant, Turns
from league.games.protocol import GameSpec, Integers
from league.inference.lookup import Found
from league.inference.policy import Policy


class PolicyPlayer:
    tables = 64

    def __init__(self, policy: Policy, temperature: float) -> None:
        self._policy, self._temperature = policy, temperature
        self._generator = torch.Generator()

    def begin(self, seed: int) -> None:
        self._generator.manual_seed(seed)

    def act(self, turns: Turns) -> Integers:
        return self._policy.act(turns.observations, turns.masks, self._temperature, self._generator)[0]

    def close(self) -> None:
        pass


def checkpoint_entrant(name: str, found: Found, spec: GameSpec, temperature: float) -> Entrant:
    checkpoint, weights = found.checkpoint, found.weights
    checkpoint.check_plays(spec, str(found.path))
    policy = Policy(spec, checkpoint.network)
    wanted = {key: tuple(parameter.shape) for key, parameter in policy.network.named_parameters()}
    if wanted != {key: array.shape for key, array in weights.items()}:
        raise InputError(f"{found.path} is damaged: its weights do not fit the network that it names.")
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise InputError(f"{found.path} is damaged: some of its weights are not finite.")
    policy.load(checkpoint.step, weights)
    return Entrant(name, lambda: PolicyPlayer(policy, temperature))


@contextlib.contextmanager
def one_thread_each() -> Iterator[None]:
    """A match has its own threads. Torch's would only spin, and take CPU from the engines."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
