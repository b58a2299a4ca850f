import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch.nn import functional

from league.algorithms.vtrace import VTrace
from league.core.experience import Experience
from league.games.registry import make_game
from league.networks.base import Seen
from league.networks.kernels import arithmetic, fixed_point, winograd
from league.networks.kernels.convolution import Convolution, ResidualBlock
from league.networks.kernels.lanes import MULTIPLIES_PAIRS
from league.store import lookup, playable
from tests.fakes import FIRST_HOUR, record_game

# Boards, inputs, outputs, rows and columns: whole and part vectors, tiles and batches of tiles.
SHAPES = [(5, 30, 48, 9, 9), (1, 16, 16, 1, 1), (7, 24, 64, 6, 7), (2, 48, 17, 19, 19), (40, 32, 32, 3, 2)]


@pytest.fixture
def in_integers(monkeypatch):
    if not MULTIPLIES_PAIRS:
        pytest.skip("needs AVX2")
    monkeypatch.setattr("league.networks.kernels.convolution.kernels_for", lambda _: fixed_point)


def assert_alike(ours, theirs, shapes, tolerance=2e-5):
    torch.manual_seed(0)
    given = [(torch.randn(each) / (10 if each[-2:] == (3, 3) else 1)).requires_grad_() for each in shapes]
    exact = [each.detach().double().requires_grad_() for each in given]
    found, wanted = ours(*given), theirs(*exact)
    slopes = torch.randn(found.shape)
    found = [found, *torch.autograd.grad(found, given, slopes)]
    wanted = [wanted, *torch.autograd.grad(wanted, exact, slopes.double())]
    for one, other in zip(found, wanted, strict=True):
        assert (one - other).abs().max() < tolerance * other.abs().max()


def plain(features, weight, bias):
    return functional.conv2d(features, weight, bias, padding=1)


@pytest.mark.parametrize(("boards", "inputs", "outputs", "rows", "columns"), SHAPES)
def test_a_convolution_and_its_gradients_match_float64(boards, inputs, outputs, rows, columns):
    assert_alike(Convolution.apply, plain, [(boards, inputs, rows, columns), (outputs, inputs, 3, 3), (outputs,)])


@pytest.mark.parametrize(("boards", "_", "width", "rows", "columns"), SHAPES)
def test_a_block_and_its_gradients_match_float64(boards, _, width, rows, columns):
    def block(features, *weights):
        return (plain(plain(features, *weights[:2]).relu(), *weights[2:]) + features).relu()

    assert_alike(ResidualBlock.apply, block, [(boards, width, rows, columns), *[(width, width, 3, 3), (width,)] * 2])


def test_a_nan_is_not_rectified_away():
    weights = [torch.ones(16, 16, 3, 3), torch.zeros(16)] * 2
    assert ResidualBlock.apply(torch.full((1, 16, 3, 3), torch.nan), *weights).isnan().all()


@pytest.mark.parametrize(("boards", "inputs", "outputs", "rows", "columns"), [*SHAPES, (19, 25, 33, 9, 9)])
def test_integers_come_within_a_percent(boards, inputs, outputs, rows, columns, in_integers):
    shapes = [(boards, inputs, rows, columns), (outputs, inputs, 3, 3), (outputs,)]
    assert_alike(Convolution.apply, plain, shapes, tolerance=0.01)


