"""A network as an ONNX model, and the check that it is the same network."""

import contextlib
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
from league.games.protocol import Flags, Game, Observations
from league.networks.base import Network
from league.networks.distributions import MaskedCategorical
from league.policies.network import NetworkPolicy

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # before anything imports onnxruntime, which otherwise reports to its makers

TOLERANCE = 1e-3
LOWEST_OPSET = 15  # the lowest to which onnx can convert all of our networks
_TORCH_OPSET = 18  # the lowest that torch writes
_BATCHES = 1, 7, 64


class _Portable(nn.Module):
    def __init__(self, network: Network, return_scale: float) -> None:
        super().__init__()
        self.network, self._return_scale = network, return_scale

    def forward(self, observation: Tensor, action_mask: Tensor, memory: Tensor | None = None) -> tuple[Tensor, ...]:
        outputs, after = self.network.step(observation, observation.new_zeros(1, 0) if memory is None else memory)
        policy = MaskedCategorical(outputs.logits, action_mask).probabilities()
        return (
            policy,
            outputs.values * self._return_scale,
            *(each for each in (outputs.ownership, after) if each.shape[1]),
        )


def to_onnx(
    policy: NetworkPolicy, game: Game, return_scale: float, description: dict[str, Any]
) -> tuple[bytes, dict[str, Any]]:
    """The model, with its opset, and the names, types and shapes of its inputs and outputs."""
    example = _inputs(policy, *_positions(game, 3))
    module, arguments = _Portable(policy.network, return_scale).eval(), tuple(map(torch.from_numpy, example.values()))
    optional = {
        "ownership": policy.judge(*_positions(game, 1), np.zeros((1, policy.memory), np.float32)).ownership.size
    }
    outputs = ["policy", "value", *(name for name, size in (optional | {"next_memory": policy.memory}).items() if size)]
    try:
        with _quietly():
            shapes = [{0: "batch"}] * len(example)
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


def largest_difference(model: bytes, policy: NetworkPolicy, game: Game, return_scale: float) -> float:
    """Between onnxruntime and torch, on positions from random play. Raises LeagueError if it is too large."""
    import onnxruntime

    session, differences = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]), []
    for size in _BATCHES:
        inputs = _inputs(policy, *_positions(game, size))
        memory = inputs.get("memory", np.zeros((size, 0), np.float32))
        ours = policy.judge(inputs["observation"], inputs["action_mask"], memory)
        expected = [each for each in (ours.probabilities, ours.values, ours.ownership, ours.memories) if each.size]
        theirs = session.run(None, inputs)
        theirs[1] /= return_scale
        differences += [np.abs(one - other).max() for one, other in zip(expected, theirs, strict=True)]
    if not (largest := float(np.max(differences))) <= TOLERANCE:
        raise LeagueError(f"The exported network differs from torch's by {largest:.2g}, so it was not written.")
    return largest


def _inputs(policy: NetworkPolicy, observations: Observations, masks: Flags) -> dict[str, Any]:
    memory = np.random.default_rng(0).uniform(-1, 1, (len(masks), policy.memory)).astype(np.float32)
    return {"observation": observations, "action_mask": masks} | ({"memory": memory} if policy.memory else {})


def _positions(game: Game, count: int) -> tuple[Observations, Flags]:
    only, random, seen, is_over = np.array([0]), np.random.default_rng(count), [], True
    with contextlib.closing(game.batch(1)) as batch:
        for _ in range(count):
            if is_over:
                batch.reset(only, random.integers(2**31, size=1))
            seen.append(checks.next_turns(game.spec, batch, only)[1:])
            step = batch.step(only, random.choice(np.flatnonzero(seen[-1][1][0]), 1))
            is_over = bool(step.terminated[0] or step.truncated[0])
    observations, masks = map(np.concatenate, zip(*seen, strict=True))
    return observations, masks


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of its own affairs."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
