"""`league.export`, which writes a checkpoint as an ONNX model."""

import dataclasses
import importlib.util
from pathlib import Path
from typing import Any

from league.core.policy import playing_temperature
from league.errors import InputError
from league.store import levels, lookup, playable
from league.store.files import output_path, write_atomically

_FORMAT = 1  # of the description
_NATIVE = "The inputs are the game's own observation, and `action` is ready for the game to play."


def export(
    checkpoint: Path | str = "latest",
    *,
    run_dir: Path | str | None = None,
    game: str | None = None,
    network: str | None = None,
    out: Path | str | None = None,
    native: bool = False,
    seat: str | None = None,
    level: int | None = None,
) -> dict[str, Any]:
    """Write a checkpoint as ONNX, once onnxruntime agrees with torch, and return what `league export --json` prints.

    The arguments are the flags of the command.
    """
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError("Export needs onnx, onnxscript and onnxruntime. Install league with its extra, `.[onnx]`.")
    levels.check_level(level)
    found = lookup.checkpoint(str(checkpoint), run_dir)
    if found.mixture:
        raise InputError("`nash` is several checkpoints. Export them one by one; `league standings` has their weights.")
    rules, path = playable.game_of(found, game), output_path(out, Path(f"{found.path.stem}.onnx"))
    if seat is not None and not (native and seat in rules.spec.seats):
        raise InputError(f"--seat goes with --native, and is one of {', '.join(rules.spec.seats)}.")
    policy, stored = playable.network_of(found, rules.spec, network), found.checkpoint
    temperature = levels.temperature_of(level, found, rules, network)
    description = {
        "format": _FORMAT,
        "game": dataclasses.asdict(stored.game),
        "step": stored.step,
        "discount": stored.discount,
        "temperature": 1.0 if level else playing_temperature(rules.spec),
        "observation": _NATIVE if native else rules.describe_observation(),
        **({"level": level} if level else {}),
    }
    if native:
        from league.policies.native_export import export_native

        description["temperature"] = temperature = temperature or playing_temperature(rules.spec)
        number = None if seat is None else rules.spec.seats.index(seat)
        model, report = export_native(policy, rules, number, stored.return_scale, temperature, description)
    else:
        from league.networks.export import export_network

        model, report = export_network(policy.network, rules, stored.return_scale, temperature or 1.0, description)
    write_atomically(path, model)
    return {"out": str(path), **description, **report}
