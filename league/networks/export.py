"""A network as an ONNX model, and the check that it is the same network."""

import contextlib
import itertools
import json
import logging
import os
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import torch
from onnxscript import FLOAT, opset18
from torch import Tensor, nn

from league.errors import LeagueError
from league.games import checks
from league.games.actions import random_action
from league.games.protocol import Arrays, Flags, Game, GameSpec, Observations
from league.networks.base import Heads, Network, Seen
from league.networks.distributions import ClippedGaussian, MaskedCategorical

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before anything imports onnxruntime, which otherwise reports to its makers

TOLERANCE = 1e-3
LOWEST_OPSET = 15  # the lowest to which onnx can convert all of our networks
_TORCH_OPSET = 18  # the lowest that torch writes
_BATCHES = 1, 7, 64


class _Portable(nn.Module):
    """Gives the policy, the value, any other heads, and then the next memory if there is one."""

    def __init__(self, network: Network, spec: GameSpec, return_scale: float, temperature: float) -> None:
        super().__init__()
        self.network, self._spec, self._return_scale, self._temperature = network, spec, return_scale, temperature

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The inputs are the observation, then a mask unless every action is continuous, then any memory."""
        observation = inputs[0]
        masks = inputs[1] if self._spec.actions else None
        memory = inputs[-1] if self.network.memory else observation.new_zeros(1, 0)
        heads, after = self.network.step(Seen(observation, masks), memory)
        return tuple(_outputs(self._spec, heads, after, masks, self._return_scale, self._temperature).values())


def _outputs(
    spec: GameSpec, heads: Heads, memory: Tensor, masks: Tensor | None, scale: float, temperature: float
) -> dict[str, Tensor]:
    logits, outputs = heads["logits"], {}
    if masks is not None:
        ends = itertools.pairwise([0, *itertools.accumulate(spec.choices)])
        choices = [
            MaskedCategorical(logits[:, start:end], masks[:, start:end], temperature).probabilities()
            for start, end in ends
        ]
        outputs["policy"] = torch.cat(choices, 1) if len(choices) > 1 else choices[0]
    if spec.continuous:
        middle = spec.actions + spec.continuous
        reals = ClippedGaussian(logits[:, spec.actions : middle], logits[:, middle:], temperature)
        outputs |= {"action_mean": reals.means, "action_std": reals.stds}
    outputs["value"] = heads["values"] * scale
    outputs |= {name: head for name, head in heads.items() if name not in ("logits", "values")}
    return outputs | {"next_memory": memory} if memory.shape[1] else outputs


@torch.inference_mode()
def _as_in_training(network: Network, spec: GameSpec, inputs: dict[str, Any], temperature: float) -> dict[str, Tensor]:
    """Return the outputs by the path that training takes, which is not the one that is exported."""
    tensors, rows = {name: torch.from_numpy(array) for name, array in inputs.items()}, len(inputs["observation"])
    seen = Seen(tensors["observation"], tensors.get("action_mask"))
    heads, after = network.unroll(
        seen, tensors.get("memory", torch.zeros(rows, 0)), torch.ones(rows, dtype=torch.int64)
    )
    return _outputs(spec, heads, after, seen.masks, 1.0, temperature)


def export_network(
    network: Network, game: Game, return_scale: float, temperature: float, description: dict[str, Any]
) -> tuple[bytes, dict[str, Any]]:
    """Return a model that takes league's observations and gives the policy at this temperature, and what to report."""
    example = _inputs(network, *_positions(game, 3))
    outputs = list(_as_in_training(network, game.spec, example, temperature))
    model, signature = to_onnx(_Portable(network, game.spec, return_scale, temperature), example, outputs, description)
    return model, signature | {
        "largest_difference": _largest_difference(model, network, game, return_scale, temperature)
    }


