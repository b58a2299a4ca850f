import math
import warnings

import pytest
import torch

from league import InputError
from league.config.sizing import for_machine
from league.games.registry import make_game
from league.runtime import hardware, probe
from league.runtime.hardware import Measured, Speed, Trial
from tests.fakes import resolved


def settings_for(name, **given):
    return make_game(name).spec, resolved(name, cpus=16, given=given).settings


def choose(name, may_grow=True, game_speed=math.inf, **given):
    spec, settings = settings_for(name, **given)
    choice = hardware.choose_device(spec, settings, settings, 16, may_grow, game_speed)
    return choice.on_gpu, (choice.settings.network.width, choice.settings.network.blocks), choice.reason


@pytest.fixture
def speeds(monkeypatch):
    """Stands for the probe on a machine where any network takes this many moves a second on each device."""

    def pretend(cpu, gpu):
        def measure(trial):
            sizes = [18 * each.network.width**2 * each.network.blocks for each in trial.on_gpu]
            on_gpu = [Speed(moves_per_s=gpu, convolution_weights=size) for size in sizes]
            return Measured(
                name="Card", on_cpu=trial.on_cpu and Speed(moves_per_s=cpu, convolution_weights=0), on_gpu=on_gpu
            )

        monkeypatch.setattr(hardware, "measure", measure)

    return pretend


def test_the_faster_device_is_chosen_unless_one_is_asked_for(speeds):
    speeds(cpu=90_000, gpu=60_000)
    on_gpu, _, reason = choose("kuhn_poker")
    assert (on_gpu, "60,000 moves a second on the GPU and 90,000 on the CPUs" in reason) == (False, True)
    assert choose("kuhn_poker", **{"run.device": "cuda"}) == (True, (64, 1), "Device: cuda (Card), as asked.")
    speeds(cpu=1, gpu=2)
    assert (choose("kuhn_poker")[0], choose("kuhn_poker", **{"run.device": "cpu"})[0]) == (True, False)


def test_a_gpus_network_follows_its_speed_and_is_never_smaller_than_the_cpus(speeds):
    def size(gpu, name="go9", **options):
        speeds(cpu=1, gpu=gpu)
        return choose(name, **options)[1]

    assert [size(gpu) for gpu in (100, 10_000, 50_000)] == [(64, 6), (96, 6), (128, 10)]
    assert size(50_000, may_grow=False) == (64, 6)
    assert [size(50_000, "gym:ALE/Pong-v5", game_speed=each) for each in (1, 1000)] == [(16, 1), (64, 3)]


def test_with_a_driver_and_no_gpu_the_real_probe_gives_the_reason(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    with pytest.raises(InputError, match=r"no GPU to use: .*CUDA.*--device auto"):
        choose("kuhn_poker", **{"run.device": "cuda"})


def test_a_gpu_that_torch_calls_available_and_cannot_run_on_is_not_used(monkeypatch):
    def no_kernel(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nSearch for it.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(probe.Device, "named", lambda _: probe.Device(torch.device("cpu")))
    monkeypatch.setattr(torch.nn.functional, "conv2d", no_kernel)
    assert probe.probe(Trial()).fault.endswith("no kernel image is available for execution on the device")


def test_an_old_driver_is_named(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: warnings.warn("The driver is too old.", stacklevel=1))
    assert probe.probe(Trial()).fault == "torch cannot start CUDA: The driver is too old"


@pytest.mark.parametrize(("name", "core", "weights"), [("go5", "none", 9 * 8 * (30 + 2 * 8)), ("kuhn_poker", "gru", 0)])
def test_the_probe_can_time_each_kind_of_network(name, core, weights):
    spec, settings = settings_for(name, network={"width": 8, "blocks": 1, "core": core}, learner={"batch_size": 40})
    speed = probe.speed_of(spec, for_machine(settings, 2, []))
    assert (speed.convolution_weights, 0 < speed.moves_per_s < math.inf) == (weights, True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_real_gpu_is_tried_and_timed():
    on_gpu, (width, _), reason = choose("go9", **{"run.device": "cuda"})
    assert (on_gpu, width >= 64, torch.cuda.get_device_name() in reason) == (True, True, True)
