"""The process that tries the GPU and times a run's network, for `league.runtime.hardware`."""

import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch

from league.algorithms.common.learner import Learner
from league.config.settings import RunSettings, Settings
from league.core.experience import Trajectories
from league.games.protocol import GameSpec
from league.networks.devices import Device
from league.runtime.hardware import Measured, Speed, Trial

_ROWS_A_THREAD = 64  # of a convolutional network on CPUs, where a whole batch may take many seconds
_REPEATS = 5


def probe(trial: Trial) -> Measured:
    if fault := _why_no_gpu():
        return Measured(fault=fault)
    measured = Measured(name=torch.cuda.get_device_name())
    if trial.spec:
        measured.on_cpu = speed_of(trial.spec, trial.on_cpu) if trial.on_cpu else None
        for settings in trial.on_gpu:
            try:
                measured.on_gpu.append(speed_of(trial.spec, settings))
            except torch.OutOfMemoryError:
                measured.fault = None if measured.on_gpu else f"the {measured.name} has too little free memory"
                break
    return measured


def _why_no_gpu() -> str | None:
    """torch calls a GPU available even if it has no kernels for that generation, so one is run."""
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        is_available = torch.cuda.is_available()
    if not is_available and not torch.version.cuda:
        return f"torch {torch.__version__} was built without CUDA"
    if not is_available:  # torch only warns of a driver that is too old
        return f"torch cannot start CUDA: {_first_line(raised[0].message)}" if raised else "CUDA finds no GPU"
    try:
        place = Device.of(RunSettings(device="cuda")).place
        torch.nn.functional.conv2d(*torch.ones(2, 1, 1, 3, 3, device=place)).item()
    except Exception as error:
        return f"torch {torch.__version__} cannot run on this GPU: {_first_line(error)}"
    return None


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def speed_of(spec: GameSpec, settings: Settings) -> Speed:
    """Time the learner's update and the server's forward pass, which run side by side, on made-up rows."""
    device, rows = Device.of(settings.run, settings.inference_threads(spec)), settings.learner.batch_size
    if device.place.type == "cpu" and spec.layout != "flat":
        rows = min(rows, _ROWS_A_THREAD * settings.learner.threads)
    learner = Learner(spec, settings.network, settings.learner, 0, device)
    batch = _made_up(spec, settings, rows)
    asked = torch.from_numpy(batch.observations[: max(1, settings.actors.in_flight // 2)])
    memories, lengths = torch.zeros(len(asked), settings.network.memory), torch.ones(len(asked), dtype=torch.int64)

    def update() -> None:
        learner.update(batch, rate_scale=0.0)
        learner.network.weights()

    @torch.inference_mode()
    def answer() -> None:
        device.unroll(learner.average, asked, memories, lengths)

    return Speed(
        moves_per_s=min(len(batch) / _seconds(update), len(asked) / _seconds(answer)),
        convolution_weights=sum(each.numel() for each in learner.network.parameters() if each.ndim == 4),
    )


def _seconds(work: Callable[[], None]) -> float:
    work()  # which plans its kernels
    times = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
        if sum(times) > 1:
            break
    return statistics.median(times)


def _made_up(spec: GameSpec, settings: Settings, rows: int) -> Trajectories:
    length = min(rows, settings.learner.unroll_length)
    count, random = math.ceil(rows / length), np.random.default_rng(0)
    rows = count * length
    return Trajectories(
        members=np.zeros(count, np.int64),
        lengths=np.full(count, length),
        terminated=np.ones(count, np.bool_),
        memories=np.zeros((count, settings.network.memory), np.float32),
        ownership=np.zeros((count, math.prod(spec.observation_shape[1:]) * spec.ownership), np.float32),
        observations=random.integers(2, size=(rows, *spec.observation_shape), dtype=np.uint8).astype(
            spec.observation_dtype
        ),
        masks=np.ones((rows, spec.actions), np.bool_),
        actions=np.zeros(rows, np.int64),
        behaviour_log_probs=np.full(rows, -math.log(spec.actions), np.float32),
        versions=np.zeros(rows, np.int64),
        rewards=random.uniform(-1, 1, rows).astype(np.float32) * np.float32(spec.return_bound or 1),
    )


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    print("\n" + probe(Trial.model_validate_json(sys.stdin.read())).model_dump_json())