@pytest.mark.parametrize("low", [0.0, -1.0])
@pytest.mark.parametrize("point", range(25))
def test_no_sum_of_integers_overflows(point, low, in_integers):
    """Every tile has the signs that make one point as large as it can be. An overflow would change a sum's sign."""
    spread = torch.tensor([[2, -1, -2, 1, 0], [0, -2, -1, 1, 0], [0, 2, -3, 1, 0], [0, -1, 0, 1, 0], [0, 2, -1, -2, 1]])
    small = torch.tensor([[1, 1, 1], [1, 1, 1], [1, -1, 1], [1, 1, 1], [1, 1, 1]])
    y, x = divmod(point, 5)
    board = torch.where(spread[y].outer(spread[x]) > 0, 1.0, low)[1:, 1:]
    signs = small[y].outer(small[x]).float()
    features, weight = board.expand(72, 128, 4, 4), signs.expand(16, 128, 3, 3)
    slopes = functional.pad(signs, (0, 1, 0, 1)).expand(72, 16, 4, 4)

    def results(convolve):
        given = [each.clone().requires_grad_() for each in (features, weight, torch.zeros(16))]
        return [out := convolve(*given), *torch.autograd.grad(out, given, slopes)]

    for found, wanted in zip(results(Convolution.apply), results(plain), strict=True):
        assert (found - wanted).abs().max() <= 0.02 * wanted.abs().max()


@pytest.mark.parametrize("bad", [torch.nan, -torch.nan, torch.inf, -torch.inf])
def test_in_integers_a_board_is_rounded_by_itself_and_a_bad_value_shows(bad, in_integers):
    torch.manual_seed(0)
    features = torch.randn(4, 16, 5, 5) * torch.tensor([1e-9, 1e9, 0, 1])[:, None, None, None]
    features[3, 2, 1, 1] = bad
    weight, bias = torch.randn(16, 16, 3, 3, requires_grad=True), torch.zeros(16)
    found, wanted = Convolution.apply(features, weight, bias), plain(features, weight, bias)
    for board in range(3):
        assert (found[board] - wanted[board]).abs().max() <= 0.01 * wanted[board].abs().max()
    assert not found[3].isfinite().any()
    assert not torch.autograd.grad(found, weight, torch.ones_like(found))[0].isfinite().any()


@pytest.mark.parametrize(("name", "share"), [(str(FIRST_HOUR), 1 / 4), ("pretrained:go9", 1)], ids=["usual", "sharp"])
def test_integers_barely_change_a_trained_policy_or_its_gradient(name, share, request):
    """`share` is of the trust region. The second policy ended with a quarter of the default entropy bonus."""
    game = make_game("go9")
    policy = playable.network_of(lookup.checkpoint(name, None), game.spec, None)
    played = Experience.joined(record_game(game.spec, game.batch(1), policy, settled=1.0))
    seen, network = Seen(torch.from_numpy(played.per_observation["observations"])), policy.network.requires_grad_()
    masks, actions = (torch.from_numpy(played.per_decision[name]) for name in ("masks", "actions"))

    def results():
        log_probs = network(seen)["logits"].masked_fill(~masks, -1e9).log_softmax(1).gather(1, actions[:, None])
        return log_probs, torch.cat([each.flatten() for each in torch.autograd.grad(log_probs.sum(), trunk)])

    trunk = list(network.trunk.parameters())
    exact, gradient = results()
    request.getfixturevalue("in_integers")
    rounded, other = results()
    print((exact - rounded).abs().max(), (gradient - other).norm() / gradient.norm())
    assert 0 < (exact - rounded).abs().max() < VTrace.Settings().trust_region * share
    assert torch.cosine_similarity(gradient, other, 0) > 0.99


def test_only_training_rounds_and_only_where_that_is_faster(monkeypatch):
    many, few, huge = (np.zeros(shape, np.float32) for shape in [(40, 9, 9, 16), (1, 9, 9, 16), (4, 40, 40, 16)])
    monkeypatch.setattr(arithmetic, "integers_are_faster", lambda: True)
    assert arithmetic.kernels_for(many) is winograd
    monkeypatch.setattr("league.networks.precision.allows_integers", True)
    assert [arithmetic.kernels_for(each) for each in (many, few, huge)] == [fixed_point, winograd, winograd]
    monkeypatch.setattr(arithmetic, "integers_are_faster", lambda: False)
    assert arithmetic.kernels_for(many) is winograd


def test_it_is_right_on_a_cpu_with_no_wide_vectors():
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "float64"]
    done = subprocess.run(tests, env=os.environ | generic, capture_output=True, text=True)
    assert f"{2 * len(SHAPES)} passed" in done.stdout, done.stdout
