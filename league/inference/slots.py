"""The inference server's policies, one in each slot."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from league.eval.players import Choices, playing_temperature
from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations
from league.inference.policy import NetworkPolicy
from league.run.settings import NetworkSettings

FROZEN_SLOTS = 16


class Slots:
    """Live slots are pushed their weights. Frozen ones fetch theirs on first use, and the longest unused is dropped."""

    def __init__(
        self,
        spec: GameSpec,
        network: NetworkSettings,
        fetch: Callable[[str], tuple[int, Mapping[str, NDArray[Any]], Mapping[str, int]]],
        seed: int,
    ) -> None:
        """`fetch` gives a frozen slot's version, its weights, and its network's width and blocks."""
        self._spec, self._network, self._fetch = spec, network, fetch
        self._live: dict[str, NetworkPolicy] = {}
        self._frozen: OrderedDict[str, NetworkPolicy] = OrderedDict()
        self._seeds = np.random.default_rng(seed)

    def publish(self, slot: str, version: int, weights: Mapping[str, NDArray[Any]]) -> None:
        """Versions never go backwards."""
        if slot not in self._live:
            self._live[slot] = NetworkPolicy(self._spec, self._network)
        if version > self._live[slot].version:
            self._live[slot].load(version, weights)

    def choose(
        self,
        slots: Sequence[str],
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float | None,
        whole: bool,
    ) -> tuple[Choices, Integers]:
        """Answer each row from its own slot, with one forward pass a slot. Also returns the versions that answered."""
        names, size = np.array(slots), len(slots)
        actions, versions, log_probs = np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.float32)
        after, probabilities = np.empty_like(memories), np.empty((size, masks.shape[1] * whole), np.float32)
        for slot in dict.fromkeys(slots):
            rows, policy, seed = np.flatnonzero(names == slot), self._policy(slot), int(self._seeds.integers(2**63))
            usual = 1.0 if slot in self._live else playing_temperature(self._spec)
            chosen = usual if temperature is None else temperature
            own = policy.choose(observations[rows], masks[rows], memories[rows], chosen, seed, whole)
            actions[rows], log_probs[rows], versions[rows] = own.actions, own.log_probs, policy.version
            after[rows], probabilities[rows] = own.memories, own.probabilities
        return Choices(actions, log_probs, after, probabilities), versions

    def _policy(self, slot: str) -> NetworkPolicy:
        if slot in self._live:
            return self._live[slot]
        if slot not in self._frozen:
            version, weights, size = self._fetch(slot)
            network = self._network.model_copy(update={key: size[key] for key in ("width", "blocks")})
            old = self._frozen.popitem(last=False)[1] if len(self._frozen) >= FROZEN_SLOTS else None
            self._frozen[slot] = old if old and old.settings == network else NetworkPolicy(self._spec, network)
            self._frozen[slot].load(version, weights)
        self._frozen.move_to_end(slot)
        return self._frozen[slot]
