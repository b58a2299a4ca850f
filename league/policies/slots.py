"""The policies that answer for a league's members, one in each slot."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from league.config.settings import NetworkSettings
from league.games.protocol import Flags, Floats, GameSpec, Integers, Observations
from league.networks.devices import CPU, Device
from league.policies.network import NetworkPolicy
from league.policies.players import Choices, playing_temperature

FROZEN_SLOTS = 16
LENT_VERSIONS = 64

Filling: TypeAlias = tuple[int, dict[str, NDArray[Any]], dict[str, int]]  # a version, weights, and width and blocks


class NoSuchSlot(LookupError):
    pass


@dataclass(frozen=True, slots=True)
class Begun:
    """The first stages of a slot's network, run elsewhere on that slot's rows."""

    version: int
    stages: int
    features: Floats


class Slots:
    """Live slots are pushed their weights. Frozen ones fetch theirs on first use, and the longest unused is dropped."""

    def __init__(
        self,
        spec: GameSpec,
        network: NetworkSettings,
        fetch: Callable[[str], Filling],
        seeds: np.random.Generator,
        device: Device = CPU,
    ) -> None:
        self._spec, self._network, self._fetch, self._seeds, self._device = spec, network, fetch, seeds, device
        self._live: dict[str, NetworkPolicy] = {}
        self._frozen: OrderedDict[tuple[str, int | None], NetworkPolicy] = OrderedDict()  # and past live versions
        self._lent: OrderedDict[tuple[str, int | None], Filling] = OrderedDict()

    def publish(self, slot: str, version: int, weights: Mapping[str, NDArray[Any]]) -> None:
        """Versions never go backwards."""
        if slot not in self._live:
            self._live[slot] = NetworkPolicy(self._spec, self._network, self._device)
        if version > self._live[slot].version:
            self._live[slot].load(version, weights)

    def lend(self, slot: str, newer_than: int) -> Filling:
        """No weights, if the asker has these. A live slot's are kept, to finish what is begun with them."""
        policy = self._policy(slot)
        size = policy.settings.model_dump(include={"width", "blocks"})
        if policy.version <= newer_than:
            return policy.version, {}, size
        filling = policy.version, policy.network.weights(), size
        if slot in self._live:
            self._lent[slot, policy.version] = filling
            if len(self._lent) > LENT_VERSIONS:
                self._lent.popitem(last=False)
        return filling

    def begin(self, slots: Sequence[str], observations: Observations, stages: int) -> dict[str, Begun]:
        names, begun = np.array(slots), {}
        for slot in dict.fromkeys(slots):
            policy = self._policy(slot)
            begun[slot] = Begun(policy.version, stages, policy.first_stages(observations[names == slot], stages))
        return begun

    def choose(
        self,
        slots: Sequence[str],
        observations: Observations,
        masks: Flags,
        memories: Floats,
        temperature: float | None,
        whole: bool,
        begun: Mapping[str, Begun] | None = None,
    ) -> tuple[Choices, Integers]:
        """Answer each row from its own slot, with one forward pass a slot. Also returns the versions that answered."""
        names, size = np.array(slots), len(slots)
        (actions, versions), (log_probs, settled) = np.empty((2, size), np.int64), np.empty((2, size), np.float32)
        after, probabilities = np.empty_like(memories), np.empty((size, masks.shape[1] * whole), np.float32)
        for slot in dict.fromkeys(slots):
            rows, seed, start = np.flatnonzero(names == slot), int(self._seeds.integers(2**63)), (begun or {}).get(slot)
            policy, front = self._policy(slot, start.version if start else None), None
            if start:
                if start.features.shape[1:] != policy.feature_shape(start.stages):
                    raise NoSuchSlot(f"{slot} has no features of the shape {start.features.shape[1:]}")
                front = start.stages, start.features
            usual = 1.0 if slot in self._live else playing_temperature(self._spec)
            chosen = usual if temperature is None else temperature
            own = policy.choose(observations[rows], masks[rows], memories[rows], chosen, seed, whole, front)
            actions[rows], log_probs[rows], versions[rows] = own.actions, own.log_probs, policy.version
            after[rows], probabilities[rows], settled[rows] = own.memories, own.probabilities, own.settled
        return Choices(actions, log_probs, after, probabilities, settled), versions

    def _policy(self, slot: str, version: int | None = None) -> NetworkPolicy:
        live = self._live.get(slot)
        if live and version in (None, live.version):
            return live
        if (key := (slot, version if live else None)) not in self._frozen:
            if live and key not in self._lent:
                raise NoSuchSlot(f"version {version} of {slot} is too old")
            version, weights, size = self._lent[key] if live else self._fetch(slot)
            network = self._network.model_copy(update={each: size[each] for each in ("width", "blocks")})
            old = self._frozen.popitem(last=False)[1] if len(self._frozen) >= FROZEN_SLOTS else None
            fits = old and old.settings == network
            self._frozen[key] = old if old and fits else NetworkPolicy(self._spec, network, self._device)
            self._frozen[key].load(version, weights)
        self._frozen.move_to_end(key)
        return self._frozen[key]
