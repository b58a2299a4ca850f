"""The networks, chosen from what a game declares."""

from league.games.protocol import GameSpec
from league.learning.networks.base import Network
from league.learning.networks.general import GeneralNetwork
from league.learning.networks.own import OwnNetwork
from league.learning.networks.per_point import PerPointNetwork
from league.learning.networks.sides import SidesNetwork
from league.run.settings import NetworkSettings


def make_network(spec: GameSpec, settings: NetworkSettings) -> Network:
    def one() -> Network:
        if settings.factory:
            return OwnNetwork(spec, settings.factory)
        if spec.per_point_actions and settings.core == "none":
            return PerPointNetwork(spec, settings)
        return GeneralNetwork(spec, settings)

    return SidesNetwork(spec, one) if spec.sides else one()
