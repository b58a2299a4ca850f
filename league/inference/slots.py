"""The inference server's policies, one in each slot."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations
from league.inference.policy import Policy
from league.run.settings import NetworkSettings

FROZEN_SLOTS = 16


@dataclass(frozen=True, slots=True)
class Choices:
    actions: Integers  # [B]
    log_probs: Floats  # [B]
    versions: Integers  # [B]


class Slots:
    """Live slots are pushed their weights. Frozen ones fetch theirs on first use, and the longest unused is dropped."""

    def __init__(
        self,
        spec: GameSpec,
        network: NetworkSettings,
        fetch: Callable[[str], tuple[int, Mapping[str, NDArray[Any]]]],
        seed: int,
    ) -> None:
        self._spec, self._network, self._fetch = spec, network, fetch
        self._live: dict[str, Policy] = {}
        self._frozen: OrderedDict[str, Policy] = OrderedDict()
        self._generator = torch.Generator().manual_seed(seed)

    def publish(self, slot: str, version: int, weights: Mapping[str, NDArray[Any]]) -> None:
        """Versions never go backwards."""
        if slot not in self._live:
            self._live[slot] = Policy(self._spec, self._network)
        if version > self._live[slot].version:
            self._live[slot].load(version, weights)

    def act(self, slots: Sequence[str], observations: Observations, masks: Flags, temperature: float) -> Choices:
        """Answer each row from its own slot, with one forward pass a slot."""
        names, size = np.array(slots), len(slots)
        choices = Choices(np.empty(size, np.int64), np.empty(size, np.float32), np.empty(size, np.int64))
        for slot in dict.fromkeys(slots):
            rows, policy = np.flatnonzero(names == slot), self._policy(slot)
            choices.actions[rows], choices.log_probs[rows] = policy.act(
                observations[rows], masks[rows], temperature, self._generator
            )
            choices.versions[rows] = policy.version
        return choices

    def _policy(self, slot: str) -> Policy:
        if slot in self._live:
            return self._live[slot]
        if slot not in self._frozen:
            if len(self._frozen) >= FROZEN_SLOTS:
                self._frozen.popitem(last=False)
            self._frozen[slot] = Policy(self._spec, self._network)
            self._frozen[slot].load(*self._fetch(slot))
        self._frozen.move_to_end(slot)
        return self._frozen[slot]
