"""`--inference split:K`: an actor runs the first K stages of each network, and the inference server the rest."""

from collections.abc import Mapping

import numpy as np
import torch

from league.core.policy import Decision, LoadablePolicy, Request
from league.games.protocol import Arrays, Floats
from league.networks.base import Front, StagedNetwork
from league.policies.network import NetworkPolicy
from league.policies.slots import NoSuchSlot, Slots, split_by_member


def run_first_stages(slots: Slots, request: Request, stages: int) -> tuple[Arrays, dict[str, int]]:
    """In the actor. Return each member's features for its rows, and the version of the weights that made them."""
    features, versions = {}, {}
    for member, _, own in split_by_member(request):
        policy = slots.policy(member)
        features[member], versions[member] = _features(policy, own, stages), policy.version
    return features, versions


class LastStages:
    """On the server. It finishes each network with the version of the weights that began it."""

    def __init__(self, slots: Slots, stages: int) -> None:
        self._slots, self._stages = slots, stages
        self._shapes: dict[str, tuple[int, ...]] = {}  # of a row of features, by member

    def decide(self, request: Request, features: Arrays, versions: Mapping[str, int]) -> Decision:
        parts = []
        for member, rows, own in self._slots.by_member(request):
            policy, front = self._slots.policy(member, versions.get(member)), None
            assert isinstance(policy, NetworkPolicy)
            if member in features:
                if member not in self._shapes:
                    self._shapes[member] = _features(policy, own.rows(np.arange(1)), self._stages).shape[1:]
                if features[member].shape[1:] != self._shapes[member]:
                    raise NoSuchSlot(f"{member} has no features of the shape {features[member].shape[1:]}")
                front = Front(self._stages, torch.from_numpy(features[member]))
            parts.append((rows, policy.submit(own, front)))
        return Decision.gathered(request, parts)


@torch.inference_mode()
def _features(policy: LoadablePolicy, request: Request, stages: int) -> Floats:
    assert isinstance(policy, NetworkPolicy) and isinstance(policy.network, StagedNetwork)
    padded = policy.seen(request).map(lambda rows: policy.device.padded(rows).to(policy.device.place))
    return np.asarray(policy.network.first_stages(padded, stages)[: len(request)].cpu())
