"""Choosing between the CPUs and a GPU, and a GPU's size of network, by timing the run's own updates on each."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from league.config.presets import GPU_SIZES, MOVES_A_WEIGHT
from league.config.settings import Settings
from league.config.sizing import for_machine
from league.errors import InputError
from league.games.protocol import GameSpec
from league.processes import WORKER_ENVIRONMENT, ProcessGroup


class Trial(BaseModel):
    """What the probe is to time. With no settings, it only tries the GPU."""

    spec: GameSpec | None = None
    on_cpu: Settings | None = None
    on_gpu: list[Settings] = []  # from the smallest network to the largest


class Speed(BaseModel):
    moves_per_s: float  # played and trained on
    convolution_weights: int


class Measured(BaseModel):
    fault: str | None = None  # why no GPU can be used
    name: str = ""
    on_cpu: Speed | None = None
    on_gpu: list[Speed] = []


@dataclass(frozen=True, slots=True)
class DeviceChoice:
    on_gpu: bool
    settings: Settings
    reason: str  # a sentence for the user


def choose_device(
    spec: GameSpec, on_cpu: Settings, on_gpu: Settings, cpus: int, may_grow: bool, game_moves_per_s: float
) -> DeviceChoice:
    """`on_cpu` and `on_gpu` are the settings for each. `game_moves_per_s` is the most that one actor can play."""
    asked = on_cpu.run.device
    if on_cpu.run.deterministic:
        return DeviceChoice(False, on_cpu, "Device: cpu, in one process, since the run is deterministic.")
    if asked == "cpu":
        return DeviceChoice(False, on_cpu, "Device: cpu, as asked.")
    candidates = [on_gpu, *(_larger(spec, on_gpu) if may_grow else [])]
    timed = [for_machine(each, cpus, [], on_gpu=True) for each in candidates]
    rival = for_machine(on_cpu, cpus, []) if asked == "auto" else None
    measured = measure(Trial(spec=spec, on_cpu=rival, on_gpu=timed))
    if measured.fault and asked == "cuda":
        raise InputError(f"There is no GPU to use: {measured.fault}. Give --device auto or --device cpu.")
    if measured.fault:
        return DeviceChoice(False, on_cpu, f"Device: cpu, since {measured.fault}.")

    reason = "as asked"
    if measured.on_cpu:
        cpu, gpu = measured.on_cpu.moves_per_s, measured.on_gpu[0].moves_per_s
        reason = f"since this network can take {gpu:,.0f} moves a second on the GPU and {cpu:,.0f} on the CPUs"
        if cpu >= gpu:
            return DeviceChoice(False, on_cpu, f"Device: cpu and not the {measured.name}, {reason}.")
    most_played = game_moves_per_s * max(1, timed[0].actors.count or 0)
    chosen = on_gpu
    for candidate, speed in zip(candidates, measured.on_gpu, strict=False):
        moves = candidate.budget.in_moves(min(speed.moves_per_s, most_played) * 60, candidate.learner.batch_size)
        if moves >= MOVES_A_WEIGHT * speed.convolution_weights:
            chosen = candidate
    return DeviceChoice(True, chosen, f"Device: cuda ({measured.name}), {reason}.")


def has_driver() -> bool:
    return bool(shutil.which("nvidia-smi") or Path("/dev/nvidiactl").exists())


def why_no_gpu() -> str | None:
    return measure(Trial()).fault


def measure(trial: Trial) -> Measured:
    """Run the probe in a process of its own, since a bad driver may crash it. That takes seconds."""
    if not has_driver():
        return Measured(fault="this machine has no NVIDIA driver")
    group, command = ProcessGroup(), [sys.executable, "-P", "-m", "league.runtime.probe"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    try:
        process = group.start(command, env=os.environ | WORKER_ENVIRONMENT, **pipes)
        output, errors = process.communicate(trial.model_dump_json().encode())
    finally:
        group.close()
    try:
        return Measured.model_validate_json(output.strip().rpartition(b"\n")[2])  # a user's network may print too
    except ValidationError:
        last_line = errors.decode(errors="replace").strip().rpartition("\n")[2]
        return Measured(fault=f"trying the GPU ended with status {process.returncode}: {last_line}")


def _larger(spec: GameSpec, settings: Settings) -> list[Settings]:
    own = settings.network
    sizes = [(width, blocks) for width, blocks in GPU_SIZES[spec.trunk] if width >= own.width]
    networks = [own.model_copy(update={"width": width, "blocks": max(blocks, own.blocks)}) for width, blocks in sizes]
    return [settings.model_copy(update={"network": each}) for each in networks if each != own]
