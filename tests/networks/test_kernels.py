import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from league.networks.kernels.convolution import Convolution, ResidualBlock

# Boards, inputs, outputs, rows and columns: whole and part vectors, tiles and batches of tiles.
SHAPES = [(5, 30, 48, 9, 9), (1, 16, 16, 1, 1), (7, 24, 64, 6, 7), (2, 48, 17, 19, 19), (40, 32, 32, 3, 2)]


def assert_alike(ours, theirs, shapes):
    torch.manual_seed(0)
    given = [(torch.randn(each) / (10 if each[-2:] == (3, 3) else 1)).requires_grad_() for each in shapes]
    exact = [each.detach().double().requires_grad_() for each in given]
    found, wanted = ours(*given), theirs(*exact)
    slopes = torch.randn(found.shape)
    found = [found, *torch.autograd.grad(found, given, slopes)]
    wanted = [wanted, *torch.autograd.grad(wanted, exact, slopes.double())]
    for one, other in zip(found, wanted, strict=True):
        assert (one - other).abs().max() < 2e-5 * other.abs().max()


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


def test_it_is_right_on_a_cpu_with_no_wide_vectors():
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    tests = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "float64"]
    done = subprocess.run(tests, env=os.environ | generic, capture_output=True, text=True)
    assert f"{2 * len(SHAPES)} passed" in done.stdout, done.stdout
