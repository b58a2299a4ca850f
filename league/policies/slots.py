"""The league's members as one policy, with a slot for each."""

import dataclasses
from collections import OrderedDict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from league.config.settings import NetworkSettings
from league.core.algorithm import Algorithm
from league.core.policy import Decision, LoadablePolicy, Pending, Policy, Request, playing_temperature
from league.games.protocol import Arrays, Integers

# The settings in which a guest's network may differ.
OWN_SHAPE = ("width", "blocks", "version", "critic", "action_values", "model", "heads", "twins")
FROZEN_SLOTS = 16
LENT_VERSIONS = 64


class NoSuchSlot(LookupError):
    pass


@dataclass(frozen=True, slots=True)
class SlotWeights:
    version: int
    arrays: Arrays
    size: dict[str, int]  # the network's values for OWN_SHAPE


class Slots:
    """Answers each row from the slot of the member that the request names, with one forward pass for each slot.

    Live slots are given their weights by `publish`. Frozen ones fetch theirs on first use, into a bounded cache.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        fetch: Callable[[str], SlotWeights],
        seeds: np.random.Generator,
        device: str = "cpu",
        threads: int = 1,
    ) -> None:
        self._algorithm, self._fetch, self._seeds = algorithm, fetch, seeds
        self._device, self._threads = device, threads
        self.memory = algorithm.network.memory
        self._size = own_shape(algorithm.network)
        self._live: dict[str, LoadablePolicy] = {}
        # By member and version. The version is None for a frozen member, and a past one for a live member.
        self._cache: OrderedDict[tuple[str, int | None], tuple[LoadablePolicy, dict[str, int]]] = OrderedDict()
        self._lent: OrderedDict[tuple[str, int | None], SlotWeights] = OrderedDict()

    def submit(self, request: Request) -> Decision:
        parts = [(rows, self.policy(member).submit(own).result()) for member, rows, own in self.by_member(request)]
        return parts[0][1] if len(parts) == 1 else Decision.gathered(request, parts)

    def by_member(self, request: Request) -> Iterator[tuple[str, Integers, Request]]:
        """Yield each member with its rows, and a request for them that has a temperature and a fresh seed.

        Unless the request sets a temperature, live members explore at 1, and frozen ones play as checkpoints do.
        """
        for member, rows, own in split_by_member(request):
            temperature = request.temperature
            if temperature is None:
                temperature = 1.0 if member in self._live else playing_temperature(self._algorithm.game)
            yield member, rows, dataclasses.replace(own, temperature=temperature, seed=int(self._seeds.integers(2**63)))

    def publish(self, member: str, version: int, weights: Arrays) -> None:
        """Give a live member new weights. Versions never go backwards."""
        if member not in self._live:
            self._live[member] = self._make_policy(self._size)
        if version > self._live[member].version:
            self._live[member].load(version, weights)

    def lend(self, member: str, newer_than: int) -> SlotWeights:
        """Return a member's weights for an actor that runs the network, or no arrays if the actor has them already.

        A live member's are remembered, since a split network has to be finished with the weights that began it.
        """
        policy = self.policy(member)
        size = self._size if member in self._live else self._cache[member, None][1]
        if policy.version <= newer_than:
            return SlotWeights(policy.version, {}, size)
        weights = SlotWeights(policy.version, policy.weights(), size)
        if member in self._live:
            self._lent[member, policy.version] = weights
            if len(self._lent) > LENT_VERSIONS:
                self._lent.popitem(last=False)
        return weights

    def policy(self, member: str, version: int | None = None) -> LoadablePolicy:
        """`version` asks for weights that a live member has lent."""
        live = self._live.get(member)
        if live and version in (None, live.version):
            return live
        if (key := (member, version if live else None)) not in self._cache:
            if live and key not in self._lent:
                raise NoSuchSlot(f"version {version} of {member} is too old")
            self._cache[key] = self._filled(self._lent[key] if live else self._fetch(member))
        self._cache.move_to_end(key)
        return self._cache[key][0]

    def _filled(self, weights: SlotWeights) -> tuple[LoadablePolicy, dict[str, int]]:
        """Load weights into a new policy, or into the one that a full cache has used least recently."""
        size = {key: weights.size[key] for key in self._size}
        policy, old_size = self._cache.popitem(last=False)[1] if len(self._cache) >= FROZEN_SLOTS else (None, None)
        if policy is None or old_size != size:
            policy = self._make_policy(size)
        policy.load(weights.version, weights.arrays)
        return policy, size

    def _make_policy(self, size: dict[str, int]) -> LoadablePolicy:
        return self._algorithm.make_policy(self._algorithm.network.model_copy(update=size), self._device, self._threads)


class OneMember:
    """One member of a policy that stands for several."""

    def __init__(self, slots: Policy, member: str) -> None:
        self._slots, self._member = slots, member
        self.memory = slots.memory

    def submit(self, request: Request) -> Pending:
        return self._slots.submit(dataclasses.replace(request, members=[self._member] * len(request)))


def own_shape(network: NetworkSettings) -> dict[str, int]:
    return {key: int(getattr(network, key)) for key in OWN_SHAPE}


def split_by_member(request: Request) -> Iterator[tuple[str, Integers, Request]]:
    """Yield each member that a request names, with its rows and a request for them alone."""
    members = dict.fromkeys(request.members)
    if len(members) == 1:
        yield request.members[0], np.arange(len(request)), request
        return
    names, nameless = np.array(request.members, object), dataclasses.replace(request, members=())
    for member in members:
        rows = np.flatnonzero(names == member)
        yield member, rows, nameless.rows(rows)
