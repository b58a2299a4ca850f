"""Choosing a network from what a game declares."""

import contextlib
from collections.abc import Iterator

from torch import nn
from torch.nn.modules.module import register_module_parameter_registration_hook

from league.config.settings import NetworkSettings
from league.config.sizing import MAX_WEIGHTS
from league.errors import InputError
from league.games.protocol import GameSpec
from league.networks.base import Network
from league.networks.ensemble import Ensemble
from league.networks.general import GeneralNetwork
from league.networks.model import ModelNetwork
from league.networks.own import OwnNetwork
from league.networks.per_point import PerPointNetwork
from league.networks.sides import SidesNetwork


def make_network(spec: GameSpec, settings: NetworkSettings) -> Network:
    def one() -> Network:
        if settings.factory:
            return OwnNetwork(spec, settings.factory)
        if settings.core == "own":
            raise InputError("network.core = own is for a network of your own, so give --network too.")
        if spec.per_point_actions and settings.is_plain:
            return PerPointNetwork(spec, settings)
        return GeneralNetwork(spec, settings)

    with _refusing_too_many_weights():
        if settings.kind != "policy":  # Such a network tells the sides apart by their marks alone.
            return ModelNetwork(spec, settings) if settings.model else Ensemble(spec, settings)
        return SidesNetwork(spec, one) if spec.sides else one()


@contextlib.contextmanager
def _refusing_too_many_weights() -> Iterator[None]:
    """Count each parameter as it is registered, which is before its memory is first written."""
    sizes: dict[tuple[int, str], int] = {}

    def count(module: nn.Module, name: str, parameter: nn.Parameter | None) -> None:
        if parameter is not None and not nn.parameter.is_lazy(parameter):
            sizes[id(module), name] = parameter.numel()
        if sum(sizes.values()) > MAX_WEIGHTS:
            raise InputError(
                f"This network has more than the {MAX_WEIGHTS:,} weights that league trains. Make it smaller: "
                "network.width, network.blocks and network.core_size set the size of a built-in one."
            )

    with register_module_parameter_registration_hook(count):
        yield
