import copy

import pytest
import torch

from league.games.registry import make_game
from league.learning.networks import make_network
from league.learning.optimiser import Optimiser
from league.run.settings import LearnerSettings, NetworkSettings


@pytest.mark.parametrize("kind", ["adam", "muon"])
def test_updates_match_torchs_own_optimisers(kind):
    torch.manual_seed(0)
    network = make_network(make_game("go5").spec, NetworkSettings(width=8, blocks=2))
    optimiser, named = Optimiser(network, LearnerSettings(optimiser=kind)), dict(network.named_parameters())
    by_muon = {name for name in named if kind == "muon" and name.startswith("trunk") and name.endswith("weight")}
    start = {name: each.detach().reshape(len(each), -1).clone() for name, each in named.items()}
    theirs = copy.deepcopy(start)
    references = [torch.optim.Adam([theirs[name] for name in named.keys() - by_muon], 5e-4, (0.9, 0.99))]
    if by_muon:
        references.append(torch.optim.Muon([theirs[name] for name in by_muon], 7.5 * 5e-4, 0.02, momentum=0.9))
    for step in range(1, 6):
        gradients = [torch.randn_like(each) for each in named.values()]
        for name, gradient in zip(named, gradients, strict=True):
            theirs[name].grad = gradient.reshape(len(gradient), -1).clone()
        optimiser.apply(gradients, step, rate_scale=0.5)
        for reference in references:
            reference.step()
    for name, ours in named.items():
        error = (ours.reshape(len(ours), -1) - theirs[name]).norm() / (theirs[name] - start[name]).norm()
        assert error < (0.05 if name in by_muon else 1e-3), name  # torch's Muon works in bfloat16
