"""A user's own torch module as a network."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from league.errors import InputError
from league.factories import blaming, load_factory, split_parameters
from league.games.protocol import GameSpec
from league.networks.base import Heads, Network, Seen, joined

_TRIAL_ROWS = 3
_MAX_MEMORY = 4096
# Names that exports, extras and the learner use.
_RESERVED = "policy", "value", "action_mean", "action_std", "next_memory", "probabilities", "versions", "critic"


class OwnNetwork(Network):
    """Adapts the module's `forward(observations)`, or `forward(observations, memory)` if it has a `memory_size`.

    The module stays in eval mode, since dropout or batch statistics would make the learner's policy differ from the
    actors'.
    """

    def __init__(self, spec: GameSpec, factory: str) -> None:
        super().__init__()
        name, parameters = split_parameters(factory)
        with blaming(factory):
            self.own = load_factory(name)(spec, **parameters)
            if not isinstance(self.own, nn.Module):
                raise InputError(f"{name} returned a {type(self.own).__name__}, and not a torch.nn.Module.")
            self.memory = _memory_size(self.own.eval(), name)
            with torch.no_grad():
                observations = torch.zeros(_TRIAL_ROWS, *spec.observation_shape)
                _check_outputs(self._call(observations, torch.zeros(_TRIAL_ROWS, self.memory)), spec, self.memory, name)
        for layer in self.own.modules():
            if isinstance(layer, nn.RNNBase):  # cuDNN has no gradient for such a layer in eval mode.
                layer.train().dropout = 0.0
        kinds = {tensor.dtype for tensor in self.tensors().values()} - {torch.float32, torch.int64, torch.bool}
        if kinds or not self.trained():
            raise InputError(
                f"{name} should have float32 parameters to train{f', and no {kinds.pop()}' if kinds else ''}."
            )

    def step(self, seen: Seen, memories: Tensor) -> tuple[Heads, Tensor]:
        heads = self._call(seen.observations.to(torch.float32, copy=True), memories)
        heads["values"] = heads["values"].flatten()
        after = heads.pop("memory", memories)
        return heads, after

    def unroll(self, seen: Seen, memories: Tensor, lengths: Tensor) -> tuple[Heads, Tensor]:
        """With a memory, call the module once for each step in time, on the trajectories that last that long."""
        if not self.memory:
            return self.step(seen, memories)
        starts, parts, rows = lengths.cumsum(0) - lengths, [], []
        for time in range(int(lengths.max())):
            going = (lengths > time).nonzero()[:, 0]
            rows.append(starts[going] + time)
            heads, after = self.step(seen.rows(rows[-1]), memories[going])
            memories = memories.index_put((going,), after)
            parts.append(heads)
        order = torch.cat(rows).argsort()
        return {name: head[order] for name, head in joined(parts).items()}, memories

    def _call(self, observations: Tensor, memories: Tensor) -> dict[str, Any]:
        """Return the module's outputs by name, whether it gave a dict or a tuple."""
        given = self.own(observations, memory=memories) if self.memory else self.own(observations)
        if isinstance(given, Mapping):
            return dict(given)
        parts = given if isinstance(given, tuple | list) else [given]
        names = ["logits", "values", *(["memory"] if self.memory else [])]
        return dict(zip([*names, *map(str, range(len(names), len(parts)))], parts, strict=False))


def _memory_size(module: nn.Module, name: str) -> int:
    parameter = inspect.signature(module.forward).parameters.get("memory")
    size = getattr(module, "memory_size", None)
    if parameter is None or (size is None and parameter.default is not parameter.empty):
        return 0
    if not (isinstance(size, int) and 0 < size <= _MAX_MEMORY):
        raise InputError(f"{name} takes a memory, so set its `memory_size`, from 1 to {_MAX_MEMORY:,} values.")
    return size


def _check_outputs(outputs: Mapping[Any, Any], spec: GameSpec, memory: int, name: str) -> None:
    rows, shapes = _TRIAL_ROWS, {key: tuple(getattr(each, "shape", ())) for key, each in outputs.items()}
    allowed: dict[str, list[tuple[int, ...]]] = {"logits": [(rows, spec.logits)], "values": [(rows,), (rows, 1)]}
    if memory:
        allowed["memory"] = [(rows, memory)]
    if not all(shapes.get(key) in each for key, each in allowed.items()):
        wanted = " and ".join(f"{key} {each[0]}" for key, each in allowed.items())
        raise InputError(f"For {rows} observations, {name} should return {wanted}, not {shapes}.")
    for key in outputs.keys() - allowed.keys():
        if key == "memory":
            raise InputError(f"{name} returns a memory, so its forward needs a parameter called `memory`.")
        if not (isinstance(key, str) and key.isidentifier()):
            raise InputError(f"{name} returns more than {' and '.join(allowed)}. Return a dict, to name each head.")
        if key in _RESERVED:
            raise InputError(f"{name} has a head called '{key}', a name that league uses. Choose another.")
        wanted_shape = (rows, *spec.final_targets.get(key, shapes[key][1:]))
        if not (isinstance(outputs[key], Tensor) and outputs[key].is_floating_point() and shapes[key] == wanted_shape):
            raise InputError(
                f"For {rows} observations, {name}'s head '{key}' should be floats of shape {wanted_shape}."
            )
