"""Running normalisation of observations, inside the network, so that checkpoints, search and exports all carry it."""

import torch
from torch import Tensor, nn

_MOST_ROWS = 2e6  # Older rows then fade, so that the statistics can still follow a late change.
_CLIP = 5.0
_PRECISION = 2e-6  # of float32, with a margin. A smaller spread, as a share of the mean, is only rounding.


class Normaliser(nn.Module):
    """Centres and scales each feature, and then applies asinh, which leaves small values alone and tames outliers.

    The scale is the mean square deviation over the mean absolute deviation. For a Gaussian that is near its standard
    deviation. But for a feature that is rarely set it is half the step, however rare, where the standard deviation
    would magnify the feature without limit. So one-hots need no special case, and neither does a feature that first
    changes late in a run.
    """

    mean: Tensor
    scale: Tensor
    deviation: Tensor  # the mean absolute deviation
    rows: Tensor

    def __init__(self, features: int, clips: bool = False) -> None:
        """`clips` cuts outliers off in place of asinh, which costs too much on whole planes."""
        super().__init__()
        self._clips = clips
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("deviation", torch.zeros(features))
        self.register_buffer("rows", torch.zeros(1))

    def forward(self, values: Tensor) -> Tensor:
        """The features are the last axis."""
        scaled = (values - self.mean).div_(self.scale)
        return scaled.clamp_(-_CLIP, _CLIP) if self._clips else scaled.asinh()

    @torch.no_grad()
    def observe(self, values: Tensor) -> None:
        """Take [rows, ..., features] into the statistics."""
        self.rows.add_(len(values)).clamp_(max=max(_MOST_ROWS, len(values)))
        share = len(values) / self.rows.double()
        values = values.flatten(0, -2).double()  # since squares can overflow float32
        mean = self.mean.double().lerp(values.mean(0), share)
        deviations, before = (values - mean).abs_(), self.deviation.double()
        deviation = before.lerp(deviations.mean(0), share)
        squares = (before * self.scale).lerp(deviations.square_().mean(0), share)
        self.scale.copy_(torch.where(deviation > 0, squares / deviation, 1).maximum(_PRECISION * mean.abs()))
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)
