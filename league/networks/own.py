"""A user's own torch module as a network."""

import torch
from torch import Tensor, nn

from league.errors import InputError
from league.factories import blaming, load_factory, split_parameters
from league.games.protocol import GameSpec
from league.networks.base import Network, Outputs


class OwnNetwork(Network):
    """It stays in eval mode: dropout or batch statistics would make the learner's policy differ from the actors'."""

    def __init__(self, spec: GameSpec, factory: str) -> None:
        super().__init__()
        name, parameters = split_parameters(factory)
        with blaming(factory):
            self.own = load_factory(name)(spec, **parameters)
            if not isinstance(self.own, nn.Module):
                raise InputError(f"{name} returned a {type(self.own).__name__}, and not a torch.nn.Module.")
            with torch.no_grad():
                tried = self.own.eval()(torch.zeros(3, *spec.observation_shape))
        for layer in self.own.modules():
            if isinstance(layer, nn.RNNBase):  # cuDNN has no gradient for one in eval mode
                layer.train().dropout = 0.0
        shapes = [tuple(getattr(each, "shape", ())) for each in (tried if isinstance(tried, tuple | list) else [tried])]
        if shapes not in ([(3, spec.actions), (3,)], [(3, spec.actions), (3, 1)]):
            raise InputError(
                f"For 3 observations, {name} should return logits (3, {spec.actions}) and values (3,), not {shapes}."
            )
        kinds = {tensor.dtype for tensor in self.tensors().values()} - {torch.float32, torch.int64, torch.bool}
        if kinds or not self.trained():
            raise InputError(
                f"{name} should have float32 parameters to train{f', and no {kinds.pop()}' if kinds else ''}."
            )

    def forward(self, observations: Tensor) -> Outputs:
        logits, values = self.own(observations.float())
        return Outputs(logits, values.flatten(), logits[:, :0])
