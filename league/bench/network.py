"""The bare network on one core, or on the GPU: no game, sampling, loss, optimiser or socket."""

import contextlib
from collections.abc import Callable
from functools import partial
from statistics import fmean

import numpy as np
import torch

from league.bench.timing import per_second
from league.config.settings import NetworkSettings
from league.games.protocol import Game
from league.networks.base import Heads, Seen
from league.networks.devices import Device
from league.networks.factory import make_network
from league.networks.precision import relax_for_training

_BATCH_SIZES = {"cpu": (32, 64, 128, 256, 384), "cuda": (512, 2048)}
_SAMPLE_SECONDS = 0.15


class BareRates:
    """Rows a second, each at whichever batch size is fastest. Speed drifts, so they are a mean of samples."""

    def __init__(self, game: Game, settings: NetworkSettings, device: str = "cpu") -> None:
        torch.set_num_threads(1)
        relax_for_training()
        place = Device.named(device)
        network = place.adopt(make_network(game.spec, settings))
        parameters = list(network.trained().values())

        def outputs(seen: Seen) -> Heads:
            rows = len(seen.observations)
            return place.unroll(network, seen, torch.zeros(rows, network.memory), torch.ones(rows).long())[0]

        @torch.inference_mode()
        def forward(seen: Seen) -> int:
            return len(outputs(seen._replace(states=None))["values"])

        def train(seen: Seen) -> int:
            total = torch.stack([each.mean() for each in outputs(seen).values()]).sum()
            torch.autograd.grad(total, parameters, materialize_grads=True)[0].cpu()  # which waits for a GPU
            return len(seen.observations)

        first = _first_position(game)
        batches = [first.rows(torch.zeros(size).long()) for size in _BATCH_SIZES[device]]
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


def _first_position(game: Game) -> Seen:
    with contextlib.closing(game.batch(1)) as batch:
        batch.reset(only := np.arange(1), only)
        observations, masks = batch.observe(only, batch.to_move(only))
    return Seen(torch.tensor(observations), torch.tensor(masks), torch.zeros(1, game.spec.state_size))
