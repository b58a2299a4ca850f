"""The process that tries the GPU and times a run's network, for `league.runtime.hardware`."""

import math
import statistics
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch

from league.config.settings import Settings
from league.config.sizing import inference_threads
from league.core.experience import Experience, ExperienceSpec
from league.core.policy import Request
from league.core.progress import SchedulePoint
from league.games.protocol import GameSpec
from league.networks.devices import Device
from league.networks.precision import relax_for_training
from league.population.members import MAIN
from league.processes import available_cpus
from league.runtime.hardware import Measured, Speed, Trial
from league.runtime.roles.learner import make_algorithms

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
        place = Device.named("cuda").place
        torch.nn.functional.conv2d(*torch.ones(2, 1, 1, 3, 3, device=place)).item()
    except Exception as error:
        return f"torch {torch.__version__} cannot run on this GPU: {_first_line(error)}"
    return None


def _first_line(error: object) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def speed_of(spec: GameSpec, settings: Settings) -> Speed:
    """Time the learner's update and the server's forward pass, which run side by side, on made-up rows."""
    device, rows = settings.run.device, settings.learner.batch_size
    if device != "cuda" and spec.trunk != "flat":
        rows = min(rows, _ROWS_A_THREAD * settings.learner.threads)
    algorithm = make_algorithms(settings, spec)[MAIN]
    learner = algorithm.make_learner(0, device)
    policy = algorithm.make_policy(settings.network, device, inference_threads(settings, spec, available_cpus()))
    experience = algorithm.experience_spec()
    sample = _made_up(experience, rows * algorithm.sample_size // settings.learner.batch_size)
    passes_a_move = 1 + (experience.acting.search.simulations if experience.acting and experience.acting.search else 0)
    asked = min(len(sample), max(1, settings.actors.in_flight // 2))
    observations, masks = sample.per_observation["observations"][:asked], sample.per_decision["masks"][:asked]
    request = Request(observations, masks, np.zeros((asked, policy.memory), np.float32), seed=0)

    def update() -> None:
        learner.update(sample, SchedulePoint(schedule_step=0))  # where the learning rate is still zero
        learner.weights()

    played = asked / passes_a_move / _seconds(lambda: policy.submit(request).result())
    return Speed(
        moves_per_s=min(len(sample) / _seconds(update), played),
        convolution_weights=sum(each.size for each in learner.weights().values() if each.ndim == 4),
    )


def _seconds(work: Callable[[], object]) -> float:
    work()  # which plans its kernels
    times = []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
        if sum(times) > 1:
            break
    return statistics.median(times)


def _made_up(spec: ExperienceSpec, rows: int) -> Experience:
    length = min(rows, spec.unroll_length)
    count, random = math.ceil(rows / length), np.random.default_rng(0)
    sizes = zip(spec.groups, (count, count * length, count * length), strict=True)
    arrays = {name: each.zeros(size) for group, size in sizes for name, each in group.items()}
    arrays["lengths"][:] = length
    arrays["terminated"][:] = arrays["masks"][:] = True
    arrays["observations"][:] = random.integers(2, size=arrays["observations"].shape, dtype=np.uint8)
    arrays["rewards"][:] = random.uniform(-1, 1, arrays["rewards"].shape) * (spec.game.return_bound or 1)
    return spec.unpack(arrays)


if __name__ == "__main__":
    relax_for_training()
    print("\n" + probe(Trial.model_validate_json(sys.stdin.read())).model_dump_json())
