"""The bare network on one core: no game, sampling, loss, optimiser or socket."""

from collections.abc import Callable
from functools import partial
from statistics import fmean

import torch
from torch import Tensor

from league.bench.timing import per_second
from league.config.settings import NetworkSettings
from league.games.protocol import GameSpec
from league.networks.base import Heads, Seen
from league.networks.devices import CPU
from league.networks.factory import make_network
from league.networks.precision import relax_for_training

_BATCH_SIZES = 32, 64, 128, 256, 384
_SAMPLE_SECONDS = 0.15


class BareRates:
    """Rows a second, each at whichever batch size is fastest. Speed drifts, so they are a mean of samples."""

    def __init__(self, spec: GameSpec, settings: NetworkSettings) -> None:
        torch.set_num_threads(1)
        relax_for_training()
        network = make_network(spec, settings)

        def outputs(rows: Tensor) -> Heads:
            return CPU.unroll(network, Seen(rows), torch.zeros(len(rows), 0), torch.ones(len(rows), dtype=torch.int64))[
                0
            ]

        @torch.inference_mode()
        def forward(rows: Tensor) -> int:
            return len(outputs(rows)["values"])

        def train(rows: Tensor) -> int:
            torch.autograd.grad(
                torch.stack([each.mean() for each in outputs(rows).values()]).sum(), [*network.parameters()]
            )
            return len(rows)

        batches = [torch.randint(2, (size, *spec.observation_shape), dtype=torch.uint8) for size in _BATCH_SIZES]
        self._works: dict[str, Callable[[], int]] = {
            name: max((partial(work, rows) for rows in batches), key=partial(per_second, seconds=_SAMPLE_SECONDS))
            for name, work in {"forward": forward, "train": train}.items()
        }
        self._samples: dict[str, list[float]] = {name: [] for name in self._works}

    def sample(self, seconds: float = _SAMPLE_SECONDS) -> None:
        for name, work in self._works.items():
            self._samples[name].append(per_second(work, seconds))

    def means(self) -> dict[str, float]:
        return {name: fmean(samples) for name, samples in self._samples.items()}
