"""`league.export`, which writes a checkpoint as an ONNX model."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import Any

from league.core.policy import playing_temperature
from league.errors import InputError
from league.store import lookup, playable
from league.store.files import output_path, write_atomically

_FORMAT = 1  # of the description


def export(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    game: str | None = None,
    network: str | None = None,
    out: Path | str | None = None,
) -> dict[str, Any]:
    """Write a checkpoint as ONNX, once onnxruntime agrees with torch, and return what `league export --json` prints.

    The arguments are the flags of the command.
    """
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError("Export needs onnx, onnxscript and onnxruntime. Install league with its extra, `.[onnx]`.")
    found = lookup.checkpoint(str(checkpoint), run_dir)
    if found.mixture:
        raise InputError("`nash` is several checkpoints. Export them one by one; `league standings` has their weights.")
    rules, path = playable.game_of(found, game), output_path(out, Path(f"{found.path.stem}.onnx"))
    module = playable.network_of(found, rules.spec, network).network
    from league.networks.export import largest_difference, to_onnx

    description = {
        "format": _FORMAT,
        "game": dataclasses.asdict(found.checkpoint.game),
        "step": found.checkpoint.step,
        "discount": found.checkpoint.discount,
        "temperature": playing_temperature(rules.spec),
        "observation": rules.describe_observation(),
    }
    model, signature = to_onnx(module, rules, found.checkpoint.return_scale, description)
    difference = largest_difference(model, module, rules, found.checkpoint.return_scale)
    write_atomically(path, model)
    return {"out": str(path), **description, **signature, "largest_difference": difference}
