import itertools
import math

import pytest
import torch
from torch.distributions import Categorical, Normal, kl_divergence
from torch.testing import assert_close

from league.games.actions import are_legal
from league.games.protocol import GameSpec
from league.networks.distributions import ClippedGaussian, Factored

MEANS, LOG_STDS = torch.tensor([[0.0, 0.9, -1.4, 0.3]]), torch.tensor([[0.0, -1.0, 0.5, -2.0]])
STDS = 0.6 * LOG_STDS.exp()
MASK = torch.tensor([[1, 0, 1, 1, 0, 1, 1, 1]], dtype=torch.bool)
TEMPERATURES = pytest.mark.parametrize("temperature", [0.2, 1.0, 3.0])


def spec_of(factors=(3, 1, 4), continuous=0):
    return GameSpec(seats=("a",), observation_shape=(1,), factors=factors, continuous=continuous)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def slow_parts(spec, logits, temperature=1.0):
    """Return torch's distribution for each choice and each continuous value, from one row of logits."""
    choices, means, log_stds = logits[0].split([spec.actions, spec.continuous, spec.continuous])
    masked = choices.masked_fill(~MASK[0, : spec.actions], -math.inf).split(list(spec.choices))
    normals = map(Normal, means, 0.6 * log_stds.exp() * temperature)
    return [*(Categorical(logits=each / temperature) for each in masked), *normals]


@TEMPERATURES
def test_a_clipped_gaussian_has_the_normal_density_inside_and_a_whole_tail_at_each_bound(temperature):
    ours, normal = ClippedGaussian(MEANS, LOG_STDS, temperature), Normal(MEANS.double(), STDS.double() * temperature)
    inside = (torch.arange(4000)[:, None] + 0.5) / 2000 - 1
    assert_close(ours.log_prob(inside), normal.log_prob(inside).float(), rtol=1e-4, atol=1e-4)
    low, high = ours.log_prob(torch.tensor([[-1.0], [1.0]])).exp()
    assert_close(low, normal.cdf(torch.tensor(-1.0))[0].float())
    assert_close(high, 1 - normal.cdf(torch.tensor(1.0))[0].float())
    assert_close(low + high + ours.log_prob(inside).exp().sum(0) / 2000, torch.ones(4), rtol=0, atol=1e-4)


@TEMPERATURES
def test_its_samples_follow_that_distribution(temperature):
    draws = ClippedGaussian(MEANS.expand(20_000, -1), LOG_STDS, temperature).sample(seeded())
    assert draws.abs().max() <= 1
    for edge in (-1.0, -0.5, 0.0, 0.3, 0.999):
        expected = Normal(MEANS[0], STDS[0] * temperature).cdf(torch.tensor(edge))
        assert_close((draws <= edge).float().mean(0), expected, rtol=0, atol=0.015)


@TEMPERATURES
@pytest.mark.parametrize("spec", [spec_of(), spec_of(continuous=2), spec_of((), 3)], ids=["choices", "mixed", "reals"])
def test_a_factored_distribution_is_the_product_of_its_parts(spec, temperature):
    logits, others = (torch.randn(1, spec.logits, generator=seeded(seed)) / 3 for seed in (1, 2))
    masks = MASK[:, : spec.actions]
    ours, parts = Factored(spec, logits, masks, temperature), slow_parts(spec, logits, temperature)
    action = torch.tensor([*[2.0, 0.0, 1.0][: len(spec.choices)], *[0.4] * spec.continuous])
    assert_close(ours.log_prob(action[None])[0], sum(map(lambda part, own: part.log_prob(own), parts, action)))
    assert_close(ours.entropy()[0], sum(part.entropy() for part in parts))
    divergence = ours.divergence_from(Factored(spec, others, masks))[0]
    assert_close(divergence, sum(map(kl_divergence, parts, slow_parts(spec, others))))
    probabilities = [each for part in parts[: len(spec.choices)] for each in part.probs.tolist()]
    assert ours.probabilities()[0].tolist() == pytest.approx(probabilities, abs=1e-6)


@TEMPERATURES
def test_the_legal_combinations_have_all_the_mass_and_are_drawn_by_it(temperature):
    spec, logits = spec_of(), torch.randn(1, 8, generator=seeded())

    def repeated(rows):
        return Factored(spec, logits.expand(rows, -1), MASK.expand(rows, -1), temperature)

    every = torch.tensor(list(itertools.product(*map(range, spec.choices)))).float()
    is_legal = torch.from_numpy(are_legal(spec, MASK.expand(len(every), -1).numpy(), every.numpy()))
    masses = repeated(len(every)).log_prob(every).exp()
    assert (is_legal.sum(), masses[is_legal].sum().item(), masses[~is_legal].sum()) == (6, pytest.approx(1), 0)
    shares = (repeated(20_000).sample(seeded())[:, None] == every).all(2).float().mean(0)
    assert not shares[~is_legal].any()
    assert_close(shares, masses, rtol=0, atol=0.015)


def test_at_temperature_zero_each_part_plays_its_top_legal_action():
    logits = torch.tensor([[0, 9, 1, 0, 9, 0, 2, 1, 0.25, -3, 0, 0]])
    greedy = Factored(spec_of(continuous=2), logits, MASK, temperature=0)
    assert greedy.mode().tolist() == greedy.sample(seeded()).tolist() == [[2, 0, 2, 0.25, -1]]


@pytest.mark.parametrize(("mean", "log_std"), list(itertools.product([-8.0, 0.0, 8.0], [-30.0, 0.0, 30.0])))
def test_gradients_are_finite_with_masks_and_at_every_bound(mean, log_std):
    spec, masks = spec_of(continuous=1), MASK.expand(4, -1)
    logits = torch.tensor([[0.0, 50, -50, 0, 0, 1, 2, 3, mean, log_std]] * 4, requires_grad=True)
    policy, other = (Factored(spec, each, masks) for each in (logits, torch.zeros(4, 10)))
    actions = torch.tensor([[2, 0, 1, real] for real in (-1.0, 0.0, 0.7, 1.0)])
    for each in (policy.log_prob(actions), policy.entropy(), policy.barrier(), policy.divergence_from(other)):
        (gradient,) = torch.autograd.grad(each.sum(), logits, retain_graph=True)
        assert each.isfinite().all() and gradient.isfinite().all()
        assert not gradient[:, :8][~masks].any()


@pytest.mark.parametrize(("log_std", "bound"), [(-30.0, -5.0), (30.0, 0.5)])
def test_a_scale_past_its_bound_is_held_there_and_can_still_learn_to_come_back(log_std, bound):
    log_stds = torch.tensor([[log_std]], requires_grad=True)
    gaussian = ClippedGaussian(torch.zeros(1, 1), log_stds)
    assert gaussian.stds.item() == pytest.approx(math.exp(bound))
    assert torch.autograd.grad(gaussian.entropy(), log_stds)[0].item() == 1


def test_randomness_is_a_share_of_uniform_plays_entropy_and_a_standard_deviation():
    found = Factored(spec_of(continuous=2), torch.zeros(1, 12), MASK).randomness()
    assert (found["discrete"][0].item(), found["discrete"][1]) == pytest.approx((math.log(6), 1))
    assert found["continuous"][1] == pytest.approx(0.6)
