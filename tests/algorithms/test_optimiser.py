import copy

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power

from league.algorithms.common.optimiser import Optimiser
from league.config.settings import LearnerSettings, NetworkSettings
from league.games.registry import make_game
from league.networks.factory import make_network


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


def whitened_step(gradients):
    """In float64, from the definitions: Newton-Schulz is a polynomial in each singular value."""
    covariance = sum(0.98**age * each.T @ each for age, each in enumerate(reversed(gradients)))
    momentum = sum(0.1 * 0.9**age * each for age, each in enumerate(reversed(gradients)))
    scaled = covariance * len(covariance) / covariance.trace() + 1e-4 * np.eye(len(covariance))
    whitener = fractional_matrix_power(scaled, -0.25).real
    left, values, right = np.linalg.svd((0.1 * gradients[-1] + 0.9 * momentum) @ whitener, full_matrices=False)
    values /= np.linalg.norm(values)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    step = left * values @ right @ whitener
    return step * np.linalg.norm(values) / np.linalg.norm(step)


@pytest.mark.parametrize("whitening", [0.25, 0.0])
def test_a_whitened_step_matches_its_definition(whitening):
    torch.manual_seed(0)
    network = make_network(make_game("go5").spec, NetworkSettings(width=8, blocks=1, symmetric=False))
    settings = LearnerSettings(whitening=whitening, learning_rate=1.0, muon_rate_ratio=1.0, weight_decay=0.0)
    optimiser, weight, seen = Optimiser(network, settings), network.trunk[-1].first.weight, []
    for step in range(1, 11):
        gradients = {each: torch.randn_like(each) for each in network.parameters()}
        gradients[weight] = gradients[weight].cumsum(1).cumsum(3)  # inputs that are much alike
        seen.append(gradients[weight].flatten(1).double().numpy())
        before = weight.detach().clone()
        optimiser.apply(list(gradients.values()), step, rate_scale=1.0)
    assert np.allclose((before - weight).detach().flatten(1), whitened_step(seen), atol=2e-3) == bool(whitening)


def test_whitening_survives_a_layer_with_no_gradient():
    network = make_network(make_game("go5").spec, NetworkSettings(width=8, blocks=1))
    optimiser = Optimiser(network, LearnerSettings(whitening=0.25))
    for step in range(1, 12):
        optimiser.apply([torch.zeros_like(each) for each in network.parameters()], step, rate_scale=1.0)
    assert all(each.isfinite().all() for each in network.parameters())