def to_onnx(
    module: nn.Module, example: Arrays, outputs: list[str], description: dict[str, Any]
) -> tuple[bytes, dict[str, Any]]:
    """Return the model, and its signature: the opset, and the names, types and shapes of its inputs and outputs."""
    module, arguments = module.eval(), tuple(map(torch.from_numpy, example.values()))
    try:
        with _quietly():
            shapes = (({0: "batch"},) * len(example),)
            program = torch.onnx.export(
                module,
                arguments,
                input_names=list(example),
                output_names=outputs,
                dynamic_shapes=shapes,
                opset_version=_TORCH_OPSET,
                custom_translation_table={torch.ops.aten.split.Tensor: _split_as_slices},
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise LeagueError(f"torch cannot export this network: {cause}") from None
    assert program
    graph: Any = program.model.graph
    signature: dict[str, Any] = {
        kind: {each.name: {"dtype": each.dtype.numpy().name, "shape": ["batch", *each.shape[1:]]} for each in values}
        for kind, values in (("inputs", graph.inputs), ("outputs", graph.outputs))
    }
    for node in graph.all_nodes():  # these hold stack traces, with this machine's paths
        node.metadata_props.clear()
    model, signature["opset"] = _at_lowest_opset(program.model_proto)
    model.ir_version = onnx.helper.find_min_ir_version_for(model.opset_import, ignore_unknown=True)
    onnx.helper.set_model_props(model, {"league": json.dumps(description | signature)})
    return model.SerializeToString(), signature


def _split_as_slices(self: FLOAT, split_size: int, dim: int = 0) -> list[FLOAT]:
    """A recurrent core splits its memory, and onnx cannot convert a Split to an older opset."""
    traced: Any = self  # torch reads the annotations, but passes a value of the graph, with its shape
    operators: Any = opset18
    starts = range(0, traced.shape[dim], split_size)
    return [operators.Slice(traced, [start], [start + split_size], [dim]) for start in starts]


def _at_lowest_opset(model: onnx.ModelProto) -> tuple[onnx.ModelProto, int]:
    """A user's own network may use an operator that only a later opset has, as LayerNormalization needs 17."""
    for opset in range(LOWEST_OPSET, _TORCH_OPSET):
        with contextlib.suppress(RuntimeError, onnx.version_converter.ConvertError, onnx.checker.ValidationError):
            converted = onnx.version_converter.convert_version(model, opset)
            onnx.checker.check_model(converted)
            return converted, opset
    return model, _TORCH_OPSET


def session_of(model: bytes) -> Any:
    import onnxruntime

    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])


def checked(differences: list[Any]) -> float:
    """Return the largest difference between onnxruntime and torch. Raise LeagueError if it is too large."""
    if not (largest := float(np.max(differences))) <= TOLERANCE:
        raise LeagueError(f"The exported network differs from torch's by {largest:.2g}, so it was not written.")
    return largest


def _largest_difference(model: bytes, network: Network, game: Game, return_scale: float, temperature: float) -> float:
    """Compare onnxruntime with torch on positions from random play."""
    session, differences = session_of(model), []
    for size in _BATCHES:
        inputs = _inputs(network, *_positions(game, size))
        expected = _as_in_training(network, game.spec, inputs, temperature)
        theirs = dict(zip(expected, session.run(None, inputs), strict=True))
        theirs["value"] /= return_scale
        differences += [np.abs(each.numpy() - theirs[name]).max() for name, each in expected.items()]
    return checked(differences)


def _inputs(network: Network, observations: Observations, masks: Flags) -> dict[str, Any]:
    memory = np.random.default_rng(0).uniform(-1, 1, (len(masks), network.memory)).astype(np.float32)
    inputs = {"observation": observations, "action_mask": masks, "memory": memory}
    return {name: array for name, array in inputs.items() if array.size}


def _positions(game: Game, count: int) -> tuple[Observations, Flags]:
    only, random, seen, is_over = np.array([0]), np.random.default_rng(count), [], True
    with contextlib.closing(game.batch(1)) as batch:
        for _ in range(count):
            if is_over:
                batch.reset(only, random.integers(2**31, size=1))
            seen.append(checks.next_turns(game.spec, batch, only)[1:])
            step = batch.step(only, random_action(game.spec, seen[-1][1], random))
            is_over = bool(step.terminated[0] or step.truncated[0])
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return observations, masks


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Silence the exporter's warnings, which are about its own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
